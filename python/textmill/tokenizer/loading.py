"""Finds out what a tokenizer's file or folder is, and opens it."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textmill import _core
from textmill._base import check, extras, outputs
from textmill._base.model import is_container
from textmill.errors import Error, FormatError, InputError
from textmill.tokenizer import editing, families, published, recipes, settings, spec, tekken

# tiktoken's own spellings of the patterns that we split by without a regex engine.
SPELLINGS = {
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s": "gpt2",
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+|"
    r" ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s": "cl100k-tiktoken",
}
# A folder's tokenizer is the first of these that it has, or else a bare vocabulary.
WHOLE_FILES = ["tokenizer.json", "tekken.json", "tiktoken.model", "*.model", "*.tiktoken"]
FILES = [*WHOLE_FILES, "vocab.txt", "vocab.json", "merges.txt", *settings.FILES]


def open_file(path: Path, pattern: str | None, special_tokens: Mapping[str, int] | None) -> _core.Tokenizer:
    contents = path.read_bytes()
    start = contents[:200].removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s*[\r\n]", start):
        contents = contents.removeprefix(codecs.BOM_UTF8).strip() + b"\n"
        if b"\r" in contents:
            contents = b"\n".join(contents.splitlines()) + b"\n"
        return _core.Tokenizer(_tiktoken_format(path, contents, pattern, special_tokens), contents, str(path))
    if pattern is not None or special_tokens is not None:
        raise InputError(f"pattern= and special_tokens= are for tiktoken's rank files, and {path} is none")
    if path.name in ("vocab.txt", "vocab.json", "merges.txt"):
        raise InputError(f"{path} is only a part of a tokenizer; give its folder")
    if re.search(rb'"token_bytes"\s*:\s*"', contents[:20_000]):
        return tekken.open_file(path)
    # A SentencePiece model starts with its first piece: field 1, a length, and field 1 again.
    is_sentencepiece = re.match(rb"\n.\n", start, re.DOTALL) and path.suffix.lower() != ".json"
    return _core.Tokenizer({"format": "sentencepiece" if is_sentencepiece else "json"}, contents, str(path))


def _tiktoken_format(
    path: Path, contents: bytes, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> "_core._TokenizerFormat":
    if known := published.recognise(contents):
        pattern = pattern or known.pattern
        special_tokens = known.special_tokens if special_tokens is None else special_tokens
    if pattern is None:
        raise FormatError(
            f"{path} is not one of OpenAI's rank files, so its split is unknown; "
            "pass pattern='cl100k', 'o200k', 'gpt2' or a regex"
        )
    pattern = SPELLINGS.get(pattern, "cl100k-tiktoken" if pattern == "cl100k" else pattern)
    if pattern not in spec.PATTERNS and re.fullmatch(r"[\w-]*", pattern):
        raise InputError(f"pattern must be 'cl100k', 'o200k', 'gpt2' or a regex, not {pattern!r}")
    tokens = dict(special_tokens or {})
    return {"format": "tiktoken", "pattern": spec.PATTERNS.get(pattern, pattern), "special_tokens": tokens}


def open_any(
    place: Path,
    pattern: str | None,
    special_tokens: Mapping[str, int] | None,
    recipe: str | None,
    add_prefix_space: bool | None,
) -> tuple[_core.Tokenizer, settings.Config]:
    """Also returns the settings that go with the tokenizer."""
    given = (
        {}
        if add_prefix_space is None
        else {"add_prefix_space": check.flag("add_prefix_space", add_prefix_space)}
    )
    if place.is_dir():
        try:
            config = settings.read(place) | given
            core = editing.as_configured(
                _open_folder(place, config, pattern, special_tokens, recipe), config, str(place)
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            if isinstance(error, Error):
                raise
            raise FormatError(
                f"{place}: its configuration is not as transformers writes it ({error!r})"
            ) from None
    else:
        if recipe is not None:
            raise InputError(f"recipe= is for a folder, and {place} is none")
        if is_container(str(place)):
            raise FormatError(f"{place} holds another kind of textmill model, not a tokenizer")
        core, config = open_file(place, pattern, special_tokens), given
        core = editing.as_configured(core, config, str(place)) if given else core
    if given and (core.facts().get("components", {}).get("pre_tokenizer") or {}).get("type") != "ByteLevel":
        raise InputError(
            f"add_prefix_space= is for tokenizers that split as GPT-2 and RoBERTa do; {place} does not"
        )
    return core, config


def _open_folder(
    folder: Path,
    config: settings.Config,
    pattern: str | None,
    special_tokens: Mapping[str, int] | None,
    recipe: str | None,
) -> _core.Tokenizer:
    if not (folder / "tokenizer.json").exists() and any(folder.glob(f"{outputs.TEMPORARY_PREFIX}*")):
        raise FormatError(
            f"a save to {folder} has not finished; save again, or delete its {outputs.TEMPORARY_PREFIX}* leftovers"
        )
    name, found = next(
        ((name, paths) for name in WHOLE_FILES if (paths := sorted(folder.glob(name)))), ("", [])
    )
    if not found:
        check.unused(f"{folder} has no rank file", pattern=pattern, special_tokens=special_tokens)
        return spec.compile(recipes.build(folder, config, recipe), str(folder))
    if len(found) > 1:
        raise FormatError(
            f"{folder} has several tokenizers, such as {found[0].name} and {found[1].name}; give one's path"
        )
    # A model's class can shift a SentencePiece file's ids or add tokens, in code that no file describes.
    if name == "*.model" and (named := families.named_in(config)):
        raise FormatError(
            f"{folder} has no tokenizer.json, and {named} may number tokens differently from {found[0].name}; "
            "give that file's path for SentencePiece's own ids"
        )
    check.unused(f"{folder} has {found[0].name}, and not only a vocabulary", recipe=recipe)
    if name in ("tiktoken.model", "*.tiktoken") and special_tokens is None:
        listed = settings.listed_tokens(config) or config.get("older_added_tokens", [])
        special_tokens = {token["content"]: token["id"] for token in listed} or None
    # transformers splits such a file by Llama 3's pattern, unless the folder brings code of its own.
    if name == "tiktoken.model" and "auto_map" not in config:
        pattern = pattern or spec.PATTERNS["cl100k"]
    return open_file(found[0], pattern, special_tokens)


def download(name: str, subfolder: str, **options: Any) -> Path:
    """Only the tokenizer's files. The options are `snapshot_download`'s."""
    hub = extras.require("huggingface_hub", "hub", "from_pretrained")
    prefix = f"{subfolder.strip('/')}/" if subfolder else ""
    wanted = [prefix + pattern for pattern in FILES]
    # The hub's `*` also matches `/`.
    deeper = [f"{prefix}*/{pattern}" for pattern in FILES if pattern.startswith("*")]
    return Path(hub.snapshot_download(name, allow_patterns=wanted, ignore_patterns=deeper, **options), prefix)
