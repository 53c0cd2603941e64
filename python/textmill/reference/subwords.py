"""Word vectors with character n-grams (Bojanowski et al., 2017): a word's vector is the mean of several rows.

In the textbook each of those rows takes the word's step, for every pair of words. The fast FastText keeps that mean
in a `Window` while the word is near the centre, trains it there by word2vec's own steps, and passes the change on once.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from textmill.reference.fasttext import fnv, subwords
from textmill.reference.objectives import Table

# An n-gram that comes more often than this in the vocabulary is hot, and takes only some of its words' steps.
MOST_COLD_USES = 100


class Subwords:
    """A row for each word, and one for each bucket into which n-grams are hashed."""

    def __init__(self, words: Sequence[str], size: int, min_n: int, max_n: int, bucket: int) -> None:
        self.words = list(words)
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        self.table = np.zeros((len(words) + bucket, size))
        self.uses = Counter(row for word in words for row in self.ngram_rows(word))

    def ngram_rows(self, word: str) -> list[int]:
        return [
            len(self.words) + fnv(ngram) % self.bucket for ngram in subwords(word, self.min_n, self.max_n)
        ]

    def rows(self, word: str) -> list[int]:
        """A word that was never seen has only its n-grams."""
        own = [self.words.index(word)] if word in self.words else []
        return own + self.ngram_rows(word)

    def vector(self, word: str) -> Table:
        rows = self.rows(word)
        return np.asarray(self.table[rows].sum(axis=0) / max(len(rows), 1))

    def move(self, word: str, change: Table, hot_rows_too: bool = True) -> None:
        """Every row takes the whole change, so that their mean does."""
        for row in set(self.rows(word)):
            if hot_rows_too or self.uses[row] <= MOST_COLD_USES:
                self.table[row] += change


class Window:
    """`table` is the input table for `objectives.skip_gram_step` and `cbow_step`, with a slot for each position."""

    def __init__(self, model: Subwords, slots: int) -> None:
        self.model = model
        self.table = np.zeros((slots, model.table.shape[1]))
        self.as_entered = self.table.copy()

    def enter(self, slot: int, word: str) -> None:
        self.table[slot] = self.as_entered[slot] = self.model.vector(word)

    def leave(self, slot: int, word: str, hot_rows_too: bool) -> None:
        self.model.move(word, self.table[slot] - self.as_entered[slot], hot_rows_too)
