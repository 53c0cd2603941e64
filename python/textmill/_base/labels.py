"""Class labels of any ordinary type."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill._base.rows import is_missing
from textmill.errors import InputError

_PLAIN = (str, bool, int, float)


def listed(labels: Any) -> list[Any]:
    if isinstance(labels, str | set | frozenset | dict) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list with a label for each text, not {labels!r}")
    if len(getattr(labels, "shape", ())) > 1:
        raise InputError("got a table for labels; pass the one column that holds them")
    return list(labels.to_pylist() if hasattr(labels, "to_pylist") else labels)


def encode(labels: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """The classes in order, and each label's index among them."""
    rows = listed(labels)
    try:
        distinct = list(dict.fromkeys(rows))
    except TypeError:
        raise InputError("each text takes one label, which cannot be a list or a dict") from None
    if any(map(is_missing, distinct)):
        row = next(row for row, label in enumerate(rows) if is_missing(label))
        raise InputError(f"the label of row {row} is missing; drop that row")
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct = sorted(distinct, key=repr)
    label_ids = {label: label_id for label_id, label in enumerate(distinct)}
    return as_array(distinct), np.fromiter(map(label_ids.__getitem__, rows), np.uint32, len(rows))


def _spelling(label: object) -> object:
    """The same for a number or a truth value, and for the ways in which a CSV file writes it."""
    if not isinstance(label, str):
        return label
    with suppress(ValueError):
        return int(label)
    with suppress(ValueError):
        return float(label)
    return {"true": True, "false": False}.get(label.lower(), label)


def _by_spelling(classes: Iterable[Any]) -> dict[tuple[bool, object], Any]:
    return {(isinstance(label, str), _spelling(label)): label for label in classes}


def refuse_twins(classes: NDArray[Any]) -> None:
    """`1` from JSON and `"1"` from CSV would be two classes."""
    known = _by_spelling(classes.tolist())
    for (is_text, spelling), label in known.items():
        if is_text and (False, spelling) in known:
            twin = known[False, spelling]
            raise InputError(
                f"the labels have both the str {label!r} and the {type(twin).__name__} {twin!r}; give them one type"
            )


def as_classes(labels: Any, classes: NDArray[Any]) -> list[Any]:
    """Each label as the class that it names: from CSV, the class `1` comes as `"1"`."""
    distinct, label_ids = encode(labels)
    own, known = set(classes.tolist()), _by_spelling(classes.tolist())
    named = [
        label if label in own else known.get((not isinstance(label, str), _spelling(label)), label)
        for label in distinct.tolist()
    ]
    are_texts = [{isinstance(label, str) for label in side} for side in (named, own)]
    if named and are_texts[0].isdisjoint(are_texts[1]):
        label, first = named[0], classes.tolist()[0]
        raise InputError(
            f"the labels are {type(label).__name__}, such as {label!r}, but the classes are "
            f"{type(first).__name__}, such as {first!r}"
        )
    return [named[label_id] for label_id in label_ids.tolist()]


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def as_array(classes: list[Any]) -> NDArray[Any]:
    """NumPy would turn mixed labels into strings, and tuples into rows."""
    classes = list(map(_plain, classes))
    kinds = set(map(type, classes))
    if len(kinds) == 1 and kinds <= set(_PLAIN) and np.array(classes).tolist() == classes:
        return np.array(classes)
    return np.fromiter(classes, object, len(classes))


def can_be_saved(label: object) -> bool:
    label = _plain(label)
    return type(label) in _PLAIN or (type(label) is tuple and all(type(part) in _PLAIN for part in label))


def require_saveable(classes: NDArray[Any]) -> None:
    for label in classes:
        if not can_be_saved(label):
            raise InputError(
                f"a model file cannot hold the label {label!r}; use strings or numbers, or pickle the model"
            )


def to_json(classes: NDArray[Any]) -> list[Any]:
    """Other labels are pickled beside the container."""
    return [label if can_be_saved(label) else None for label in as_array(list(classes)).tolist()]


def from_json(saved: list[Any]) -> NDArray[Any]:
    if not all(
        label is None or can_be_saved(tuple(label) if isinstance(label, list) else label) for label in saved
    ):
        raise InputError("a label is of no type that can be saved")
    return as_array([tuple(label) if isinstance(label, list) else label for label in saved])
