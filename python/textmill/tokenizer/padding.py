"""How a batch is padded into matrices."""

from typing import Any, NamedTuple

from textmill._base import check
from textmill.errors import FormatError, InputError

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
        side = config.get("padding_side") or stored.get("direction", "right").lower()
    on_left = check.choice("side", side, "left", "right") == "left"
    if length is None:
        strategy = stored.get("strategy")
        least_width = strategy.get("Fixed", 0) if isinstance(strategy, dict) else 0
        multiple = stored.get("pad_to_multiple_of") or 1
    else:
        least_width, multiple = checked_length(length, 0), 1
    return Padding(least_width, multiple, pad_id, stored.get("pad_type_id", 0), on_left)


def checked_length(length: int, longest: int) -> int:
    return check.whole(
        "length, which must hold the longest text (max_length= truncates),", length, longest, LONGEST
    )
