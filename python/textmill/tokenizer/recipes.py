"""The folders that have only a vocabulary. What is done around it was code in transformers, one class a family."""

import hashlib
import json
from pathlib import Path
from typing import Any

from textmill._base import check
from textmill.errors import FormatError
from textmill.tokenizer import families, settings, spec
from textmill.tokenizer.settings import content_of, read_json, read_text

# The start of the SHA-256 of GPT-2's merges.
GPT2_MERGES = "980ca8f2d4b0964c"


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
    if recipe:
        family = families.BY_MODEL_TYPE[check.choice("recipe", recipe, "bert", "gpt2", "roberta", "herbert")]
    else:
        family = _family(folder, config, vocab, merges)
    # So that the folder, when saved, is opened by the same recipe.
    if families.of(config) != family:
        config["tokenizer_class"] = family.class_name
    if (family.recipe == "bert") == bool(merges):
        raise FormatError(f"the files in {folder} are not those of a {family.recipe} tokenizer")
    for name, usual in [
        ("do_basic_tokenize", True),
        ("never_split", None),
        ("add_bos_token", False),
        ("add_eos_token", False),
    ]:
        if config.get(name, usual) != usual:
            raise FormatError(f"{folder}: {name}={config[name]!r} is not supported")
    for role, default in family.tokens.items():
        config.setdefault(role, default)
    added = _added_tokens(folder, config, vocab, family.recipe == "roberta")
    ids = {token["content"]: token["id"] for token in added}
    ends = {
        role: [token, ids[token]]
        for role in ("sep", "cls")
        if (token := content_of(config.get(f"{role}_token")))
    }

    if family.recipe == "herbert":
        return spec.file(
            spec.bpe(vocab, merges, unk_token=content_of(config["unk_token"]), end_of_word_suffix="</w>"),
            added,
            normalizer=_bert_normalizer(lowercase=False),
            pre_tokenizer={"type": "BertPreTokenizer"},
            post_processor={"type": "BertProcessing"} | ends,
            decoder={"type": "BPEDecoder", "suffix": "</w>"},
        )
    if family.recipe == "bert":
        lowercase = config["do_lower_case"] if "do_lower_case" in config else _is_uncased(folder, vocab)
        model, template = (
            spec.wordpiece(vocab, content_of(config["unk_token"])),
            {"type": "BertProcessing"} | ends,
        )
        return spec.file(
            model,
            added,
            normalizer=_bert_normalizer(lowercase=lowercase),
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
        post_processor=roberta if family.recipe == "roberta" else None,
        decoder=spec.byte_level(),
    )


def _family(
    folder: Path, config: dict[str, Any], vocab: dict[str, int], merges: list[list[str]]
) -> families.Family:
    named = families.named_in(config)
    fix = "if it works as one of these does, pass recipe='bert', 'gpt2', 'roberta' or 'herbert'"
    if named:
        family = families.of(config)
        if family is None or family.recipe is None:
            raise FormatError(
                f"{folder} has no tokenizer.json, and the recipe of {named} is not supported; {fix}"
            )
        return family
    if "do_lower_case" in config and {"[CLS]", "[SEP]", "[UNK]"} <= vocab.keys():
        return families.BY_MODEL_TYPE["bert"]
    if vocab.get("<|endoftext|>") == 50256 and hashlib.sha256(
        json.dumps(merges).encode()
    ).hexdigest().startswith(GPT2_MERGES):
        return families.BY_MODEL_TYPE["gpt2"]
    raise FormatError(
        f"{folder} has a vocabulary, but no tokenizer_config.json that says how to use it; {fix}"
    )


def _bert_normalizer(*, lowercase: bool) -> spec.Json:
    """`editing` applies the folder's other settings to it."""
    fields = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": lowercase}
    return {"type": "BertNormalizer"} | fields


def _is_uncased(folder: Path, vocab: dict[str, int]) -> bool:
    """transformers lower-cases unless told not to, which would be a guess for a vocabulary with capitals."""
    if any(token.isalpha() and token.isascii() and not token.islower() for token in vocab):
        raise FormatError(
            f"{folder}: vocab.txt has capitals, but no tokenizer_config.json gives do_lower_case"
        )
    return True


def _added_tokens(
    folder: Path, config: dict[str, Any], vocab: dict[str, int], mask_takes_space: bool
) -> list[spec.Json]:
    added = {token["content"]: token for token in config.get("older_added_tokens", [])}
    listed = {token["content"]: token for token in settings.listed_tokens(config)}
    ids = vocab | {content: token["id"] for content, token in (added | listed).items()}
    for token in settings.named_tokens(config):
        content = content_of(token)
        if content not in ids:
            raise FormatError(f"{folder}: the special token {content!r} is not in the vocabulary")
        takes_space = mask_takes_space and token == config["mask_token"]
        flags = token if isinstance(token, dict) else {"lstrip": takes_space}
        added[content] = spec.added_token(content, ids[content]) | spec.flags_of(flags)
    return list((added | listed).values())
