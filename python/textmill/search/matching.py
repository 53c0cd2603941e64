"""Matching strings that may be misspelt."""

from functools import cache

from textmill import _core, segmenters
from textmill._base import check
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.search.hits import Hit


def match(
    names: inputs.Texts,
    others: inputs.Texts | None = None,
    k: int = 1,
    *,
    min_score: float = 0.0,
    analyzer: segmenters.Segmenter | None = None,
) -> list[list[Hit]]:
    """For each name, its `k` nearest among the others, by the cosine of their TF-IDF vectors.

    A hit's id is the other's position. The result is exact, and ties go to the earlier one. The vectors are
    `TfidfVectorizer(analyzer=analyzer)`'s, fitted on both lists together.

    >>> [hits[0].id for hits in match(["Jon Smyth", "ACME inc"], ["Acme Inc.", "John Smith"])]
    [1, 0]

    Args:
        names: Any strings.
        others: By default the names themselves, where none is its own hit.
        k: At most this many for each. A name that shares no term with any other has none.
        min_score: The least cosine, from 0 to 1. A higher one also makes matching quicker.
        analyzer: By default `Analyzer.char_ngrams(2, 3)`.
    """
    if isinstance(names, set | frozenset) or isinstance(others, set | frozenset):
        raise InputError("hits are given by position, and a set has no order; pass a list")
    sources = [inputs.source(texts) for texts in ([names] if others is None else [names, others])]
    segmenter = segmenters.unwrap(_default_analyzer() if analyzer is None else analyzer)
    least = check.number("min_score", min_score, 0, 1)
    return _core.nearest_texts(sources, segmenter, check.whole("k", k, 0), least, Hit)


@cache
def _default_analyzer() -> Analyzer:
    return Analyzer.char_ngrams(2, 3)
