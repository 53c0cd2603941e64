"""Each function checks its options, and returns one filter, or none if they ask for none."""

import math
import re
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from textmill import _check
from textmill.errors import InputError
from textmill.language_model import LanguageModel

Verdict = dict[str, Any]
# Gives the rows that go, in order, each with its reason and the evidence.
Filter = Callable[[list[str]], Iterator[tuple[int, Verdict]]]


def by_length(min_length: int, max_length: int | None) -> list[Filter]:
    shortest = _check.whole("min_length", min_length, 0)
    longest = _check.limit("max_length", max_length, shortest)

    def test(texts: list[str]) -> Iterator[tuple[int, Verdict]]:
        for row, length in enumerate(map(len, texts)):
            if not shortest <= length <= longest:
                yield row, {"reason": "too short" if length < shortest else "too long", "length": length}

    return [test] if shortest or max_length is not None else []


def by_predicate(keep: Callable[[str], object] | None) -> list[Filter]:
    if keep is None:
        return []
    if not callable(keep):
        raise InputError(f"keep must be a function that takes a text, not {keep!r}")

    def test(texts: list[str]) -> Iterator[tuple[int, Verdict]]:
        for row, text in enumerate(texts):
            if not _truth_value(keep(text)):
                yield row, {"reason": "keep"}

    return [test]


def _truth_value(answer: object) -> bool:
    """Python would take `(False, "too short")`, "no" and a score of 0.01 for true."""
    is_flag = isinstance(answer, int | np.bool_ | np.integer) and answer in (0, 1)
    # `text and ...` gives an empty text back.
    is_empty_text = isinstance(answer, str) and not answer
    if is_flag or is_empty_text or isinstance(answer, re.Match | None):
        return bool(answer)
    raise InputError(f"keep must return a truth value, True or False, not {reprlib.repr(answer)}")


def by_label(classifier: Any, drop_labels: Any) -> list[Filter]:
    if classifier is None and drop_labels is None:
        return []
    # Only now, since it loads scikit-learn.
    from textmill.bayes import TextClassifier

    if not isinstance(classifier, TextClassifier):
        raise InputError(f"drop_labels= needs a fitted TextClassifier as classifier=, not {classifier!r}")
    classifier._known()
    given = "spam" if drop_labels is None else drop_labels
    unwanted, classes = list(given) if isinstance(given, list | set | tuple) else [given], classifier.classes_
    if not unwanted or any(label not in classes.tolist() for label in unwanted):
        raise InputError(f"drop_labels must be among the classifier's, {classes.tolist()}, not {given!r}")

    def test(texts: list[str]) -> Iterator[tuple[int, Verdict]]:
        for row, label in enumerate(classifier.predict(texts).tolist()):
            if label in unwanted:
                yield row, {"reason": "label", "label": label}

    return [test]


class ByPerplexity:
    def __init__(self, model: LanguageModel, lowest: float, highest: float) -> None:
        self._model, self._lowest, self._highest = model, lowest, highest
        self._words = self._unknown = 0.0

    def __call__(self, texts: list[str]) -> Iterator[tuple[int, Verdict]]:
        scores, words, unknown = self._model._perplexities(texts)
        self._words += words
        self._unknown += unknown
        is_within = (self._lowest <= scores) & (scores <= self._highest)
        for row in np.flatnonzero(~is_within).tolist():
            # JSON has no infinity.
            score = scores[row] if np.isfinite(scores[row]) else None
            yield row, {"reason": "perplexity", "perplexity": score}

    def warn_if_unknown(self) -> None:
        self._model._warn_if_unknown(self._words, self._unknown)


def by_perplexity(model: Any, limits: Any) -> list[ByPerplexity]:
    if model is None and limits is None:
        return []
    if not isinstance(model, LanguageModel):
        raise InputError(f"perplexity= needs a tm.LanguageModel as language_model=, not {model!r}")
    if not isinstance(limits, tuple | list) or len(limits) != 2:
        raise InputError(f"perplexity must be the lowest and the highest, such as (10, 1000), not {limits!r}")
    lowest = _check.number("the lowest perplexity", limits[0] or 0, 0)
    is_open = limits[1] in (None, math.inf)
    highest = math.inf if is_open else _check.number("the highest perplexity", limits[1], lowest)
    return [ByPerplexity(model, lowest, highest)]
