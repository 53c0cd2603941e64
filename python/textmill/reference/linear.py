"""The linear text classifier, up to its calibration: features, an SVM for each class, and Naive Bayes's evidence."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textmill.reference.analyzer import Analyzer

Matrix = NDArray[np.float64]
Feature = tuple[str, str]
"""Its kind, "term" or "gram", and its spelling."""

GRAM_WEIGHT = 0.5
BIAS_SQUARE = 0.05


def character_ngrams(word: str) -> list[str]:
    """Runs of characters in the word with a space at each end, but for the whole of that and a lone space."""
    padded = f" {word[:40]} "
    is_wide = word >= "\u2e80"
    sizes = range(1, 3) if is_wide else range(2, 6)
    runs = [padded[start : start + size] for size in sizes for start in range(len(padded) - size + 1)]
    return [run for run in runs if run not in (" ", padded)]


def svm(rows: Matrix, signs: Matrix, costs: Matrix, passes: int = 200) -> tuple[Matrix, float]:
    """The weights and the bias that minimize `|w|² / 2 + sum(cost * max(0, 1 - sign * score)²)`.

    This is dual coordinate descent (Hsieh et al., 2008). The weights are a sum of the rows, each times its sign and a
    dual variable that is never negative. A step sets one variable to what is best, given the others. The bias is the
    weight of one more feature, which is constant, and it starts from the mean sign.
    """
    weights, duals = np.zeros(rows.shape[1]), np.zeros(len(rows))
    bias = float(np.average(signs, weights=costs))
    for _ in range(passes):
        for at in np.flatnonzero(costs):
            ridge = 1 / (2 * costs[at])
            gradient = signs[at] * (weights @ rows[at] + bias) - 1 + ridge * duals[at]
            curvature = rows[at] @ rows[at] + BIAS_SQUARE + ridge
            change = max(duals[at] - gradient / curvature, 0) - duals[at]
            duals[at] += change
            weights += change * signs[at] * rows[at]
            bias += change * signs[at] * BIAS_SQUARE
    return weights, bias


def complement_evidence(rows: Matrix, membership: Matrix, alpha: float) -> Matrix:
    """For each class, how much rarer each feature is in the other classes than in all."""
    sums = membership @ rows
    masses = sums.sum(axis=1, keepdims=True)
    # With classes of one size, ComplementNB's denominators are the same for all, and drop out.
    sums = sums * masses.mean() / np.where(masses > 0, masses, 1)
    totals = sums.sum(axis=0) + alpha
    return np.asarray(np.log(totals / (totals - sums)))


class Features:
    """Words, pairs of words that two texts have, and the words' character n-grams."""

    def __init__(self, texts: list[str], analyzer: Callable[[str], list[str]]) -> None:
        self._analyzer, self._documents = analyzer, len(texts)
        self._frequencies: Counter[Feature] = Counter()
        for term, frequency in Counter(term for text in texts for term in set(self._terms(text))).items():
            if " " not in term or frequency > 1:
                # An n-gram's frequency is the sum of its words'.
                for feature in self._features(term):
                    self._frequencies[feature] += frequency
        self._columns = {feature: column for column, feature in enumerate(sorted(self._frequencies))}

    def rows(self, texts: list[str]) -> Matrix:
        """A text is the sum of its terms' vectors, divided by the length that it would have if they were orthogonal."""
        rows = np.zeros((len(texts), len(self._columns)))
        for row, text in zip(rows, texts, strict=True):
            squares = 0.0
            for term, count in Counter(self._terms(text)).items():
                if " " in term and ("term", term) not in self._columns:
                    continue
                for feature in self._features(term):
                    value = (1 + math.log(count)) * self._value(feature)
                    squares += value**2
                    if feature in self._columns:
                        row[self._columns[feature]] += value
            row /= math.sqrt(squares) or 1
        return rows

    def _terms(self, text: str) -> list[str]:
        words = self._analyzer(text)
        return words + [f"{first} {second}" for first, second in pairwise(words)]

    def _features(self, term: str) -> list[Feature]:
        grams = [] if " " in term else character_ngrams(term)
        return [("term", term), *(("gram", gram) for gram in grams)]

    def _value(self, feature: Feature) -> float:
        frequency = min(self._frequencies[feature], self._documents)
        idf = math.log((self._documents + 1) / (frequency + 1)) + 1
        return idf if feature[0] == "term" else GRAM_WEIGHT * idf


@dataclass(kw_only=True)
class TextClassifier:
    """Learns the two tables that the fast class blends. That also stops its SVMs early, and drops tiny weights."""

    analyzer: Callable[[str], list[str]] | None = None
    alpha: float | None = None
    C: float | None = None

    def fit(self, X: list[str], y: Any = None, sample_weight: Any = None) -> Self:
        self.features_ = Features(X, self.analyzer or Analyzer(punctuation=True))
        rows = self.features_.rows(X)
        label_lists = [labels if isinstance(labels, list) else [labels] for labels in y]
        self.classes_ = np.array(sorted({label for labels in label_lists for label in labels}))
        membership = np.array([[label in labels for labels in label_lists] for label in self.classes_])
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight)

        costs = (self.C or 0.5) * weights
        fitted = [svm(rows, np.where(members, 1.0, -1.0), costs) for members in membership]
        self.coef_, self.intercept_ = map(np.array, zip(*fitted, strict=True))
        self.evidence_ = complement_evidence(rows, membership * weights, self.alpha or 0.1)
        return self

    def predict(self, X: list[str]) -> NDArray[Any]:
        """By the SVMs alone."""
        scores = self.features_.rows(X) @ self.coef_.T + self.intercept_
        return np.asarray(self.classes_[scores.argmax(axis=1)])
