"""The training texts' labels as numbers, and each text's weight."""

import unicodedata
import warnings
from collections import defaultdict
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textmill._base import labels
from textmill.classify.calibration import Floats
from textmill.classify.label_lists import as_lists, as_table, has_lists
from textmill.errors import InputError

MAX_CLASSES = 5000
SHOWN_LOOKALIKES = 5


class Targets(NamedTuple):
    classes: NDArray[Any]
    ids: NDArray[np.uint32]
    counts: NDArray[np.intp]
    """How many of `ids` each text has."""
    is_multilabel: bool
    is_table: bool = False
    """Whether they came as scikit-learn's table of 0 and 1, with a column for each class."""

    @classmethod
    def of(cls, y: Any) -> Self:
        if (table := as_table(y)) is not None:
            _check_count(table.shape[1])
            ids = np.nonzero(table)[1].astype(np.uint32)
            return cls(np.arange(table.shape[1]), ids, table.sum(axis=1), is_multilabel=True, is_table=True)
        rows = labels.listed(y)
        is_multilabel, counts = has_lists(rows), np.ones(len(rows), np.intp)
        if is_multilabel:
            lists = as_lists(rows)
            rows, counts = list(chain.from_iterable(lists)), np.array(list(map(len, lists)), np.intp)
        classes, ids = labels.encode(rows)
        _check_count(len(classes))
        labels.refuse_twins(classes)
        _warn_of_lookalikes(classes)
        return cls(classes, ids, counts, is_multilabel)

    @property
    def texts(self) -> NDArray[np.intp]:
        """The text that each of `ids` belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def scaled(self, weights: Floats, is_balanced: bool) -> Floats:
        """The texts' weights at a mean of 1, since large ones would undo the smoothing. Zeros do not count in it."""
        if not weights.any():
            return weights
        if is_balanced:
            sizes = self._sizes(weights)
            factors = sizes.mean() / np.where(sizes > 0, sizes, 1)
            sums = np.bincount(self.texts, factors[self.ids], len(weights))
            weights = weights * np.where(self.counts, sums / np.maximum(self.counts, 1), 1)
        return np.asarray(weights / weights[weights > 0].mean())

    def prior_logits(self, weights: Floats) -> Floats:
        """The logits that give each class its share of the texts."""
        shares = np.maximum(self._sizes(weights) / weights.sum(), 1e-300)
        # Among balanced classes, rounding would otherwise choose the label of a text with nothing known.
        if np.ptp(shares) < 1e-8 * shares.min():
            shares[:] = shares.mean()
        others = np.maximum(1 - shares, 1e-300) if self.is_multilabel else 1
        return np.asarray(np.log(shares / others))

    def table(self, rows: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each of these rows, which are in order, has each class."""
        table = np.zeros((len(rows), len(self.classes)), bool)
        is_wanted = np.isin(self.texts, rows)
        table[np.searchsorted(rows, self.texts[is_wanted]), self.ids[is_wanted]] = True
        return table

    def _sizes(self, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.ids, weights[self.texts], len(self.classes)))


def _check_count(classes: int) -> None:
    if not 2 <= classes <= MAX_CLASSES:
        raise InputError(f"a classifier needs from 2 to {MAX_CLASSES} classes, and the labels have {classes}")


def _shown(lookalikes: list[str]) -> str:
    """Escapes show the difference between two forms of one accent."""
    are_composed = all(unicodedata.is_normalized("NFC", label) for label in lookalikes)
    return " and ".join(map(repr if are_composed else ascii, lookalikes))


def _warn_of_lookalikes(classes: NDArray[Any]) -> None:
    by_key = defaultdict(list)
    for label in classes.tolist():
        if isinstance(label, str):
            by_key[" ".join(unicodedata.normalize("NFKC", label).casefold().split())].append(label)
    groups = [_shown(group) for group in by_key.values() if len(group) > 1]
    if groups:
        more = f"; and {len(groups) - SHOWN_LOOKALIKES} more" if len(groups) > SHOWN_LOOKALIKES else ""
        warnings.warn(
            "some labels differ only in case, spaces or Unicode form, and each becomes a class of its own: "
            f"{'; '.join(groups[:SHOWN_LOOKALIKES])}{more}",
            stacklevel=5,
        )
