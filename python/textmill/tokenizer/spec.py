"""Builds the parts of a tokenizer.json."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from textmill import _core

Json = dict[str, Any]

ROLES = ("bos_token", "eos_token", "pad_token", "unk_token", "cls_token", "sep_token", "mask_token")
PATTERNS = _core.split_patterns()

METASPACE: Json = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
WORDPIECE_DECODER: Json = {"type": "WordPiece", "prefix": "##", "cleanup": True}


def serialize(file: Json) -> bytes:
    return json.dumps(file, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def compile(file: Json, origin: str) -> _core.Tokenizer:
    return _core.Tokenizer({"format": "json"}, serialize(file), origin)


def file(model: Json, added: Iterable[Json], **components: Json | None) -> Json:
    empty = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    head = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": sorted(added, key=lambda token: token["id"]),
    }
    return head | empty | components | {"model": model}


def added_token(content: str, id: int, **flags: bool) -> Json:
    defaults = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {"id": id, "content": content} | {
        name: flags.get(name, default) for name, default in defaults.items()
    }


def flags_of(token: Json) -> Json:
    return {
        name: token[name]
        for name in ("single_word", "lstrip", "rstrip", "normalized", "special")
        if name in token
    }


def sequence(key: str, members: list[Json]) -> Json | None:
    return {"type": "Sequence", key: members} if len(members) > 1 else next(iter(members), None)


def replace(old: str, new: str, kind: str = "String") -> Json:
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def byte_level(*, use_regex: bool = True, add_prefix_space: bool = False) -> Json:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": False,
        "use_regex": use_regex,
    }


def split_into_bytes(pattern: str, *, keep_unmatched: bool = True) -> list[Json]:
    if pattern == PATTERNS["gpt2"]:
        return [byte_level()]
    isolated = keep_unmatched or pattern in PATTERNS.values()
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated" if isolated else "Removed",
        "invert": not isolated,
    }
    return [split, byte_level(use_regex=False)]


def metaspace_decoder(*, byte_fallback: bool, strip_space: bool = True) -> Json | None:
    steps = [replace("▁", " ")]
    if byte_fallback:
        steps.append({"type": "ByteFallback"})
    steps.append({"type": "Fuse"})
    if strip_space:
        steps.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return sequence("decoders", steps)


def bpe(vocab: Mapping[str, int], merges: Iterable[Iterable[str]], **settings: object) -> Json:
    unset = dict.fromkeys(["dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"])
    off = dict.fromkeys(["fuse_unk", "byte_fallback", "ignore_merges"], False)
    return {"type": "BPE"} | unset | off | settings | {"vocab": vocab, "merges": list(merges)}


def wordpiece(vocab: Mapping[str, int], unk_token: str | None) -> Json:
    return {
        "type": "WordPiece",
        "unk_token": unk_token,
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": vocab,
    }


def unigram(scored: Iterable[tuple[str, float]], unk_id: int | None, *, byte_fallback: bool) -> Json:
    return {"type": "Unigram", "unk_id": unk_id, "byte_fallback": byte_fallback, "vocab": list(scored)}


def template(
    vocab: Mapping[str, int],
    before: list[str],
    after: list[str],
    roles: Mapping[str, str],
    *,
    as_bert: bool = False,
) -> Json:
    """A tokenizer.json has no place for a token's role, so each is noted as a name that the template does not use.

    With `as_bert`, the tokens `before` are not repeated for a pair's second text.
    """

    def around(text: str, type_id: int) -> list[Json]:
        tokens = [
            [{"SpecialToken": {"id": token, "type_id": type_id}} for token in side]
            for side in (before, after)
        ]
        return [*tokens[0], {"Sequence": {"id": text, "type_id": type_id}}, *tokens[1]]

    names = {token: token for token in before + after} | dict(roles)
    return {
        "type": "TemplateProcessing",
        "single": around("A", 0),
        "pair": around("A", 0) + around("B", 1)[len(before) if as_bert else 0 :],
        "special_tokens": {
            name: {"id": name, "ids": [vocab[token]], "tokens": [token]} for name, token in names.items()
        },
    }
