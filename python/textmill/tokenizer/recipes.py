"""The folders that have only a vocabulary. What is done around it was code in transformers, one class a family."""

import hashlib
import json
from pathlib import Path
from typing import Any

from textmill._base import check
from textmill.errors import FormatError
from textmill.tokenizer import spec

# A family is looked up by `tokenizer_class` without its ending, or by `model_type`.
FAMILIES = {
    **dict.fromkeys(["bert", "distilbert", "electra", "mobilebert"], "bert"),
    **dict.fromkeys(["gpt2", "gpt_neo", "gptj"], "gpt2"),
    **dict.fromkeys(["roberta", "bart", "longformer"], "roberta"),
}
DEFAULT_TOKENS = {
    "bert": {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"},
    "gpt2": dict.fromkeys(["unk", "bos", "eos"], "<|endoftext|>"),
    "roberta": {
        "bos": "<s>",
        "cls": "<s>",
        "eos": "</s>",
        "sep": "</s>",
        "unk": "<unk>",
        "pad": "<pad>",
        "mask": "<mask>",
    },
}
# The start of the SHA-256 of GPT-2's merges.
GPT2_MERGES = "980ca8f2d4b0964c"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(f"{path} is not UTF-8 ({error.reason} at byte {error.start})") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is not JSON, or is cut off ({error})") from None
    if not isinstance(contents, dict):
        raise FormatError(f"{path} does not hold a JSON object")
    return contents


def content_of(token: Any) -> Any:
    """A configuration gives a token as a string, or as an object with its flags."""
    return token.get("content") if isinstance(token, dict) else token


def build(folder: Path, config: dict[str, Any], recipe: str | None) -> spec.Json:
    merges: list[list[str]] = []
    if (folder / "vocab.txt").exists():
        lines = read_text(folder / "vocab.txt").rstrip("\n").split("\n")
        vocab = {line.rstrip(" \t"): id for id, line in enumerate(lines)}
    elif (folder / "vocab.json").exists() and (folder / "merges.txt").exists():
        vocab = read_json(folder / "vocab.json")
        merges = [
            line.split()
            for line in read_text(folder / "merges.txt").split("\n")
            if line.strip() and not line.startswith("#version")
        ]
    else:
        raise FormatError(
            f"{folder} has no tokenizer.json, .model, .tiktoken, vocab.txt, or vocab.json with merges.txt"
        )
    family = (
        check.choice("recipe", recipe, *DEFAULT_TOKENS) if recipe else _family(folder, config, vocab, merges)
    )
    if (family == "bert") == bool(merges):
        raise FormatError(f"the files in {folder} are not those of a {family} tokenizer")
    for name, usual in [
        ("do_basic_tokenize", True),
        ("never_split", None),
        ("add_bos_token", False),
        ("add_eos_token", False),
    ]:
        if config.get(name, usual) != usual:
            raise FormatError(f"{folder}: {name}={config[name]!r} is not supported")
    for role, default in DEFAULT_TOKENS[family].items():
        config.setdefault(f"{role}_token", default)
    added = _added_tokens(folder, config, vocab, family)
    ids = {token["content"]: token["id"] for token in added}
    ends = {
        role: [token, ids[token]]
        for role in ("sep", "cls")
        if (token := content_of(config.get(f"{role}_token")))
    }

    if family == "bert":
        normalizer = {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
            "strip_accents": config.get("strip_accents"),
            "lowercase": config["do_lower_case"] if "do_lower_case" in config else _is_uncased(folder, vocab),
        }
        model, template = (
            spec.wordpiece(vocab, content_of(config["unk_token"])),
            {"type": "BertProcessing"} | ends,
        )
        return spec.file(
            model,
            added,
            normalizer=normalizer,
            pre_tokenizer={"type": "BertPreTokenizer"},
            post_processor=template,
            decoder=spec.WORDPIECE_DECODER,
        )
    split = spec.byte_level(add_prefix_space=config.get("add_prefix_space", False))
    roberta = {
        "type": "RobertaProcessing",
        **ends,
        "trim_offsets": config.get("trim_offsets", True),
        "add_prefix_space": split["add_prefix_space"],
    }
    return spec.file(
        spec.bpe(vocab, merges),
        added,
        pre_tokenizer=split,
        post_processor=roberta if family == "roberta" else None,
        decoder=spec.byte_level(),
    )


def _family(folder: Path, config: dict[str, Any], vocab: dict[str, int], merges: list[list[str]]) -> str:
    named = config.get("tokenizer_class") or config.get("model_type")
    fix = "if it works as one of these does, pass recipe='bert', 'gpt2' or 'roberta'"
    if named:
        family = FAMILIES.get(str(named).removesuffix("Fast").removesuffix("Tokenizer").lower())
        if family is None:
            raise FormatError(
                f"{folder} has no tokenizer.json, and the recipe of {named} is not supported; {fix}"
            )
        return family
    if "do_lower_case" in config and {"[CLS]", "[SEP]", "[UNK]"} <= vocab.keys():
        return "bert"
    if vocab.get("<|endoftext|>") == 50256 and hashlib.sha256(
        json.dumps(merges).encode()
    ).hexdigest().startswith(GPT2_MERGES):
        return "gpt2"
    raise FormatError(
        f"{folder} has a vocabulary, but no tokenizer_config.json that says how to use it; {fix}"
    )


def _is_uncased(folder: Path, vocab: dict[str, int]) -> bool:
    """transformers lower-cases unless told not to, which would be a guess for a vocabulary with capitals."""
    if any(token.isalpha() and token.isascii() and not token.islower() for token in vocab):
        raise FormatError(
            f"{folder}: vocab.txt has capitals, but no tokenizer_config.json gives do_lower_case"
        )
    return True


def _added_tokens(
    folder: Path, config: dict[str, Any], vocab: dict[str, int], family: str
) -> list[spec.Json]:
    listed = read_json(folder / "added_tokens.json") if (folder / "added_tokens.json").exists() else {}
    added = {
        token: spec.added_token(token, id, special=False, normalized=True) for token, id in listed.items()
    }
    ids = vocab | listed
    named = [config[key] for key in config if key.endswith("_token") and isinstance(config[key], str | dict)]
    for token in [*named, *(config.get("additional_special_tokens") or [])]:
        content = content_of(token)
        if content not in ids:
            raise FormatError(f"{folder}: the special token {content!r} is not in the vocabulary")
        takes_space = family == "roberta" and token == config["mask_token"]
        flags = token if isinstance(token, dict) else {"lstrip": takes_space}
        added[content] = spec.added_token(content, ids[content]) | _flags(flags)
    for id, token in config.get("added_tokens_decoder", {}).items():
        added[token["content"]] = spec.added_token(token["content"], int(id)) | _flags(token)
    return list(added.values())


def _flags(token: dict[str, Any]) -> dict[str, Any]:
    return {
        name: token[name]
        for name in ("single_word", "lstrip", "rstrip", "normalized", "special")
        if name in token
    }
