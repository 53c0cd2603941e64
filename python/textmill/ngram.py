"""N-grams and their counts."""

import enum
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from textmill import _core, segmenters
from textmill._base import check, default_analyzers
from textmill._base.model import Contents, Model
from textmill._base.read_only import FixedOptions
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.corpus.shards import shards_of
from textmill.errors import InputError

T = TypeVar("T")
Counts = NDArray[np.float64]
Sentences = Literal["lines", "split"]


ngrams = _core.ngrams


class Boundary(enum.StrEnum):
    """An end of a sentence. In a text, `<s>` and `</s>` are ordinary words; `is` tells the two apart."""

    START = "<s>"
    END = "</s>"

    def __repr__(self) -> str:
        return self.value


class NgramCounts(Model, FixedOptions, _core.NgramCountsMixin):
    """How often each n-gram occurs, for every length up to an order. Get them from `NgramCounts.count`.

    `counts[key]` is the count of a word or of a tuple of words, and 0 if it never occurs. A key that the analyzer
    splits into several words, such as `don't`, is that n-gram.

    >>> counts = NgramCounts.count(["ala ma kota", "ala ma psa"], order=2)
    >>> counts["ala", "ma"], counts[NgramCounts.START, "ala"], counts["kot"]
    (2, 2, 0)
    """

    START: ClassVar = Boundary.START
    END: ClassVar = Boundary.END

    _kind = "ngram-counts"
    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2 ...
    __iter__ = None

    def __init__(self, core: _core.NgramCounts) -> None:
        if not isinstance(core, _core.NgramCounts):
            raise InputError("make NgramCounts with NgramCounts.count(texts) or NgramCounts.load(path)")
        self._core = core

    @classmethod
    def count(
        cls,
        texts: inputs.TextsOrTokens,
        order: int = 3,
        *,
        analyzer: segmenters.Segmenter | None = None,
        sentences: Sentences | None = None,
    ) -> Self:
        """Count the n-grams of `texts`. No n-gram spans two sentences.

        Args:
            texts: Strings, or token lists, which count as they are.
            order: The length of the longest n-grams.
            analyzer: By default `Analyzer(lowercase=False, punctuation=True, fold_apostrophes=True)`. Give
                `Analyzer.characters()` for characters, or a Tokenizer for its tokens.
            sentences: "split" finds them as `tm.sentences` does, and is the default where an Analyzer of strings
                keeps punctuation. Otherwise it is "lines": each line is one, as is each token list.
        """
        return cls(counted(texts, order, analyzer, sentences, lambda counts: counts).core)

    @property
    def core(self) -> _core.NgramCounts:
        """The compiled counts, for textmill's own models."""
        return self._core

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return self._core.order

    @property
    def analyzer(self) -> segmenters.Segmenter:
        """The Analyzer or Tokenizer that split the text."""
        return segmenters.wrap(self._core.segmenter)

    @property
    def sentences(self) -> Sentences:
        """What was taken for a sentence: "lines" or "split"."""
        return self._core.sentences

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The vocabulary, in code point order."""
        return tuple(self._core.words().to_list())

    def successors(self, context: str | Sequence[str], k: int | None = None) -> list[tuple[str, int]]:
        """The `k` words that most often follow a word or a tuple of words, with their counts. `END` may be one."""
        found = self._core.successors(context, check.limit("k", k))
        return [(self.END if word is None else word, count) for word, count in found]

    def merge(self, other: "NgramCounts") -> Self:
        """The counts of both corpora together, as `+` gives too."""
        if not isinstance(other, NgramCounts) or not segmenters.are_same(self.analyzer, other.analyzer):
            raise InputError("only NgramCounts that have the same analyzer can be merged")
        return type(self)(self._core.merged(other.core))

    __add__ = merge

    def to_arrays(
        self, n: int | None = None, min_count: int = 1
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
        """A row for each n-gram of length `n`, which indexes `words`, in order; and their counts."""
        ids, counts = self._core.at_least(check.whole("min_count", min_count, 1), self._length(n))
        return ids.reshape(-1, self._length(n)), counts

    def to_table(self, n: int | None = None, min_count: int = 1) -> dict[str, NDArray[Any]]:
        """The same as the columns word1, word2 ... and count, which a pandas or Polars DataFrame takes."""
        (ids, counts), words = self.to_arrays(n, min_count), np.array(self.words, dtype=object)
        return {f"word{place}": words[column] for place, column in enumerate(ids.T, 1)} | {"count": counts}

    def collocations(
        self, k: int | None = 10, measure: Literal["likelihood", "pmi"] = "likelihood", min_count: int = 5
    ) -> list[tuple[tuple[str, str], float]]:
        """The `k` pairs of words that stand together most above chance, with their scores. Punctuation is left out.

        Args:
            k: None for all.
            measure: "likelihood" is Dunning's log-likelihood ratio, negative for a pair that is rarer than
                chance. "pmi" is pointwise mutual information in bits, which favours rare pairs.
            min_count: Rarer pairs are left out.
        """
        pairs, together, first, second = self._pairs(min_count)
        total = float(self.total(1))
        scores = np.log2(together * total / (first * second))
        if check.choice("measure", measure, "likelihood", "pmi") == "likelihood":
            cells = np.array(
                [together, first - together, second - together, total - first - second + together]
            )
            margins = [
                first * second,
                first * (total - second),
                (total - first) * second,
                (total - first) * (total - second),
            ]
            ratios = np.divide(
                cells * total, margins, out=np.ones_like(cells), where=(cells > 0) & (np.array(margins) > 0)
            )
            scores = np.sign(scores) * 2 * (cells * np.log(ratios)).sum(axis=0)
        best = np.argsort(-scores, kind="stable")[: check.limit("k", k)]
        return list(zip(self._spelled(pairs[best]), scores[best].tolist(), strict=True))

    def most_common(self, k: int | None = None, n: int | None = None) -> list[tuple[tuple[str, ...], int]]:
        """The `k` most frequent n-grams of length `n`, with their counts; by default all of the longest.

        Ties go in code point order. N-grams with a sentence boundary are left out, here and in `total` and
        `distinct`.
        """
        return self._core.most_common(check.limit("k", k), self._length(n))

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
        if not isinstance(analyzer, Analyzer):
            raise InputError("phrases need counts that were made with an Analyzer")
        pairs, together, first, second = self._pairs(min_count)
        probability, total = first * second, float(self.total(1))
        if check.choice("scoring", scoring, "default", "npmi") == "npmi":
            scores = np.log(together * total / probability) / np.log(total / together)
            lowest = check.number("threshold, for npmi,", 0.5 if threshold is None else threshold, -1, 1)
        else:
            scores = (together - min_count) / probability * (self.distinct(1) + self.distinct(2))
            lowest = check.number("threshold", 10 if threshold is None else threshold, 0)
        return analyzer.with_phrases(self._spelled(pairs[scores > lowest]))

    def __repr__(self) -> str:
        return f"NgramCounts(order={self.order}, sentences={self[self.START]}, words={self.total(1)})"

    def _pairs(self, min_count: int) -> tuple[NDArray[np.uint32], Counts, Counts, Counts]:
        """The bigrams without punctuation, their counts, and those of their first and of their second words."""
        if self.order < 2:
            raise InputError("pairs of words need counts of order 2 or more")
        (pairs, together), alone = self.to_arrays(2, min_count), self.to_arrays(1)[1].astype(float)
        is_word = np.array([any(map(str.isalnum, word)) for word in self.words])[pairs].all(axis=1)
        return (
            pairs[is_word],
            together[is_word].astype(float),
            alone[pairs[is_word, 0]],
            alone[pairs[is_word, 1]],
        )

    def _spelled(self, pairs: NDArray[np.uint32]) -> list[tuple[str, str]]:
        return [(self.words[first], self.words[second]) for first, second in pairs.tolist()]

    def _length(self, n: int | None) -> int:
        return self.order if n is None else check.whole("n", n, 1, self.order)

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: _core.Container) -> None:
        self._core = container.ngram_counts()


def counted(
    texts: inputs.TextsOrTokens,
    order: int,
    analyzer: segmenters.Segmenter | None,
    sentences: Sentences | None,
    finish: Callable[[NgramCounts], T],
) -> T:
    """What `finish` makes of the texts' counts. On a cluster, it runs where they are."""
    if analyzer is None:
        of_strings, of_tokens = _default_analyzers()
    else:
        of_strings = of_tokens = segmenters.wrap(segmenters.unwrap(analyzer))
    is_prose = isinstance(of_strings, Analyzer) and of_strings.options["punctuation"]
    chosen = check.choice("sentences", sentences, None, "lines", "split")
    readings = (of_strings, chosen or ("split" if is_prose else "lines")), (of_tokens, chosen or "lines")
    inputs.refuse_file_names(texts)
    count = partial(_count, readings, check.whole("order", order, 1, _core.NgramCounts.MAX_ORDER))
    if shards := shards_of(texts):
        result: T = shards.reduce(count, _merge, partial(_finish, finish))
        return result
    return _finish(finish, count(texts))


@cache
def _default_analyzers() -> tuple[segmenters.Segmenter, segmenters.Segmenter]:
    return Analyzer(**default_analyzers.FOR_NGRAMS), Analyzer(**default_analyzers.FOR_NGRAMS_OF_TOKENS)


def _count(
    readings: Sequence[tuple[segmenters.Segmenter, str]], order: int, texts: inputs.TextsOrTokens
) -> NgramCounts | None:
    """The readings are for strings and for token lists."""
    for_strings, for_token_lists = ((segmenter.core, sentences) for segmenter, sentences in readings)
    core = _core.NgramCounts.count(texts, for_strings, for_token_lists, order)
    return None if core is None else NgramCounts(core)


def _merge(first: NgramCounts | None, second: NgramCounts | None) -> NgramCounts | None:
    return first + second if first and second else first or second


def _finish(finish: Callable[[NgramCounts], T], counts: NgramCounts | None) -> T:
    if counts is None:
        raise InputError("the corpus is empty: it has no words to count")
    return finish(counts)
