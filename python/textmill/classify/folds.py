"""Chooses the texts that are held out, so that calibration sees the scores of texts that a model has not."""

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


def assign(targets: Targets, hashes: NDArray[np.uint64], count: int, runs: int = 1) -> Folds:
    """Each text's fold, or `count` if it is never held out. Copies, which have one hash, share a fold.

    A fold has `runs` runs of each class's rows, so that neighbours, which often quote each other, stay together.
    """
    if targets.is_multilabel:
        return (hashes % count).astype(np.uint8)
    _, firsts, copy_of = np.unique(hashes, return_index=True, return_inverse=True)
    originals = np.sort(firsts)
    ranks, sizes = _ranks(targets.ids[originals])
    run_of = ranks * np.clip(sizes, count, count * runs) // sizes
    folds = np.empty(len(hashes), np.uint8)
    # A class's only example cannot be held out.
    folds[originals] = np.where(sizes > 1, run_of % count, count)
    return folds[firsts[copy_of]]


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
