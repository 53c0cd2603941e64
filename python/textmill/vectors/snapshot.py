"""A table of vectors that never changes, and what is worked out from it."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import check
from textmill._base.read_only import ReadOnlyDict, ReadOnlyList

Key = str | int | NDArray[np.floating[Any]]
Keys = Key | Iterable[Key | tuple[Key, float]] | None
# A word is a str, or in vectors that were trained on whole numbers, an int.
Word = Any
Neighbours = list[tuple[Word, float]]

# The share of a corpus at which a word's weight halves (Arora, Liang and Ma, 2017).
RARITY = 1e-3


def unit(vectors: NDArray[np.floating[Any]]) -> NDArray[np.float32]:
    """A vector, or each row, at length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=-1, keepdims=True))
    scaled: NDArray[np.float32] = (vectors / np.maximum(lengths, 1e-300)).astype(np.float32)
    return scaled


def _as_integer(word: str) -> Word:
    """A word that was added as a string may be no number."""
    return int(word) if re.fullmatch(r"0|-?[1-9][0-9]{0,19}", word) else word


class Snapshot:
    def __init__(self, core: _core.KeyedVectors) -> None:
        self.core = core
        self.vectors = core.vectors().reshape(-1, core.size)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.core.words().to_list())

    @cached_property
    def keys(self) -> tuple[Word, ...]:
        """The words as users see them."""
        return tuple(map(_as_integer, self.words)) if self.core.has_integer_keys else self.words

    @cached_property
    def index_to_key(self) -> list[Word]:
        return ReadOnlyList(self.keys)

    @cached_property
    def key_to_index(self) -> dict[Word, int]:
        return ReadOnlyDict(zip(self.keys, range(len(self.words)), strict=True))

    @cached_property
    def rarities(self) -> NDArray[np.float32]:
        """Each word's weight in a text's vector. Without counts, Zipf's law gives them from the words' order."""
        known = self.core.counts()
        counts = known if known.any() else 1 / np.arange(1, len(known) + 1)
        weights: NDArray[np.float32] = (RARITY / (RARITY + counts / counts.sum())).astype(np.float32)
        return weights

    def among(self, restrict_vocab: int | None) -> int:
        if restrict_vocab is None:
            return len(self.vectors)
        return min(len(self.vectors), check.whole("restrict_vocab", restrict_vocab, 1))

    def cosines(self, queries: Sequence[NDArray[np.float32]], among: int) -> NDArray[np.float32]:
        """A row for each query, with its cosine to each of the first `among` words."""
        return self.core.cosines(np.concatenate(queries), among).reshape(-1, len(queries)).T

    def nearest(
        self,
        queries: NDArray[np.floating[Any]],
        left_out: Sequence[Collection[Word]],
        topn: int,
        restrict_vocab: int | None,
    ) -> list[Neighbours]:
        topn = check.whole("topn", topn, 0)
        count = topn + max(map(len, left_out), default=0)
        found = self.core.nearest(
            queries.astype(np.float32, copy=False).ravel(), count, self.among(restrict_vocab)
        )
        if self.core.has_integer_keys:
            found = [[(_as_integer(word), cosine) for word, cosine in neighbours] for neighbours in found]
        return [
            [neighbour for neighbour in neighbours if neighbour[0] not in words][:topn]
            for neighbours, words in zip(found, left_out, strict=True)
        ]

    def highest(self, scores: NDArray[np.floating[Any]], left_out: Collection[Word], topn: int) -> Neighbours:
        count = min(len(scores), check.whole("topn", topn, 0) + len(left_out))
        best = _core.highest(scores.astype(np.float32, copy=False), count)
        return [(self.keys[at], score) for at, score in best if self.keys[at] not in left_out][:topn]
