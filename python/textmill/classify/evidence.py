"""What the one-pass classifier counts, and the weights that it makes of the counts."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from textmill import _core
from textmill._base import matrices
from textmill.bayes.models import class_sums
from textmill.classify.calibration import Floats

FOLDS = 3


@dataclass(frozen=True)
class Evidence:
    """ComplementNB's weights, less what is the same for every class. That leaves a sparse table."""

    table: csr_matrix
    """A row for each term and a column for each class."""
    offsets: Floats
    """What every term adds to each class."""

    @classmethod
    def of(cls, sums: csr_matrix, alpha: float) -> Self:
        totals = np.bincount(sums.indices, sums.data, sums.shape[1])
        others = np.log(
            totals.sum() + alpha * (np.count_nonzero(totals) or 1) - np.asarray(sums.sum(axis=1)).ravel()
        )
        table = sums.T.tocsr()
        table.data = -np.log1p(-table.data / (np.repeat(totals, np.diff(table.indptr)) + alpha))
        return cls(table, others - others.mean())

    def scores_of_unseen(self, rows: csr_matrix) -> Floats:
        """Scores held-out rows as if the vectorizer, too, had not known the terms that this evidence lacks."""
        is_known = (np.diff(self.table.indptr) > 0).astype(float)
        scores = _core.sparse_scores(matrices.to_core(rows), matrices.to_core(self.table))
        scores = scores.reshape(-1, len(self.offsets))
        lengths = np.sqrt(rows.power(2) @ is_known)
        return np.asarray(
            (scores + np.outer(rows @ is_known, self.offsets)) / np.where(lengths, lengths, 1)[:, None]
        )


class Roles(NamedTuple):
    """What each row is for."""

    classes: int
    label_ids: NDArray[np.uint32]
    weights: Floats
    folds: NDArray[np.uint8]
    """`FOLDS` for a row that is never held out."""
    stands_for: NDArray[np.intp]
    """How many rows it represents in calibration; 0 if it is not used there."""

    def of_rows(self, rows: slice | NDArray[np.intp]) -> "Roles":
        return Roles(
            self.classes, self.label_ids[rows], self.weights[rows], self.folds[rows], self.stands_for[rows]
        )


class Sums(NamedTuple):
    """Sums of rows. They are exact, so it makes no difference how the rows were divided."""

    by_fold: csr_matrix
    """A row for each fold and class."""
    sample: csr_matrix
    """The rows for calibration."""

    @classmethod
    def of(cls, rows: csr_matrix, roles: Roles) -> Self:
        groups = roles.folds.astype(np.uint32) * np.uint32(roles.classes) + roles.label_ids
        sums = class_sums(rows, groups, roles.weights, (FOLDS + 1) * roles.classes, exactly=True)
        return cls(sums, rows[np.flatnonzero(roles.stands_for)])

    def merged(self, later: "Sums") -> "Sums":
        return Sums(self.by_fold + later.by_fold, vstack([self.sample, later.sample], "csr"))

    def cross_validate(self, roles: Roles, alpha: float) -> tuple[Evidence, Floats]:
        """All the evidence; and the sample's scores by evidence that has not seen it."""
        count = roles.classes
        sampled = roles.of_rows(np.flatnonzero(roles.stands_for))
        folds = [self.by_fold[fold * count : (fold + 1) * count] for fold in range(FOLDS + 1)]
        total = sum(folds[1:], folds[0])
        scores = np.empty((len(sampled.label_ids), count))
        for fold in range(FOLDS):
            rows = np.flatnonzero(sampled.folds % FOLDS == fold)
            scores[rows] = Evidence.of(total - folds[fold], alpha).scores_of_unseen(self.sample[rows])
        return Evidence.of(total, alpha), scores
