"""Finding the documents that repeat an earlier one."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _core, _cut, _texts
from textmill.analyzer import Analyzer

MAX_PERMUTATIONS = 4096


def find_duplicates(
    texts: _texts.Texts,
    threshold: float | Literal["exact"] = 0.8,
    *,
    analyzer: _cut.Cut | None = None,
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
    _texts.refuse_file_names(texts)
    return deduplicator("threshold", threshold, analyzer, permutations, seed).add(_texts.source(texts))[0]


def deduplicator(
    name: str, threshold: float | str, analyzer: _cut.Cut | None, permutations: int, seed: int
) -> _core.Deduplicator:
    if isinstance(threshold, bool):
        # True would pass for 1.0.
        threshold = str(threshold)
    if threshold == "exact":
        given = {"analyzer": analyzer is not None, "permutations": permutations != 128, "seed": seed != 1}
        _check.unused(f"it is for near-duplicates, which need a number such as 0.8 as {name}", **given)
    return _core.Deduplicator(
        _cut.unwrap(Analyzer() if analyzer is None else analyzer),
        None if threshold == "exact" else _check.number(f"{name}, unless 'exact',", threshold, 0.1, 1),
        _check.whole("permutations", permutations, 1, MAX_PERMUTATIONS),
        _check.whole("seed", seed, 0),
    )
