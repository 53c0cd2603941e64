"""N-gram language models, straight from their formulas."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from textmill.reference.analyzer import Analyzer, Cut, words_of
from textmill.reference.ngram import NgramCounts, sentences
from textmill.reference.tokenizer import Tokenizer, as_analyzer

START, END, UNKNOWN = NgramCounts.START, NgramCounts.END, "<unk>"
Ngram = tuple[Any, ...]


def adjusted(counts: Counter[Ngram], order: int) -> Counter[Ngram]:
    """Kneser-Ney backs off when a context is new, so a shorter n-gram counts the contexts that it has followed."""
    own = Counter(
        {ngram: count for ngram, count in counts.items() if len(ngram) == order or ngram[0] is START}
    )
    return own + Counter(ngram[1:] for ngram in counts if len(ngram) > 1)


def discounts(counts: Iterable[int]) -> list[float]:
    """What to take from counts of 0, 1, 2, and 3 or more (Chen and Goodman, 1998)."""
    t = Counter(counts)
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        found = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
        if all(0 < discount <= k for k, discount in enumerate(found, 1)):
            return [0, *found]
    return [0, 0.5, 1, 1.5]


@dataclass
class LanguageModel:
    order: int
    smoothing: str
    k: float
    backoff: float
    analyzer: Cut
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
        analyzer: Cut | Tokenizer | None = None,
    ) -> Self:
        order, cut = order or 3, as_analyzer(analyzer or Analyzer(lowercase=False, punctuation=True))
        raw = NgramCounts.count(texts, order, analyzer=cut)
        common = [word for (word,), count in raw.most_common(n=1) if count >= min_count and word != UNKNOWN]
        known = {START, END, *common[:max_vocab]}
        counts: Counter[Ngram] = Counter()
        for ngram, count in raw.counts.items():
            counts[tuple(word if word in known else UNKNOWN for word in ngram)] += count
        # No word is followed by a start.
        del counts[(START,)]

        thresholds = [*prune, *[prune[-1] if prune else 0] * order]
        kept = {ngram for ngram, count in counts.items() if count > thresholds[len(ngram) - 1]} | {
            (END,),
            (UNKNOWN,),
        }
        if smoothing == "kneser-ney":
            counts = adjusted(counts, order)
        followers: dict[Ngram, Counter[Any]] = defaultdict(Counter)
        for ngram, count in counts.items():
            followers[ngram[:-1]][ngram[-1]] = count
        by_length = {
            n: discounts(count for ngram, count in counts.items() if len(ngram) == n)
            for n in range(1, order + 1)
        }
        vocabulary = {ngram[0] for ngram in kept if len(ngram) == 1}
        return cls(order, smoothing, k, backoff, cut, followers, kept, vocabulary, by_length)

    def prob(self, word: Any, context: Sequence[Any] = ()) -> float:
        ngram = [each if each in self.vocabulary or each is START else UNKNOWN for each in (*context, word)][
            -self.order :
        ]
        formulas = {
            "kneser-ney": self._kneser_ney,
            "mle": self._mle,
            "add-k": self._add_k,
            "stupid-backoff": self._stupid,
        }
        return formulas[self.smoothing](tuple(ngram[:-1]), ngram[-1])

    def _mle(self, context: Ngram, word: Any) -> float:
        """The word's share after the longest context that was seen."""
        followers = self.followers[context]
        return followers[word] / followers.total() if followers else self._mle(context[1:], word)

    def _add_k(self, context: Ngram, word: Any) -> float:
        followers = self.followers[context]
        return (followers[word] + self.k) / (followers.total() + self.k * len(self.vocabulary))

    def _stupid(self, context: Ngram, word: Any) -> float:
        """These are scores, which do not sum to 1 (Brants et al., 2007)."""
        if (*context, word) in self.kept or not context:
            return self._mle(context, word)
        return self.backoff * self._stupid(context[1:], word)

    def _kneser_ney(self, context: Ngram, word: Any) -> float:
        """Each count is discounted, and what that frees is shared out as the shorter context would."""
        lower = self._kneser_ney(context[1:], word) if context else 1 / len(self.vocabulary)
        followers, discount = self.followers[context], self.discounts[len(context) + 1]
        if not followers:
            return lower
        left = {
            each: count - discount[min(count, 3)]
            for each, count in followers.items()
            if (*context, each) in self.kept
        }
        return (left.get(word, 0) + (followers.total() - sum(left.values())) * lower) / followers.total()

    def score(self, text: str | Sequence[str], bos: bool = True, eos: bool = True) -> float:
        total = 0.0
        for sentence in sentences(text) or [""]:
            words = [*[START] * bos, *words_of(sentence, self.analyzer), *[END] * eos]
            for at in range(bos, len(words)):
                chance = self.prob(words[at], words[:at])
                total += math.log10(chance) if chance else -math.inf
        return total
