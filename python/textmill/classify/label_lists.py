"""Labels as users give them: one for each text, or a list for each."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill._base import labels
from textmill._base.rows import is_missing
from textmill.corpus import Corpus
from textmill.errors import InputError

# A tuple or a frozenset is hashable, and so is one label.
_SEVERAL = (list, set, np.ndarray)


def labelled(texts: object) -> Corpus:
    if not isinstance(texts, Corpus):
        raise InputError("this needs labels as y, or a Corpus with a label_field")
    return texts


def has_lists(rows: list[Any]) -> bool:
    return any(issubclass(kind, _SEVERAL) for kind in set(map(type, rows)))


def as_table(y: Any) -> NDArray[np.bool_] | None:
    """None unless `y` is an array, sparse matrix or data frame of 0 and 1, with several columns."""
    if len(getattr(y, "shape", ())) != 2 or y.shape[1] < 2:
        return None
    table = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    return np.asarray(table == 1) if ((table == 0) | (table == 1)).all() else None


def rows_of(predicted: NDArray[Any]) -> list[list[Any]]:
    """Each text's labels, from any of the forms that `predict` gives."""
    if predicted.ndim == 2:
        return [np.flatnonzero(row).tolist() for row in predicted]
    return [row if isinstance(row, list) else [row] for row in predicted.tolist()]


def as_lists(rows: list[Any]) -> list[list[Any]]:
    lists = [list(row) if isinstance(row, _SEVERAL) else [row] for row in rows]
    for row, listed in enumerate(lists):
        if any(isinstance(label, (*_SEVERAL, dict)) for label in listed):
            raise InputError(
                f"row {row} has a list or a dict for a label; a text takes one label, or a flat list"
            )
        if any(map(is_missing, listed)):
            raise InputError(
                f"the label of row {row} is missing; drop that row, or in lists of labels use []"
            )
    _refuse_indicator_rows(lists)
    return [list(dict.fromkeys(listed)) for listed in lists]


def _refuse_indicator_rows(lists: list[list[Any]]) -> None:
    """Rows of flags would be read as the labels 0 and 1."""
    widths = set(map(len, lists))
    if (
        len(widths) == 1
        and min(widths) > 1
        and any(len(set(row)) < len(row) for row in lists)
        and set(chain.from_iterable(lists)) <= {0, 1}
    ):
        raise InputError(
            "the labels look like rows of 0 and 1; give each text the list of its labels, as in ['baking', 'bread'], "
            "or pass the rows as a NumPy array"
        )


def predicted_and_true(
    predict: Callable[[Any], NDArray[Any]], texts: Any, y: Any, classes: NDArray[Any]
) -> list[tuple[list[Any], list[Any]]]:
    """For each text, the classes that it gets and those that it has. Without `y`, a Corpus gives them in one pass."""
    source, fields = (texts, None) if y is not None else labelled(texts).source_with_labels()
    predicted = rows_of(predict(source))
    table = as_table(y)
    true = (
        rows_of(table)
        if table is not None
        else as_lists(labels.listed(y if fields is None else fields.labels))
    )
    if len(predicted) != len(true):
        raise InputError(f"got {len(predicted)} texts but {len(true)} labels")
    if not true:
        raise InputError("the corpus is empty: it has no documents")
    named = iter(labels.as_classes(_without_prefix(list(chain.from_iterable(true)), classes), classes))
    return [(ours, [next(named) for _ in theirs]) for ours, theirs in zip(predicted, true, strict=True)]


def _without_prefix(given: list[Any], classes: NDArray[Any]) -> list[Any]:
    """fastText's users write `__label__en` for the class `en`."""
    known = set(classes.tolist())
    return [
        label.removeprefix("__label__") if isinstance(label, str) and label not in known else label
        for label in given
    ]
