"""Documents' metadata, and the conditions on it, as the core takes them."""

import datetime
import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from textmill._base.columns import as_list, as_printed
from textmill._base.rows import is_missing
from textmill.errors import InputError

Value = str | int | float | bool | None
Where = Mapping[str, Any]
Condition = tuple[str, list[Value], tuple[Value, Value] | None]
"""A key; the values that it may have; and the ends of a range that it may be in."""

_PLAIN = {str, int, float, bool, type(None)}
# With a leading zero, as in a postal code, it is no number. Longer ones would not fit in 64 bits.
_NUMBER = re.compile(r"-?((0|[1-9][0-9]{0,17})(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:")
_NO_NUMBER = {"nan", "na", "n/a", "#n/a", "null", "none"}
_FLAGS = {"true": True, "false": False}
MOST_STEPS = 100_000


def plain_column(key: str, values: list[Any]) -> list[Value]:
    if not set(map(type, values)) <= _PLAIN:
        values = [_plain(key, value) for value in values]
    first = next((value for value in values if value is not None), None)
    return (
        list(map(_in_order_of_time, values)) if isinstance(first, str) and _TIMESTAMP.match(first) else values
    )


def from_cells(values: list[Any]) -> list[Any]:
    """CSV has no types, so a column is of numbers if each cell is a number or a mark such as N/A."""
    cells = {value for value in values if isinstance(value, str)}
    read = {cell: None if cell.lower() in _NO_NUMBER else _number(cell) for cell in cells}
    # Alone, "NA" may be Namibia.
    if set(map(type, read.values())) - {type(None)} not in ({int}, {float}, {int, float}):
        return values
    return [read.get(value, value) for value in values]


def _number(text: str) -> Value:
    if not _NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _in_order_of_time(value: Value) -> Value:
    """Files write one moment in many ways."""
    if isinstance(value, str) and _TIMESTAMP.match(value):
        with suppress(ValueError, OverflowError):
            return _iso(datetime.datetime.fromisoformat(value))
    return value


def _plain(key: str, value: Any) -> Value:
    if type(value) in _PLAIN:
        plain: Value = value
        return plain
    if is_missing(value):
        return None
    if isinstance(value, datetime.date):
        return _iso(value)
    if isinstance(value, Decimal):
        return float(value)
    if type(value).__name__ == "float32":
        return _plain(key, *as_printed([float(value)]))
    if type(value).__name__ == "datetime64":
        # In nanoseconds, `item` would give an int.
        return _plain(key, value.astype("datetime64[us]").item())
    if getattr(value, "ndim", None) == 0:
        return _plain(key, value.item())
    if isinstance(value, str | int | float):
        # Such as a member of an enum.
        return _plain(key, getattr(value, "value", str(value)))
    raise InputError(
        f"{key!r} has {reprlib.repr(value)}, but a value of metadata is one string, number, date or None"
    )


def _iso(moment: datetime.date) -> str:
    """These strings are in the order of time. Midnight is written as its date, so that the two are equal."""
    if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment.isoformat().removesuffix("T00:00:00")


def conditions(where: Where) -> list[Condition]:
    if not isinstance(where, Mapping) or not all(isinstance(key, str) for key in where):
        raise InputError(f"where must be a mapping such as {{'year': 2024}}, not {reprlib.repr(where)}")
    return [_condition(key, wanted) for key, wanted in where.items()]


def _condition(key: str, wanted: Any) -> Condition:
    if isinstance(wanted, range) and wanted.step == 1:
        return key, [], (wanted.start, wanted.stop)
    if isinstance(wanted, slice):
        ends = _in_order_of_time(_plain(key, wanted.start)), _in_order_of_time(_plain(key, wanted.stop))
        if wanted.step is not None or len({isinstance(end, str) for end in ends if end is not None}) != 1:
            raise InputError(
                f"a slice in where has one or two ends of one kind, and no step, unlike {wanted}"
            )
        return key, [], ends
    if isinstance(wanted, range) and wanted[MOST_STEPS:]:
        raise InputError(f"a range with a step has at most {MOST_STEPS:,} values, unlike {wanted}")
    if isinstance(wanted, Mapping):
        raise InputError(f"where takes a value, a set or a range for {key!r}, not {reprlib.repr(wanted)}")
    if isinstance(wanted, tuple) and len(wanted) == 2 and not any(isinstance(end, str) for end in wanted):
        raise InputError(f"{wanted} for {key!r} could be two values or a range; give a set, or slice{wanted}")
    is_one = (
        isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable) or getattr(wanted, "ndim", 1) == 0
    )
    values = [wanted] if is_one else as_list(wanted)
    return key, [same for value in values for same in _equivalents(_plain(key, value))], None


def _equivalents(value: Value) -> list[Value]:
    """A file or a command line may have given a number or a truth value as a string."""
    if isinstance(value, bool):
        return [value, str(value), str(value).lower(), str(value).upper()]
    if isinstance(value, str) and value.lower() in _FLAGS:
        return [value, *_equivalents(_FLAGS[value.lower()])]
    if isinstance(value, str):
        return [value, _number(value), _in_order_of_time(value)]
    return [value] if value is None else [value, str(value)]
