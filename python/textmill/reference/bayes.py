"""Naive Bayes on dense matrices: a class's score is its log prior plus each feature's evidence, taken alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


@dataclass(kw_only=True)
class NaiveBayes:
    """Fitting only counts. `alpha` is added to each feature's count, so that no probability is zero."""

    alpha: float = 1.0

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        weights = 1.0 if sample_weight is None else np.asarray(sample_weight)
        # One row for each class and one column for each document, which has its weight in its own class's row.
        membership = (self.classes_[:, None] == np.asarray(y)) * weights
        self.class_count_ = membership.sum(axis=1)
        self.feature_count_ = membership @ self._features(X)
        return self

    def _features(self, X: Matrix) -> Matrix:
        return X

    def _log_prior(self, fit_prior: bool, class_prior: Any) -> Matrix:
        if class_prior is not None:
            return np.asarray(np.log(class_prior))
        counts = self.class_count_ if fit_prior else np.ones(len(self.classes_))
        return np.asarray(np.log(counts / counts.sum()))

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def predict_proba(self, X: Matrix) -> Matrix:
        scores = self.predict_joint_log_proba(X)
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)))

    def predict(self, X: Matrix) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_joint_log_proba(X).argmax(axis=1)])


def log_probabilities(counts: Matrix) -> Matrix:
    """The log of each count divided by its row's total."""
    return np.asarray(np.log(counts / counts.sum(axis=1, keepdims=True)))


@dataclass(kw_only=True)
class MultinomialNB(NaiveBayes):
    """A word's probability in a class is its share of the class's words."""

    fit_prior: bool = True
    class_prior: Any = None

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        log_likelihoods = X @ log_probabilities(self.feature_count_ + self.alpha).T
        return log_likelihoods + self._log_prior(self.fit_prior, self.class_prior)


@dataclass(kw_only=True)
class ComplementNB(NaiveBayes):
    """A word is evidence for a class if it is rare in all the others."""

    norm: bool = False

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        counts_in_other_classes = self.feature_count_.sum(axis=0) - self.feature_count_
        weights = -log_probabilities(counts_in_other_classes + self.alpha)
        if self.norm:
            weights /= weights.sum(axis=1, keepdims=True)
        return X @ weights.T


@dataclass(kw_only=True)
class BernoulliNB(NaiveBayes):
    """A word's probability in a class is the share of the class's documents that have it."""

    binarize: float | None = 0.0
    fit_prior: bool = True
    class_prior: Any = None

    def _features(self, X: Matrix) -> Matrix:
        return X if self.binarize is None else (self.binarize < X).astype(float)

    def predict_joint_log_proba(self, X: Matrix) -> Matrix:
        present = self._features(X)
        probabilities = (self.feature_count_ + self.alpha) / (self.class_count_[:, None] + 2 * self.alpha)
        # A word's absence is evidence too.
        evidence = present @ np.log(probabilities).T + (1 - present) @ np.log(1 - probabilities).T
        return np.asarray(evidence + self._log_prior(self.fit_prior, self.class_prior))
