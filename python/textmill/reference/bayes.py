"""Naive Bayes on dense matrices: a class's score is its log prior plus each feature's evidence, taken alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


@dataclass(kw_only=True)
class Counting:
    alpha: float = 1.0
    force_alpha: bool = True

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        membership = (self.classes_[:, None] == np.asarray(y)) * (
            1.0 if sample_weight is None else np.asarray(sample_weight)
        )
        self.class_count_, self.feature_count_ = membership.sum(axis=1), membership @ self._features(X)
        return self

    def _features(self, X: Matrix) -> Matrix:
        return X

    def _log_prior(self, fit_prior: bool, given: Any) -> Matrix:
        counts = self.class_count_ if fit_prior else np.ones(len(self.classes_))
        return np.asarray(np.log(counts / counts.sum() if given is None else given))

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def predict_proba(self, X: Matrix) -> Matrix:
        scores = self.predict_joint_log_proba(X)
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)))

    def predict(self, X: Matrix) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_joint_log_proba(X).argmax(axis=1)])


def log_shares(counts: Matrix) -> Matrix:
    return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True)))


@dataclass(kw_only=True)
class MultinomialNB(Counting):
    """A word's probability in a class is its share of the class's words."""

    fit_prior: bool = True
    class_prior: Any = None

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        return X @ log_shares(self.feature_count_ + self.alpha).T + self._log_prior(
            self.fit_prior, self.class_prior
        )


@dataclass(kw_only=True)
class ComplementNB(MultinomialNB):
    """A word speaks for a class if it is rare in all the others."""

    norm: bool = False

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        weights = -log_shares(self.feature_count_.sum(axis=0) - self.feature_count_ + self.alpha)
        return X @ (weights / weights.sum(axis=1, keepdims=True) if self.norm else weights).T


@dataclass(kw_only=True)
class BernoulliNB(Counting):
    """A word's probability in a class is the share of the class's documents that have it."""

    binarize: float | None = 0.0
    fit_prior: bool = True
    class_prior: Any = None

    def _features(self, X: Matrix) -> Matrix:
        return X if self.binarize is None else (self.binarize < X).astype(float)

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        present, chances = (
            self._features(X),
            (self.feature_count_ + self.alpha) / (self.class_count_[:, None] + 2 * self.alpha),
        )
        evidence = present @ np.log(chances).T + (1 - present) @ np.log(1 - chances).T
        return np.asarray(evidence + self._log_prior(self.fit_prior, self.class_prior))
