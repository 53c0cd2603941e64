"""Keeps what a callback or another thread puts into `model.wv` while training makes the next one."""

import numpy as np
from numpy.typing import NDArray

from textmill.vectors import KeyedVectors


class Edits:
    def __init__(self, wv: KeyedVectors) -> None:
        self._seen = wv.snapshot
        self._vectors: dict[str, NDArray[np.float32]] = {}
        self.unedited = KeyedVectors.from_core(self._seen.core)
        """What training starts from, which nobody else can reach."""

    def carry_over(self, old: KeyedVectors, new: KeyedVectors) -> None:
        """Adds all edits so far, of `old` and of those before it, to `new`."""
        before, now = self._seen, old.snapshot
        if now is not before:
            kept = len(before.vectors)
            replaced = np.flatnonzero((now.vectors[:kept] != before.vectors).any(axis=1))
            for row in [*replaced, *range(kept, len(now.vectors))]:
                self._vectors[now.words[row]] = now.vectors[row].copy()
        if self._vectors:
            new.add_vectors(list(self._vectors), list(self._vectors.values()), replace=True)
        self._seen = new.snapshot
