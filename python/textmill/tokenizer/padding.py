"""How a batch is padded into matrices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmill._base import check
from textmill.errors import FormatError, InputError
from textmill.tokenizer import families, settings

LONGEST = 2**24


class Padding(NamedTuple):
    least_width: int
    multiple: int
    id: int
    type_id: int
    on_left: bool


def check_stored(facts: dict[str, Any]) -> None:
    """The core passes a tokenizer.json's "padding" and "truncation" on unread."""
    try:
        stored, truncation = facts.get("padding") or {}, facts.get("truncation") or {}
        strategy = stored.get("strategy")
        check.whole("Fixed", strategy.get("Fixed", 0) if isinstance(strategy, dict) else 0, 0, LONGEST)
        check.whole("pad_to_multiple_of", stored.get("pad_to_multiple_of") or 1, 1, LONGEST)
        check.whole("pad_type_id", stored.get("pad_type_id", 0), 0)
        check.strings("direction", [each.get("direction", "") for each in (stored, truncation)])
    except (AttributeError, InputError) as error:
        raise FormatError(f"the tokenizer's file has a wrong padding or truncation ({error})") from None


def chosen(
    facts: dict[str, Any], config: dict[str, Any], length: int | None, pad_id: int | None, side: str | None
) -> Padding:
    """The padding that the arguments ask for, or else the tokenizer's files."""
    if pad_id is None:
        raise InputError("the tokenizer has no padding token; pass pad_id=, such as its eos_id")
    stored = facts.get("padding") or {}
    if side is None:
        family = families.of(config)
        side = (
            config.get("padding_side")
            or stored.get("direction", "").lower()
            or (family.padding_side if family else "right")
        )
    on_left = check.choice("side", side, "left", "right") == "left"
    if length is None and settings.is_from_folder(config):
        # For a folder, transformers pads to the longest, whatever its tokenizer.json says.
        least_width, multiple = 0, 1
    elif length is None:
        strategy = stored.get("strategy")
        least_width = strategy.get("Fixed", 0) if isinstance(strategy, dict) else 0
        multiple = stored.get("pad_to_multiple_of") or 1
    else:
        least_width, multiple = checked_length(length, 0), 1
    return Padding(least_width, multiple, pad_id, stored.get("pad_type_id", 0), on_left)


def pad_alignment(arrays: dict[str, NDArray[Any]]) -> None:
    """Gives the flat arrays of an alignment the rows of the attention mask."""
    is_token = arrays["attention_mask"].astype(bool)
    for name in ("word_ids", "sequence_ids"):
        flat, arrays[name] = arrays[name], np.full(is_token.shape, -1, np.int64)
        arrays[name][is_token] = flat
    flat, arrays["spans"] = arrays["spans"], np.zeros((*is_token.shape, 2), np.int64)
    for end in (0, 1):
        arrays["spans"][..., end][is_token] = flat[:, end]


def checked_length(length: int, longest: int) -> int:
    return check.whole(
        "length, which must hold the longest text (max_length= truncates),", length, longest, LONGEST
    )
