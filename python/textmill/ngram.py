"""N-grams and their counts."""

import enum
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Self, TypeVar

import numpy as np

from textmill import _check, _core, _cut, _texts
from textmill._model import Contents, Model
from textmill.analyzer import Analyzer
from textmill.errors import InputError

T = TypeVar("T")


def ngrams(tokens: Iterable[T], n: int) -> list[tuple[T, ...]]:
    """Every run of `n` tokens, in order.

    >>> ngrams(["ala", "ma", "kota"], 2)
    [('ala', 'ma'), ('ma', 'kota')]
    """
    _check.whole("n", n, 1)
    items = tuple(tokens)
    return [items[start : start + n] for start in range(len(items) - n + 1)]


class Boundary(enum.Enum):
    """An end of a sentence. It is no string, so no word can be mistaken for it."""

    START = _core.NgramCounts.START
    END = _core.NgramCounts.END


class NgramCounts(Model):
    """How often each n-gram occurs, for every length up to an order. Get them from `NgramCounts.count`.

    >>> counts = NgramCounts.count(["ala ma kota", "ala ma psa"], order=2)
    >>> counts["ala", "ma"], counts[NgramCounts.START, "ala"], counts["kot"]
    (2, 2, 0)
    """

    START: ClassVar = Boundary.START
    END: ClassVar = Boundary.END

    _kind = "ngram-counts"
    # Or Python would iterate by calling __getitem__ with 0, 1, 2 ...
    __iter__ = None

    def __init__(self, core: _core.NgramCounts) -> None:
        if not isinstance(core, _core.NgramCounts):
            raise InputError("make NgramCounts with NgramCounts.count(texts) or NgramCounts.load(path)")
        self._core = core

    @classmethod
    def count(cls, texts: _texts.TextsOrTokens, order: int = 3, *, analyzer: _cut.Cut | None = None) -> Self:
        """Count the n-grams of `texts`. Each line is a sentence, and no n-gram spans two.

        Args:
            texts: Strings, or token lists, which count as they are.
            order: The length of the longest n-grams.
            analyzer: By default `Analyzer(lowercase=False, punctuation=True)`. Give `Analyzer.characters()` for
                characters, or a Tokenizer for its tokens.
        """
        cut = _cut.unwrap(Analyzer(lowercase=False, punctuation=True) if analyzer is None else analyzer)
        order = _check.whole("order", order, 1, _core.NgramCounts.MAX_ORDER)
        return cls(_core.NgramCounts.count(_texts.source(texts), cut, order))

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return self._core.order

    @property
    def analyzer(self) -> _cut.Cut:
        """What cut the text."""
        return _cut.wrap(self._core.cut)

    def __getitem__(self, ngram: str | Boundary | Sequence[str | Boundary]) -> int:
        """The count of a word or of a tuple of words; 0 if it never occurs."""
        words = ngram if isinstance(ngram, Sequence) and not isinstance(ngram, str) else [ngram]
        _check.whole("the number of words, for these counts,", len(words), 1, self.order)
        symbols = [word.value if isinstance(word, Boundary) else self._core.symbol(word) for word in words]
        return self._core.get([symbol or 0 for symbol in symbols])

    def __contains__(self, ngram: str | Boundary | Sequence[str | Boundary]) -> bool:
        return self[ngram] > 0

    def most_common(self, k: int | None = None, n: int | None = None) -> list[tuple[tuple[str, ...], int]]:
        """The `k` most frequent n-grams of length `n`, with their counts; by default all of the longest.

        Ties go in code point order. N-grams with a sentence boundary are left out, here and in `total` and
        `distinct`.
        """
        return self._core.most_common(
            _check.LARGEST if k is None else _check.whole("k", k, 0), self._length(n)
        )

    def total(self, n: int | None = None) -> int:
        """The number of occurrences of n-grams of length `n`; for 1, the number of words in the corpus."""
        return self._core.sizes(self._length(n))[1]

    def distinct(self, n: int | None = None) -> int:
        """The number of different n-grams of length `n`."""
        return self._core.sizes(self._length(n))[0]

    def phrases(
        self,
        min_count: int = 5,
        threshold: float | None = None,
        scoring: Literal["default", "npmi"] = "default",
    ) -> Analyzer:
        """The analyzer of these counts, with a stage that joins the pairs of words that belong together.

        The scores are those of gensim's `Phrases`. Punctuation is never joined.

        Args:
            min_count: Rarer pairs are not joined.
            threshold: A pair's score must be above this; by default 10, or for "npmi" 0.5.
            scoring: "default" is `(pair - min_count) / first / second`, times the number of distinct words and
                pairs (Mikolov et al., 2013). "npmi" is normalized pointwise mutual information, from -1 to 1.
        """
        analyzer = self.analyzer
        if not isinstance(analyzer, Analyzer) or self.order < 2:
            raise InputError("phrases need counts of order 2 or more that were cut by an Analyzer")
        ids, together = self._core.at_least(_check.whole("min_count", min_count, 1), 2)
        pairs, alone = ids.reshape(-1, 2), self._core.at_least(0, 1)[1].astype(float)
        chance, total = alone[pairs].prod(axis=1), alone.sum()
        if _check.choice("scoring", scoring, "default", "npmi") == "npmi":
            scores = np.log(together * total / chance) / np.log(total / together)
            lowest = _check.number("threshold, for npmi,", 0.5 if threshold is None else threshold, -1, 1)
        else:
            scores = (together.astype(float) - min_count) / chance * (len(alone) + self.distinct(2))
            lowest = _check.number("threshold", 10 if threshold is None else threshold, 0)
        words = self._core.words().select(pairs[scores > lowest].ravel()).to_list()
        found = zip(words[::2], words[1::2], strict=True)
        return analyzer.with_phrases(
            pair for pair in found if all(any(map(str.isalnum, word)) for word in pair)
        )

    def __repr__(self) -> str:
        return f"NgramCounts(order={self.order}, sentences={self[self.START]}, words={self.total(1)})"

    def _length(self, n: int | None) -> int:
        return self.order if n is None else _check.whole("n", n, 1, self.order)

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: _core.Container) -> None:
        self._core = container.ngram_counts()
