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
    """The share of all their items that both sets have."""
    return len(first & second) / len(first | second) if first or second else 0.0


def find_duplicates(
    texts: Iterable[str],
    threshold: float | Literal["exact"] = 0.8,
    *,
    analyzer: Callable[[str], list[str]] | None = None,
    permutations: int = 128,
    seed: int = 1,
) -> NDArray[np.int64]:
    """`permutations` and `seed` are for MinHash, which only spares the fast version most of the comparisons."""
    cut = analyzer or Analyzer()
    kept: list[tuple[int, str, set[tuple[str, ...]]]] = []
    originals = []
    for row, text in enumerate(texts):
        own = shingles(cut(text))
        for earlier, other_text, other in kept:
            if text == other_text or (threshold != "exact" and jaccard(own, other) >= threshold):
                originals.append(earlier)
                break
        else:
            kept.append((row, text, own))
            originals.append(-1)
    return np.array(originals, np.int64)
