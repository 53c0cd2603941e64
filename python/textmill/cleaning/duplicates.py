"""Finding the documents that repeat an earlier one."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textmill import _core, segmenters
from textmill._base import check
from textmill.analyzer import Analyzer
from textmill.corpus import inputs

MAX_PERMUTATIONS = 4096


def find_duplicates(
    texts: inputs.Texts,
    threshold: float | Literal["exact"] = 0.8,
    *,
    analyzer: segmenters.Segmenter | None = None,
    permutations: int = 128,
    seed: int = 1,
) -> NDArray[np.int64]:
    """For each text, the row of the earlier one that it repeats; -1 for those that `clean` would keep.

    >>> find_duplicates(["one two three four five six", "Ala", "One, two, three, four, five, six!"]).tolist()
    [-1, -1, 0]

    Args:
        texts: The documents.
        threshold: The least Jaccard similarity of two texts' word 5-grams. Texts of fewer words, and with
            "exact" all texts, must be identical.
        analyzer: What finds the words; by default `Analyzer()`.
        permutations: MinHash's, with which candidates are found. Each candidate is then verified.
        seed: For those.
    """
    inputs.refuse_file_names(texts)
    if threshold == "exact" and analyzer is None and (permutations, seed) == (128, 1):
        return _core.find_duplicates(texts, _exact_likeness())
    return _core.find_duplicates(texts, likeness("threshold", threshold, analyzer, permutations, seed))


@cache
def _default_analyzer() -> Analyzer:
    return Analyzer()


@cache
def _exact_likeness() -> _core.Likeness:
    """Checking the options takes as long as hashing a hundred paragraphs."""
    return likeness("threshold", "exact", None, 128, 1)


def likeness(
    name: str, threshold: float | str, analyzer: segmenters.Segmenter | None, permutations: int, seed: int
) -> _core.Likeness:
    if isinstance(threshold, bool):
        # True would pass for 1.0.
        threshold = str(threshold)
    if threshold == "exact":
        given = {"analyzer": analyzer is not None, "permutations": permutations != 128, "seed": seed != 1}
        check.unused(f"it is for near-duplicates, which need a number such as 0.8 as {name}", **given)
    return _core.Likeness(
        segmenters.unwrap(_default_analyzer() if analyzer is None else analyzer),
        None if threshold == "exact" else check.number(f"{name}, unless 'exact',", threshold, 0.1, 1),
        check.whole("permutations", permutations, 1, MAX_PERMUTATIONS),
        check.whole("seed", seed, 0),
    )
