"""Word counts that can be merged: between calls of `partial_fit`, and between a cluster's workers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmill import _core


class Counted(NamedTuple):
    words: _core.Words
    """In code point order."""
    columns: tuple[NDArray[np.uint64], ...]
    """Each has a count for every word."""

    def merged(self, other: "Counted") -> "Counted":
        words, new_ids = self.words.merged(other.words)
        sums: Any = np.zeros((len(self.columns), len(words)), np.uint64)
        for part, ids in zip((self, other), new_ids, strict=True):
            for total, column in zip(sums, part.columns, strict=True):
                total[ids] += column
        return Counted(words, tuple(sums))
