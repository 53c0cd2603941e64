"""Chooses the texts that are held out, so that calibration sees the scores of texts that a model has not."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textmill.classify.calibration import MOST_OWN_PARAMETERS
from textmill.classify.targets import Targets

Folds = NDArray[np.uint8]

# This many rows are enough to fit a scale and a bias for each class.
SAMPLED_ROWS, ROWS_PER_CLASS = 4000, 100
# With many classes, the sample's table of scores has about this many numbers.
SAMPLED_SCORES = 2_000_000


def _ranks(groups: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each item's place in its group, and that group's size."""
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.intp)
    starts = np.repeat(sizes.cumsum() - sizes, sizes)
    ranks[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - starts
    return ranks, sizes[groups]


class Copies(NamedTuple):
    """Which texts have the same terms."""

    hashes: NDArray[np.uint64]
    firsts: NDArray[np.intp]
    """For each text, the first of its copies, which may be itself."""
    counts: NDArray[np.intp]
    """For each text, how many copies there are, itself included."""

    @classmethod
    def of(cls, hashes: NDArray[np.uint64]) -> Self:
        _, firsts, group, counts = np.unique(
            hashes, return_index=True, return_inverse=True, return_counts=True
        )
        return cls(hashes, firsts[group], counts[group])

    @property
    def is_first(self) -> NDArray[np.bool_]:
        return np.asarray(self.firsts == np.arange(len(self.firsts)))


def assign(targets: Targets, copies: Copies, count: int, runs: int = 1) -> Folds:
    """Each text's fold, or `count` if it is never held out.

    A fold has `runs` runs of each class's rows, so that neighbours, which often quote each other, stay together.
    """
    is_first = copies.is_first
    folds = (copies.hashes % count).astype(np.uint8)
    if not targets.is_multilabel:
        ranks, sizes = _ranks(targets.ids[is_first])
        run_of = ranks * np.clip(sizes, count, count * runs) // sizes
        # A class's only example cannot be held out.
        folds[is_first] = np.where(sizes > 1, run_of % count, count)
    # Copies share a fold, or a model would be scored on what it has seen. But a text that is commoner than others,
    # such as a shop's name, will come again after training too. So half of those leave their other copies in.
    will_recur = (copies.counts > copies.counts.min()) & (copies.hashes >> 63 == 1)
    return np.where(will_recur & ~is_first, count, folds[copies.firsts]).astype(np.uint8)


def sample(targets: Targets, is_eligible: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each text, how many it stands for in calibration; 0 if it is not used there."""
    classes, rows = len(targets.classes), np.flatnonzero(is_eligible)
    if targets.is_multilabel or classes > MOST_OWN_PARAMETERS:
        groups, quota = np.zeros(len(rows), np.uint32), min(SAMPLED_ROWS, SAMPLED_SCORES // classes)
    else:
        groups, quota = targets.ids[rows], max(ROWS_PER_CLASS, SAMPLED_ROWS // classes)
    ranks, sizes = _ranks(groups)
    strides = np.maximum(1, sizes // quota)
    stands_for = np.zeros(len(is_eligible), np.intp)
    stands_for[rows] = np.where(ranks % strides, 0, strides)
    return stands_for
