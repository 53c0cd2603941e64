"""Pads a batch into matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    lengths = np.diff(batch.offsets)
    width = longest = int(lengths.max(initial=0))
    if length is not None:
        width = check.whole(
            "length, which must hold the longest text (max_length= truncates),", length, longest, LONGEST
        )
    elif stored:
        fixed = stored["strategy"].get("Fixed", 0) if isinstance(stored.get("strategy"), dict) else 0
        width = max(longest, fixed)
        width += -width % (stored.get("pad_to_multiple_of") or 1)
    mask = np.arange(width)[:: 1 if side == "right" else -1] < lengths[:, None]
    ids, type_ids = (
        np.full(mask.shape, filler, np.int64) for filler in (pad_id, stored.get("pad_type_id", 0))
    )
    ids[mask], type_ids[mask] = batch.ids, 0 if batch.type_ids is None else batch.type_ids
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": type_ids}
