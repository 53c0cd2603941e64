"""Words with their vectors."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _core, _cut
from textmill._model import Contents, Model
from textmill.errors import InputError

Key = str | NDArray[np.floating[Any]]
Keys = Key | Iterable[Key | tuple[Key, float]] | None


class KeyedVectors(Model):
    """Word vectors, with gensim's interface. Get them from a Word2Vec's `wv`.

    A word is looked up as given, then as the analyzer would write it, so `Warszawa` finds `warszawa`.
    """

    _kind = "keyed-vectors"

    def __init__(self, core: _core.KeyedVectors) -> None:
        if not isinstance(core, _core.KeyedVectors):
            raise InputError("get KeyedVectors from Word2Vec(texts).wv or KeyedVectors.load(path)")
        self._core = core

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """A read-only row for each word, the most frequent first."""
        return self._core.vectors().reshape(-1, self.vector_size)

    @property
    def counts(self) -> NDArray[np.uint64]:
        """How often each word occurred in training."""
        return self._core.counts()

    @cached_property
    def index_to_key(self) -> list[str]:
        """Each row's word."""
        return self._core.words()

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        """Each word's row."""
        return {word: index for index, word in enumerate(self.index_to_key)}

    @property
    def vector_size(self) -> int:
        """The length of each vector."""
        return self._core.size

    @property
    def analyzer(self) -> _cut.Cut:
        """What cut the training text."""
        return _cut.wrap(self._core.cut)

    def get_index(self, key: str) -> int:
        """The row of a word. An unknown word is a KeyError."""
        index = self._core.index(key)
        if index is None:
            raise KeyError(f"the word {key!r} is not in the vocabulary")
        return index

    def __getitem__(self, key: str | Iterable[str]) -> NDArray[np.float32]:
        """The vector of a word, or the vectors of several."""
        if isinstance(key, str) or not isinstance(key, Iterable):
            vector: NDArray[np.float32] = self.vectors[self.get_index(key)]
            return vector
        return self.vectors[[self.get_index(word) for word in key]]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self._core.index(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __len__(self) -> int:
        return len(self.vectors)

    def similarity(self, w1: str, w2: str) -> float:
        """The cosine between two words' vectors."""
        return float(_unit(self[w1]) @ _unit(self[w2]))

    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]]:
        """The words nearest by cosine to the positive words less the negative ones, which are left out.

        Args:
            positive: A word or a vector, or a list of these or of `(word, weight)` pairs.
            negative: The same, to be subtracted.
            topn: How many words to return.
            restrict_vocab: Look only among this many of the most frequent words.
        """
        topn = _check.whole("topn", topn, 0)
        among = len(self) if restrict_vocab is None else _check.whole("restrict_vocab", restrict_vocab, 1)
        terms = [*_weighted(positive, 1.0), *_weighted(negative, -1.0)]
        if not terms:
            raise InputError("most_similar needs at least one positive or negative word")
        query = np.sum([weight * self._direction(key) for key, weight in terms], axis=0)
        given = {self.index_to_key[self.get_index(key)] for key, _ in terms if isinstance(key, str)}
        nearest = self._core.nearest(_unit(query).astype(np.float32), topn + len(given), among)
        return [(word, cosine) for word, cosine in nearest if word not in given][:topn]

    def __repr__(self) -> str:
        return f"KeyedVectors(words={len(self)}, vector_size={self.vector_size})"

    def _direction(self, key: Key) -> NDArray[np.floating[Any]]:
        if isinstance(key, str):
            return _unit(self[key])
        if not isinstance(key, np.ndarray) or key.shape != (self.vector_size,) or not np.isfinite(key).all():
            raise InputError(f"expected a word or an array of {self.vector_size} finite numbers")
        return key

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: _core.Container) -> None:
        self._core = container.keyed_vectors()


def _unit(vector: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    return vector / (np.linalg.norm(vector) or 1)


def _weighted(keys: Keys, sign: float) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if (
        isinstance(keys, str)
        or not isinstance(keys, Iterable)
        or (isinstance(keys, np.ndarray) and keys.dtype.kind == "f" and keys.ndim == 1)
    ):
        return [(keys, sign)]
    # As in gensim, a weight that is given stands as it is, in either list.
    return [key if isinstance(key, tuple) else (key, sign) for key in keys]
