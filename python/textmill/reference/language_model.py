"""N-gram language models, straight from their formulas."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from textmill.reference.analyzer import Tokenize, words_of
from textmill.reference.ngram import NgramCounts, reading, sentences_of
from textmill.reference.tokenizer import Tokenizer

START = NgramCounts.START
END = NgramCounts.END
UNKNOWN = "<unk>"
Ngram = tuple[Any, ...]


def adjusted_counts(counts: Counter[Ngram], order: int) -> Counter[Ngram]:
    """Kneser-Ney's counts: below the highest order, an n-gram counts the distinct words that came before it.

    "Francisco" is frequent, but only after "San", so it is a poor guess after a context that was never seen.
    """
    continuation_counts = Counter(ngram[1:] for ngram in counts if len(ngram) > 1)
    # No longer n-gram ends with one of these, so they keep their raw counts.
    raw_counts = Counter(
        {ngram: count for ngram, count in counts.items() if len(ngram) == order or ngram[0] is START}
    )
    return raw_counts + continuation_counts


def discounts(counts: Iterable[int]) -> list[float]:
    """What to subtract from counts of 0, 1, 2, and 3 or more (Chen and Goodman, 1998)."""
    # t[k] is the number of n-grams whose count is k.
    t = Counter(counts)
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        found = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
        if all(0 < discount <= k for k, discount in enumerate(found, 1)):
            return [0, *found]
    # There is too little text to estimate them.
    return [0, 0.5, 1, 1.5]


@dataclass
class LanguageModel:
    order: int
    smoothing: str
    k: float
    backoff: float
    analyzer: Tokenize
    sentences: str
    followers: dict[Ngram, Counter[Any]]
    kept: set[Ngram]
    vocabulary: set[Any]
    discounts: dict[int, list[float]]

    @classmethod
    def train(
        cls,
        texts: Iterable[str | Sequence[str]],
        order: int | None = None,
        *,
        smoothing: str = "kneser-ney",
        k: float = 1.0,
        backoff: float = 0.4,
        prune: Sequence[int] = (),
        max_vocab: int | None = None,
        min_count: int = 1,
        analyzer: Tokenize | Tokenizer | None = None,
        sentences: str | None = None,
    ) -> Self:
        order = order or 3
        tokenize, sentences = reading(analyzer, sentences)
        raw = NgramCounts.count(texts, order, analyzer=tokenize, sentences=sentences)
        common = [word for (word,), count in raw.most_common(n=1) if count >= min_count and word != UNKNOWN]
        known = {START, END, *common[:max_vocab]}
        counts: Counter[Ngram] = Counter()
        for ngram, count in raw.counts.items():
            counts[tuple(word if word in known else UNKNOWN for word in ngram)] += count
        # The start of a sentence is only ever a context, and is never predicted.
        del counts[(START,)]

        # `prune` has a threshold for each length of n-gram, and its last one holds for all longer ones.
        thresholds = list(prune) or [0]
        while len(thresholds) < order:
            thresholds.append(thresholds[-1])
        kept = {ngram for ngram, count in counts.items() if count > thresholds[len(ngram) - 1]}
        kept |= {(END,), (UNKNOWN,)}
        if smoothing == "kneser-ney":
            counts = adjusted_counts(counts, order)
        followers: dict[Ngram, Counter[Any]] = defaultdict(Counter)
        for ngram, count in counts.items():
            followers[ngram[:-1]][ngram[-1]] = count
        by_length = {
            n: discounts(count for ngram, count in counts.items() if len(ngram) == n)
            for n in range(1, order + 1)
        }
        vocabulary = {ngram[0] for ngram in kept if len(ngram) == 1}
        return cls(order, smoothing, k, backoff, tokenize, sentences, followers, kept, vocabulary, by_length)

    def prob(self, word: Any, context: Sequence[Any] = ()) -> float:
        words = [each if each in self.vocabulary or each is START else UNKNOWN for each in (*context, word)]
        ngram = words[-self.order :]
        formulas = {
            "kneser-ney": self._kneser_ney,
            "mle": self._mle,
            "add-k": self._add_k,
            "stupid-backoff": self._stupid_backoff,
        }
        return formulas[self.smoothing](tuple(ngram[:-1]), ngram[-1])

    def _mle(self, context: Ngram, word: Any) -> float:
        """Maximum likelihood: `count(context, word) / count(context)`, for the longest context that was seen."""
        followers = self.followers[context]
        return followers[word] / followers.total() if followers else self._mle(context[1:], word)

    def _add_k(self, context: Ngram, word: Any) -> float:
        followers = self.followers[context]
        return (followers[word] + self.k) / (followers.total() + self.k * len(self.vocabulary))

    def _stupid_backoff(self, context: Ngram, word: Any) -> float:
        """These are scores, which do not sum to 1 (Brants et al., 2007)."""
        if (*context, word) in self.kept or not context:
            return self._mle(context, word)
        return self.backoff * self._stupid_backoff(context[1:], word)

    def _kneser_ney(self, context: Ngram, word: Any) -> float:
        """Each count is discounted, and the mass that this frees is spread by the next lower order's model."""
        lower = self._kneser_ney(context[1:], word) if context else 1 / len(self.vocabulary)
        followers = self.followers[context]
        discount = self.discounts[len(context) + 1]
        if not followers:
            return lower
        discounted = {
            each: count - discount[min(count, 3)]
            for each, count in followers.items()
            if (*context, each) in self.kept
        }
        freed = followers.total() - sum(discounted.values())
        return (discounted.get(word, 0) + freed * lower) / followers.total()

    def score(self, text: str | Sequence[str], bos: bool = True, eos: bool = True) -> float:
        """The text's log10 probability. `bos` and `eos` add each sentence's start and end."""
        total = 0.0
        for sentence in sentences_of(text, self.sentences) or [""]:
            context: list[Any] = [START] if bos else []
            words: list[Any] = list(words_of(sentence, self.analyzer))
            if eos:
                words.append(END)
            for word in words:
                probability = self.prob(word, context)
                context.append(word)
                total += math.log10(probability) if probability else -math.inf
        return total
