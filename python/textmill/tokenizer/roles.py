"""Which tokens begin a text, end it, pad it, mask a word and stand for the unknown."""

from typing import Any

from textmill import _core
from textmill.tokenizer.settings import content_of
from textmill.tokenizer.spec import ROLES

USUAL_NAMES = {
    "bos_token": ["<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>"],
    "eos_token": ["</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>"],
    "pad_token": ["<pad>", "[PAD]"],
    "cls_token": ["[CLS]"],
    "sep_token": ["[SEP]"],
    "mask_token": ["<mask>", "[MASK]"],
}


def find(core: _core.Tokenizer, facts: dict[str, Any], config: dict[str, Any]) -> dict[str, str]:
    """From the folder's configuration, or else the tokenizer's file, or else the special tokens' names."""
    specials = {token for token, _, special in core.added_tokens() if special}
    roles: dict[str, Any] = {
        role: next((name for name in names if name in specials), None) for role, names in USUAL_NAMES.items()
    }
    ids = {"unk_token": facts["unknown"], "pad_token": (facts.get("padding") or {}).get("pad_id")}
    ids |= {role: id for role, id in facts.get("named", {}).items() if role in ROLES}
    roles |= {
        role: core.token(id) for role, id in ids.items() if isinstance(id, int) and 0 <= id < core.vocab_size
    }
    roles |= {role: content_of(config[role]) for role in ROLES if role in config}
    return {
        role: token for role, token in roles.items() if isinstance(token, str) and core.id(token) is not None
    }


def vacant_ones(filled: dict[str, str], tokens: list[str]) -> dict[str, str]:
    """The roles that are not filled, and that these tokens take by their usual names."""
    return {
        role: name
        for role, names in USUAL_NAMES.items()
        for name in names
        if name in tokens and role not in filled
    }
