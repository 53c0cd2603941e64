"""Near-duplicates by their definition: every text is compared with every kept one before it."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textmill.reference.analyzer import Analyzer


def shingles(words: list[str]) -> set[tuple[str, ...]]:
    """Every run of five words."""
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def jaccard(first: set[tuple[str, ...]], second: set[tuple[str, ...]]) -> float:
    """The size of the intersection over the size of the union."""
    return len(first & second) / len(first | second) if first or second else 0.0


def find_duplicates(
    texts: Iterable[str],
    threshold: float | Literal["exact"] = 0.8,
    *,
    analyzer: Callable[[str], list[str]] | None = None,
) -> NDArray[np.int64]:
    """For each text, the row of the earlier text that it duplicates, or -1.

    The fast version uses MinHash to skip most of these comparisons.
    """
    tokenize = analyzer or Analyzer()
    kept: list[tuple[int, str, set[tuple[str, ...]]]] = []
    originals = []
    for row, text in enumerate(texts):
        own_shingles = shingles(tokenize(text))
        for earlier, other_text, other_shingles in kept:
            if text == other_text or (
                threshold != "exact" and jaccard(own_shingles, other_shingles) >= threshold
            ):
                originals.append(earlier)
                break
        else:
            kept.append((row, text, own_shingles))
            originals.append(-1)
    return np.array(originals, np.int64)
