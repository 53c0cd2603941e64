"""A table of vectors that never changes, and what is worked out from it."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from textmill import _core
from textmill._base import check
from textmill._base.read_only import ReadOnlyDict, ReadOnlyList
from textmill.errors import InputError

Key = str | int | NDArray[np.floating[Any]]
Keys = Key | Iterable[Key | tuple[Key, float]] | None
Neighbours = list[tuple[str, float]]


def unit(vectors: NDArray[np.floating[Any]]) -> NDArray[np.float32]:
    """A vector, or each row, at length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=-1, keepdims=True))
    scaled: NDArray[np.float32] = (vectors / np.maximum(lengths, 1e-300)).astype(np.float32)
    return scaled


class Snapshot:
    def __init__(self, core: _core.KeyedVectors) -> None:
        self.core = core
        self.vectors = core.vectors().reshape(-1, core.size)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.core.words().to_list())

    @cached_property
    def index_to_key(self) -> list[str]:
        return ReadOnlyList(self.words)

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        return ReadOnlyDict(zip(self.words, range(len(self.words)), strict=True))

    def checked(self, vectors: ArrayLike, one: bool = False) -> NDArray[np.float32]:
        try:
            array = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            array = np.empty(0, np.float32)
        if array.shape[0 if one else -1 :] != (self.core.size,) or not np.isfinite(array).all():
            raise InputError(f"a vector must be {self.core.size} finite numbers")
        return array

    def among(self, restrict_vocab: int | None) -> int:
        if restrict_vocab is None:
            return len(self.vectors)
        return min(len(self.vectors), check.whole("restrict_vocab", restrict_vocab, 1))

    def cosines(self, query: NDArray[np.float32], among: int | None = None) -> NDArray[np.float32]:
        """For a query of length 1."""
        return self.vectors[:among] @ query * self.core.inverse_lengths()[:among]

    def nearest(
        self,
        queries: NDArray[np.floating[Any]],
        left_out: Sequence[Collection[str]],
        topn: int,
        restrict_vocab: int | None,
    ) -> list[Neighbours]:
        topn = check.whole("topn", topn, 0)
        count = topn + max(map(len, left_out), default=0)
        found = self.core.nearest(unit(queries).ravel(), count, self.among(restrict_vocab))
        return [
            [neighbour for neighbour in neighbours if neighbour[0] not in words][:topn]
            for neighbours, words in zip(found, left_out, strict=True)
        ]

    def highest(self, scores: NDArray[np.floating[Any]], left_out: Collection[str], topn: int) -> Neighbours:
        count = min(len(scores), check.whole("topn", topn, 0) + len(left_out))
        best = np.flatnonzero(scores >= np.partition(scores, -count)[-count]) if count else np.empty(0, int)
        best = best[np.argsort(-scores[best], kind="stable")[:count]]
        return [(self.words[at], float(scores[at])) for at in best if self.words[at] not in left_out][:topn]
