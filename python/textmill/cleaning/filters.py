"""Each function checks its options, and returns one filter, or none if they ask for none."""

import math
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
    return [lambda texts: ((row, {"reason": "keep"}) for row, text in enumerate(texts) if not keep(text))]


def by_label(classifier: Any, drop_labels: Any) -> list[Filter]:
    if classifier is None and drop_labels is None:
        return []
    # Only now, since it loads scikit-learn.
    from textmill.bayes import TextClassifier

    if not isinstance(classifier, TextClassifier):
        raise InputError(
            f"dropping by label needs a fitted TextClassifier as classifier=, not {classifier!r}"
        )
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


def by_perplexity(model: Any, limits: Any) -> list[Filter]:
    if model is None and limits is None:
        return []
    if not isinstance(model, LanguageModel):
        raise InputError(f"perplexity= needs a tm.LanguageModel as language_model=, not {model!r}")
    if not isinstance(limits, tuple | list) or len(limits) != 2:
        raise InputError(f"perplexity must be the lowest and the highest, such as (10, 1000), not {limits!r}")
    lowest = _check.number("the lowest perplexity", limits[0] or 0, 0)
    is_open = limits[1] in (None, math.inf)
    highest = math.inf if is_open else _check.number("the highest perplexity", limits[1], lowest)

    def test(texts: list[str]) -> Iterator[tuple[int, Verdict]]:
        scores = model.perplexities(texts)
        for row in np.flatnonzero(~((lowest <= scores) & (scores <= highest))).tolist():
            # JSON has no infinity.
            yield (
                row,
                {"reason": "perplexity", "perplexity": scores[row] if np.isfinite(scores[row]) else None},
            )

    return [test]
