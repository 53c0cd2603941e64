"""Word vectors, compared by the cosine of the angle between them."""

import numpy as np

from textmill.reference.objectives import Table


class KeyedVectors:
    def __init__(self, words: list[str], vectors: Table) -> None:
        self.index_to_key = words
        self.vectors = vectors

    def __getitem__(self, key: str) -> Table:
        vector: Table = self.vectors[self.index_to_key.index(key)]
        return vector

    def similarity(self, w1: str, w2: str) -> float:
        return float(unit(self[w1]) @ unit(self[w2]))

    def most_similar(
        self,
        positive: str | list[str] | None = None,
        negative: str | list[str] | None = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]]:
        """The words nearest to the positive ones minus the negative ones, as in king + woman - man."""
        positive = as_list(positive)
        negative = as_list(negative)
        added = [unit(self[word]) for word in positive]
        subtracted = [-unit(self[word]) for word in negative]
        query = unit(np.sum(added + subtracted, axis=0))
        candidates = [word for word in self.index_to_key[:restrict_vocab] if word not in positive + negative]
        cosines = [(word, float(unit(self[word]) @ query)) for word in candidates]
        return sorted(cosines, key=lambda entry: -entry[1])[:topn]


def as_list(words: str | list[str] | None) -> list[str]:
    if isinstance(words, str):
        return [words]
    return words or []


def unit(vector: Table) -> Table:
    """The vector scaled to length 1. A zero vector stays as it is."""
    return vector / (np.linalg.norm(vector) or 1)
