"""Finds out what a tokenizer's file or folder is, and opens it."""

import codecs
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textmill import _core
from textmill._base import check, extras, outputs
from textmill.errors import FormatError, InputError
from textmill.tokenizer import recipes, spec

_GPT2_END = {"<|endoftext|>": 50256}
# OpenAI's rank files, by the start of their SHA-256: the pattern and the special tokens that go with each.
PUBLISHED = {
    "306cd27f03c1a714": ("gpt2", _GPT2_END),
    "94b5ca7dff4d0076": ("gpt2", _GPT2_END),
    "223921b76ee99bde": (
        "cl100k-tiktoken",
        {
            "<|endoftext|>": 100257,
            "<|fim_prefix|>": 100258,
            "<|fim_middle|>": 100259,
            "<|fim_suffix|>": 100260,
            "<|endofprompt|>": 100276,
        },
    ),
    "446a9538cb6c348e": ("o200k", {"<|endoftext|>": 199999, "<|endofprompt|>": 200018}),
}
# tiktoken's own spellings of the patterns that we split by without a regex engine.
SPELLINGS = {
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s": "gpt2",
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+|"
    r" ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s": "cl100k-tiktoken",
}
CONFIGS = ["config.json", "special_tokens_map.json", "tokenizer_config.json"]
# If another tokenizer left these files, they would overrule, or add to, what `save_pretrained` writes.
SIDE_FILES = ["special_tokens_map.json", "added_tokens.json", "chat_template.jinja"]
FILES = [
    "tokenizer.json",
    "*.model",
    "*.tiktoken",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "added_tokens.json",
    "chat_template.jinja",
    *CONFIGS,
]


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
    # A SentencePiece model starts with its first piece: field 1, a length, and field 1 again.
    is_sentencepiece = re.match(rb"\n.\n", start, re.DOTALL) and path.suffix.lower() != ".json"
    return _core.Tokenizer({"format": "sentencepiece" if is_sentencepiece else "json"}, contents, str(path))


def _tiktoken_format(
    path: Path, contents: bytes, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> "_core._TokenizerFormat":
    known_pattern, known_tokens = PUBLISHED.get(hashlib.sha256(contents).hexdigest()[:16], (None, {}))
    pattern = pattern or known_pattern
    if pattern is None:
        raise FormatError(
            f"{path} is not one of OpenAI's rank files, so its split is unknown; "
            "pass pattern='cl100k', 'o200k', 'gpt2' or a regex"
        )
    pattern = SPELLINGS.get(pattern, "cl100k-tiktoken" if pattern == "cl100k" else pattern)
    if pattern not in spec.PATTERNS and re.fullmatch(r"[\w-]*", pattern):
        raise InputError(f"pattern must be 'cl100k', 'o200k', 'gpt2' or a regex, not {pattern!r}")
    tokens = dict(known_tokens if special_tokens is None else special_tokens)
    return {"format": "tiktoken", "pattern": spec.PATTERNS.get(pattern, pattern), "special_tokens": tokens}


def open_folder(
    folder: Path, pattern: str | None, special_tokens: Mapping[str, int] | None, recipe: str | None
) -> tuple[_core.Tokenizer, dict[str, Any]]:
    """Also returns the settings in the folder's configuration files."""
    if not (folder / "tokenizer.json").exists() and any(folder.glob(f"{outputs.TEMPORARY_PREFIX}*")):
        raise FormatError(
            f"a save to {folder} has not finished; save again, or delete its {outputs.TEMPORARY_PREFIX}* leftovers"
        )
    config: dict[str, Any] = {}
    for name in CONFIGS:
        config |= recipes.read_json(folder / name) if (folder / name).exists() else {}
    if (folder / "chat_template.jinja").exists():
        config["chat_template"] = recipes.read_text(folder / "chat_template.jinja")
    for name in FILES[:3]:
        if len(found := sorted(folder.glob(name))) > 1:
            raise FormatError(
                f"{folder} has several tokenizers, such as {found[0].name} and {found[1].name}; give one's path"
            )
        if found:
            # A model's class can shift a SentencePiece file's ids or add tokens, in code that no file describes.
            if name == "*.model" and (named := config.get("tokenizer_class") or config.get("model_type")):
                raise FormatError(
                    f"{folder} has no tokenizer.json, and {named} may number tokens differently from {found[0].name}; "
                    "give that file's path for SentencePiece's own ids"
                )
            check.unused(f"{folder} has {found[0].name}, and not only a vocabulary", recipe=recipe)
            return open_file(found[0], pattern, special_tokens), config
    check.unused(f"{folder} has no rank file", pattern=pattern, special_tokens=special_tokens)
    return spec.compile(recipes.build(folder, config, recipe), str(folder)), config


def download(name: str, revision: str | None) -> Path:
    hub = extras.require("huggingface_hub", "hub", "from_pretrained")
    return Path(hub.snapshot_download(name, revision=revision, allow_patterns=FILES, ignore_patterns=["*/*"]))
