"""Filters that ask a classifier or a language model."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from textmill import _core
from textmill._base import check, fingerprints
from textmill.classify.fasttext import FastTextClassifier
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.filters.base import Filter, Verdicts
from textmill.language_model.model import LanguageModel, perplexities_of, warn_if_unknown

if TYPE_CHECKING:
    from textmill.classify.classifier import TextClassifier

# A table of probabilities has at most this many cells at a time.
MOST_PROBABILITIES = 1 << 21


class Label(Filter):
    """Keeps or drops texts by their labels. The score is the highest probability among the labels that are named.

    Args:
        classifier: A fitted TextClassifier, or a FastTextClassifier such as lid.176 for languages.
        keep: One label or several; the texts that have none of them go.
        drop: Or else the labels whose texts go.
        min_probability: A text has each label of at least this probability. By default it has what `predict` gives.
        name: For the report.
    """

    score_name, detail_name = "probability", "label"

    def __init__(
        self,
        classifier: "TextClassifier | FastTextClassifier",
        keep: Any = None,
        *,
        drop: Any = None,
        min_probability: float | None = None,
        name: str = "label",
    ) -> None:
        super().__init__(name)
        self._classifier, self._keeps = require_classifier(classifier), keep is not None
        if (keep is None) == (drop is None):
            raise InputError("Label takes either keep= or drop=")
        self._columns = label_columns(
            "keep" if self._keeps else "drop", keep if self._keeps else drop, classifier
        )
        self._least = (
            None if min_probability is None else check.number("min_probability", min_probability, 0, 1)
        )

    def __call__(self, texts: inputs.Texts) -> Verdicts:
        size = max(MOST_PROBABILITIES // len(self._classifier.classes_), 1)
        found = [self._of_some(some)[:3] for some in _in_parts(texts, size)]
        passed, scores, labels = (np.concatenate(column) for column in zip(*found, strict=True))
        return Verdicts(passed, scores, labels)

    def settings(self) -> dict[str, Any]:
        """A fingerprint of the classifier, and the labels."""
        model = fingerprints.of_value(self._classifier)
        return {"model": model, "keeps": self._keeps, "labels": self._columns, "min_probability": self._least}

    def _of_some(self, texts: Any) -> Verdicts:
        probabilities = self._classifier.predict_proba(texts)
        named = probabilities[:, self._columns]
        scores, likeliest = named.max(axis=1), probabilities.argmax(axis=1)
        if self._least is not None:
            has_label = scores >= self._least
        elif getattr(self._classifier, "is_multilabel_", False):
            has_label = self._predicts_any(texts)
        else:
            has_label = np.isin(likeliest, self._columns)
        labels = np.where(has_label, np.take(self._columns, named.argmax(axis=1)), likeliest)
        return Verdicts(has_label == self._keeps, scores, self._classifier.classes_[labels].astype(object))

    def _predicts_any(self, texts: Any) -> Any:
        from textmill.classify.label_lists import rows_of

        named = set(self._classifier.classes_[self._columns].tolist())
        return np.array([not named.isdisjoint(row) for row in rows_of(self._classifier.predict(texts))], bool)


def _in_parts(texts: Any, size: int) -> Iterator[Any]:
    """There is at least one."""
    whole = texts if isinstance(texts, _core.Selection) else list(inputs.items(texts))
    for start in range(0, max(len(whole), 1), size):
        end = min(start + size, len(whole))
        yield whole[start:end] if isinstance(whole, list) else whole.take(list(range(start, end)))


def require_classifier(classifier: Any) -> Any:
    if not isinstance(classifier, FastTextClassifier):
        # scikit-learn is slow to load, so it is imported only when needed.
        from sklearn.utils.validation import check_is_fitted

        from textmill.classify.classifier import TextClassifier

        if not isinstance(classifier, TextClassifier):
            raise InputError(
                f"labels need a fitted TextClassifier or a FastTextClassifier as classifier=, not {classifier!r}"
            )
        check_is_fitted(classifier)
    return classifier


def label_columns(option: str, given: Any, classifier: Any) -> list[int]:
    labels = list(given) if isinstance(given, list | set | frozenset | tuple) else [given]
    classes = classifier.classes_.tolist()
    if not labels or any(label not in classes for label in labels):
        raise InputError(f"{option} has {given!r}, but must be among the classifier's labels, {classes}")
    return sorted({classes.index(label) for label in labels})


class Perplexity(Filter):
    """Keeps the texts whose perplexity, which is the score, is within limits.

    `clean` warns if over 30% of a corpus's words are unknown to the model.

    Args:
        model: A LanguageModel.
        lowest: A lower perplexity marks boilerplate. None is no limit.
        highest: A higher one marks gibberish. None is no limit.
        name: For the report.
    """

    score_name = "perplexity"

    def __init__(
        self,
        model: LanguageModel,
        lowest: float | None = None,
        highest: float | None = None,
        *,
        name: str = "perplexity",
    ) -> None:
        super().__init__(name)
        if not isinstance(model, LanguageModel):
            raise InputError(f"perplexities need a tm.LanguageModel as language_model, not {model!r}")
        self._model, self._lowest = model, check.number("the lowest perplexity", lowest or 0, 0)
        is_open = highest in (None, math.inf)
        self._highest = math.inf if is_open else check.number("the highest perplexity", highest, self._lowest)

    def __call__(self, texts: inputs.Texts) -> Verdicts:
        scores, words, unknown = perplexities_of(self._model, texts)
        is_within = (self._lowest <= scores) & (scores <= self._highest)
        return Verdicts(is_within, scores, totals=(float(words), float(unknown)))

    def settings(self) -> dict[str, Any]:
        """A fingerprint of the model, and the limits."""
        return {"model": fingerprints.of_value(self._model), "limits": repr((self._lowest, self._highest))}

    def review(self, *totals: float) -> None:
        """Warns if many of the words were unknown."""
        warn_if_unknown(self._model, *totals)
