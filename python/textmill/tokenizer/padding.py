"""Pads a batch into matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import check
from textmill.errors import FormatError, InputError
from textmill.tokenizer.results import EncodedBatch

LONGEST = 2**24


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


def pad(
    batch: EncodedBatch, stored: dict[str, Any], length: int | None, pad_id: int, side: str
) -> dict[str, NDArray[np.int64]]:
    """`stored` is the "padding" of a tokenizer.json."""
    least_width, multiple = 0, 1
    if length is not None:
        longest = int(np.diff(batch.offsets).max(initial=0))
        least_width = check.whole(
            "length, which must hold the longest text (max_length= truncates),", length, longest, LONGEST
        )
    elif stored:
        least_width = stored["strategy"].get("Fixed", 0) if isinstance(stored.get("strategy"), dict) else 0
        multiple = stored.get("pad_to_multiple_of") or 1
    ids, mask, type_ids = _core.pad(
        (batch.ids, batch.offsets, batch.type_ids),
        (least_width, multiple),
        (pad_id, stored.get("pad_type_id", 0)),
        side == "left",
    )
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": type_ids}
