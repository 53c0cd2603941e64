"""N-gram counts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeVar

from textmill.reference import prose
from textmill.reference.analyzer import Analyzer, Tokenize, words_of
from textmill.reference.tokenizer import Tokenizer, as_analyzer

T = TypeVar("T")


def ngrams(tokens: Iterable[T], n: int) -> list[tuple[T, ...]]:
    items = tuple(tokens)
    return [items[start : start + n] for start in range(len(items) - n + 1)]


def reading(analyzer: Tokenize | Tokenizer | None, sentences: str | None) -> tuple[Tokenize, str]:
    """The defaults: an Analyzer that keeps punctuation, and for any such one, prose that is split into sentences."""
    tokenize = as_analyzer(analyzer or Analyzer(lowercase=False, punctuation=True, fold_apostrophes=True))
    return tokenize, sentences or ("split" if getattr(tokenize, "punctuation", False) else "lines")


def sentences_of(document: str | Sequence[str], sentences: str) -> Sequence[str | Sequence[str]]:
    """A token list is one sentence. Blank lines and empty lists are skipped."""
    if isinstance(document, str) and sentences == "split":
        return prose.sentences(document)
    if isinstance(document, str):
        # Python takes the separators U+001C to U+001F for white space, but Unicode does not.
        return [line for line in re.split("[\r\n]", document) if re.search(r"[\S\x1c-\x1f]", line)]
    return [document] if document else []


class NgramCounts:
    # The markers of a sentence's start and end are not strings, so that no word is mistaken for them.
    START = object()
    END = object()

    def __init__(self, counts: Counter[tuple[Any, ...]], order: int) -> None:
        self.counts = counts
        self.order = order

    @classmethod
    def count(
        cls,
        texts: Iterable[str | Sequence[str]],
        order: int = 3,
        *,
        analyzer: Tokenize | Tokenizer | None = None,
        sentences: str | None = None,
    ) -> Self:
        tokenize, sentences = reading(analyzer, sentences)
        counts: Counter[tuple[Any, ...]] = Counter()
        for document in texts:
            for sentence in sentences_of(document, sentences):
                tokens = [cls.START, *words_of(sentence, tokenize), cls.END]
                for n in range(1, order + 1):
                    counts.update(ngrams(tokens, n))
        return cls(counts, order)

    def __getitem__(self, ngram: object) -> int:
        return self.counts[ngram if isinstance(ngram, tuple) else (ngram,)]

    def most_common(self, k: int | None = None, n: int | None = None) -> list[tuple[tuple[str, ...], int]]:
        without_markers = [
            (ngram, count)
            for ngram, count in self.counts.items()
            if len(ngram) == (n or self.order) and self.START not in ngram and self.END not in ngram
        ]
        return sorted(without_markers, key=lambda entry: (-entry[1], entry[0]))[:k]

    def total(self, n: int | None = None) -> int:
        return sum(count for _, count in self.most_common(n=n))

    def distinct(self, n: int | None = None) -> int:
        return len(self.most_common(n=n))
