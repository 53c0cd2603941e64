"""Each function checks its options, and returns a filter, or None if they ask for none."""

import math
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from textmill._base import check
from textmill.classify.fasttext import FastTextClassifier
from textmill.classify.label_lists import rows_of
from textmill.errors import InputError
from textmill.language_model.model import LanguageModel, perplexities_of, warn_if_unknown


class Rejection(NamedTuple):
    row: int
    reason: str
    evidence: dict[str, Any]
    """For the report."""


Filter = Callable[[Iterable[str]], Iterator[Rejection]]


def by_predicate(keep: Callable[[str], object] | None) -> Filter | None:
    if keep is None:
        return None
    if not callable(keep):
        raise InputError(f"keep must be a function that takes a text, not {keep!r}")

    def test(texts: Iterable[str]) -> Iterator[Rejection]:
        for row, text in enumerate(texts):
            if not _truth_value(keep(text)):
                yield Rejection(row, "keep", {})

    return test


def _truth_value(answer: object) -> bool:
    """Python would take `(False, "too short")`, "no" and a score of 0.01 for true."""
    is_flag = isinstance(answer, int | np.bool_ | np.integer) and answer in (0, 1)
    # A predicate such as `text and ...` returns an empty text itself.
    is_empty_text = isinstance(answer, str) and not answer
    if is_flag or is_empty_text or isinstance(answer, re.Match | None):
        return bool(answer)
    raise InputError(f"keep must return a truth value, True or False, not {reprlib.repr(answer)}")


def by_label(classifier: Any, drop_labels: Any) -> Filter | None:
    if classifier is None and drop_labels is None:
        return None
    if not isinstance(classifier, FastTextClassifier):
        # scikit-learn is slow to load, so it is imported only when needed.
        from sklearn.utils.validation import check_is_fitted

        from textmill.classify.classifier import TextClassifier

        if not isinstance(classifier, TextClassifier):
            raise InputError(
                f"drop_labels= needs a fitted TextClassifier or a FastTextClassifier as classifier=, not {classifier!r}"
            )
        check_is_fitted(classifier)
    given = "spam" if drop_labels is None else drop_labels
    unwanted, classes = list(given) if isinstance(given, list | set | tuple) else [given], classifier.classes_
    if not unwanted or any(label not in classes.tolist() for label in unwanted):
        raise InputError(f"drop_labels must be among the classifier's, {classes.tolist()}, not {given!r}")

    def test(texts: Iterable[str]) -> Iterator[Rejection]:
        for row, predicted in enumerate(rows_of(classifier.predict(texts))):
            found = [label for label in predicted if label in unwanted]
            if found:
                yield Rejection(row, "label", {"label": found[0]})

    return test


class ByPerplexity:
    def __init__(self, model: LanguageModel, lowest: float, highest: float) -> None:
        self._model, self._lowest, self._highest = model, lowest, highest
        self._words = self._unknown = 0.0

    def __call__(self, texts: Iterable[str]) -> Iterator[Rejection]:
        scores, words, unknown = perplexities_of(self._model, texts)
        self._words += words
        self._unknown += unknown
        is_within = (self._lowest <= scores) & (scores <= self._highest)
        for row in np.flatnonzero(~is_within).tolist():
            # JSON has no infinity.
            score = scores[row] if np.isfinite(scores[row]) else None
            yield Rejection(row, "perplexity", {"perplexity": score})

    def warn_if_unknown(self) -> None:
        warn_if_unknown(self._model, self._words, self._unknown)


def by_perplexity(model: Any, limits: Any) -> ByPerplexity | None:
    if model is None and limits is None:
        return None
    if not isinstance(model, LanguageModel):
        raise InputError(f"perplexity= needs a tm.LanguageModel as language_model=, not {model!r}")
    if not isinstance(limits, tuple | list) or len(limits) != 2:
        raise InputError(f"perplexity must be the lowest and the highest, such as (10, 1000), not {limits!r}")
    lowest = check.number("the lowest perplexity", limits[0] or 0, 0)
    is_open = limits[1] in (None, math.inf)
    highest = math.inf if is_open else check.number("the highest perplexity", limits[1], lowest)
    return ByPerplexity(model, lowest, highest)
