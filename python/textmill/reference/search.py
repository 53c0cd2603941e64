"""Search by brute force: every document is scored for every query."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from textmill.reference.analyzer import Analyzer, Tokenize, words_of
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
        analyzer: Tokenize | Tokenizer | None = None,
        k1: float = 1.2,
        b: float = 0.75,
    ) -> None:
        self.scoring = scoring
        self.k1 = k1
        self.b = b
        self.analyzer = as_analyzer(analyzer or Analyzer(normalize="nfkc", compounds=True))
        # Each document is a bag of words: how often it has each term.
        self.bags: dict[Id, Counter[str]] = {}
        self.added = 0
        self.add(texts, ids)

    def add(self, texts: Iterable[Document], ids: Iterable[Id] | None = None) -> None:
        """A text whose id is in the index replaces the old one, and moves to the end."""
        texts = list(texts)
        if ids is None:
            ids = range(self.added, self.added + len(texts))
        for id, text in zip(ids, texts, strict=True):
            if id in self.bags:
                del self.bags[id]
            else:
                self.added += 1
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
    ) -> list[tuple[Id, float]]:
        # A term's document frequency is the number of documents that have it.
        df = Counter(term for bag in self.bags.values() for term in bag)
        terms = Counter(term for term in words_of(query, self.analyzer) if term in df)
        mean_length = sum(bag.total() for bag in self.bags.values()) / (len(self.bags) or 1)
        allowed_ids = set(self.bags if allowed is None else allowed)
        hits = []
        for id, bag in self.bags.items():
            if id not in allowed_ids or bag.keys().isdisjoint(terms):
                continue
            if self.scoring == "bm25":
                hits.append((id, self._bm25(terms, bag, df, mean_length)))
            else:
                hits.append((id, self._cosine(terms, bag, df)))
        return sorted(hits, key=lambda hit: -hit[1])[:k]

    def _bm25(self, query: Counter[str], bag: Counter[str], df: Counter[str], mean_length: float) -> float:
        """The sum over the query's terms of `idf * tf / (tf + k1 * (1 - b + b * length / mean_length))`.

        A rare term counts more. Each repeat of a term adds less than the last, and a long document needs more.
        """
        saturation = self.k1 * (1 - self.b + self.b * bag.total() / mean_length)

        def idf(term: str) -> float:
            return math.log(1 + (len(self.bags) - df[term] + 0.5) / (df[term] + 0.5))

        return sum(
            query_count * idf(term) * bag[term] / (bag[term] + saturation)
            for term, query_count in query.items()
            if term in bag
        )

    def _cosine(self, query: Counter[str], bag: Counter[str], df: Counter[str]) -> float:
        """The cosine between the TF-IDF vectors of the query and of the document."""

        def unit_vector(counts: Counter[str]) -> dict[str, float]:
            weights = {
                term: count * (math.log((1 + len(self.bags)) / (1 + df[term])) + 1)
                for term, count in counts.items()
            }
            length = math.hypot(*weights.values())
            return {term: weight / length for term, weight in weights.items()}

        document = unit_vector(bag)
        return sum(weight * document.get(term, 0) for term, weight in unit_vector(query).items())
