"""Search by brute force: every document is scored for every query."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from textmill.reference.analyzer import Analyzer, Cut, words_of
from textmill.reference.tokenizer import Tokenizer, as_analyzer

Id = int | str
Document = str | Sequence[str]


class SearchIndex:
    """Without stored texts or expansion."""

    def __init__(
        self,
        texts: Iterable[Document] = (),
        ids: Iterable[Id] | None = None,
        *,
        scoring: str = "bm25",
        analyzer: Cut | Tokenizer | None = None,
        k1: float = 1.2,
        b: float = 0.75,
        store_text: bool = False,
    ) -> None:
        self.scoring, self.k1, self.b = scoring, k1, b
        self.analyzer = as_analyzer(analyzer or Analyzer(normalize="nfkc", compounds=True))
        self.bags: dict[Id, Counter[str]] = {}
        self.added = 0
        self.add(texts, ids)

    def add(
        self, texts: Iterable[Document], ids: Iterable[Id] | None = None, *, replace: bool = False
    ) -> None:
        texts = list(texts)
        for id, text in zip(
            range(self.added, self.added + len(texts)) if ids is None else ids, texts, strict=True
        ):
            self.added += self.bags.pop(id, None) is None
            self.bags[id] = Counter(words_of(text, self.analyzer))

    def remove(self, ids: Iterable[Id]) -> None:
        for id in ids:
            del self.bags[id]

    def search(
        self,
        query: Document,
        k: int = 10,
        *,
        allowed: Iterable[Id] | None = None,
        expand: None = None,
        expand_weight: float = 0.3,
    ) -> list[tuple[Id, float]]:
        frequencies = Counter(term for bag in self.bags.values() for term in bag)
        terms = Counter(term for term in words_of(query, self.analyzer) if term in frequencies)
        mean_length = sum(bag.total() for bag in self.bags.values()) / (len(self.bags) or 1)
        kept = set(self.bags if allowed is None else allowed)
        hits = [
            (
                id,
                self._bm25(terms, bag, frequencies, mean_length)
                if self.scoring == "bm25"
                else self._cosine(terms, bag, frequencies),
            )
            for id, bag in self.bags.items()
            if id in kept and bag.keys() & terms.keys()
        ]
        return sorted(hits, key=lambda hit: -hit[1])[:k]

    def _bm25(
        self, query: Counter[str], bag: Counter[str], frequencies: Counter[str], mean_length: float
    ) -> float:
        """A rare term counts more; repeats of it count less and less, and the less in a long document."""
        halfway = self.k1 * (1 - self.b + self.b * bag.total() / mean_length)

        def idf(term: str) -> float:
            return math.log(1 + (len(self.bags) - frequencies[term] + 0.5) / (frequencies[term] + 0.5))

        return sum(
            times * idf(term) * bag[term] / (bag[term] + halfway)
            for term, times in query.items()
            if term in bag
        )

    def _cosine(self, query: Counter[str], bag: Counter[str], frequencies: Counter[str]) -> float:
        def direction(counts: Counter[str]) -> dict[str, float]:
            weights = {
                term: count * (math.log((1 + len(self.bags)) / (1 + frequencies[term])) + 1)
                for term, count in counts.items()
            }
            length = math.hypot(*weights.values())
            return {term: weight / length for term, weight in weights.items()}

        document = direction(bag)
        return sum(weight * document.get(term, 0) for term, weight in direction(query).items())
