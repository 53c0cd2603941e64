"""Search by brute force: every document is scored for every query."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textmill.reference.analyzer import Analyzer, Tokenize, words_of
from textmill.reference.characters import without_accents
from textmill.reference.tokenizer import Tokenizer, as_analyzer

Id = int | str
Text = str | Sequence[str]

# How much a word counts with other accents than the query has.
OTHER_SPELLING_WEIGHT = 0.8
# An index without fields is one with a single field.
WHOLE_TEXT = ""


@dataclass
class Document:
    # Each field is a bag of words: how often it has each term.
    bags: dict[str, Counter[str]]
    metadata: dict[str, Any]

    def terms(self) -> Counter[str]:
        return sum(self.bags.values(), Counter())


class SearchIndex:
    """Without stored texts, stems or expansion. With `fields`, the texts are a mapping of columns."""

    def __init__(
        self,
        texts: Iterable[Text] | Mapping[str, Iterable[Text]] = (),
        ids: Iterable[Id] | None = None,
        *,
        fields: Mapping[str, float] | None = None,
        metadata: Mapping[str, Sequence[Any]] | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        scoring: str = "bm25",
        analyzer: Tokenize | Tokenizer | None = None,
        k1: float = 1.2,
        b: float = 0.75,
    ) -> None:
        self.fields = fields or {WHOLE_TEXT: 1}
        self.ngram_range = ngram_range
        self.scoring = scoring
        self.k1 = k1
        self.b = b
        self.analyzer = as_analyzer(analyzer or Analyzer(fold=True))
        # Terms keep the accents that folding would strip, so that those that were typed can count for most.
        self.keeps_accents = isinstance(self.analyzer, Analyzer) and self.analyzer.fold
        if isinstance(self.analyzer, Analyzer):
            self.analyzer = copy.copy(self.analyzer)
            self.analyzer.folds_accents = False
        self.documents: dict[Id, Document] = {}
        self.added = 0
        self.add(texts, ids, metadata=metadata)

    def add(
        self,
        texts: Iterable[Text] | Mapping[str, Iterable[Text]],
        ids: Iterable[Id] | None = None,
        *,
        metadata: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        """A text whose id is in the index replaces the old one, and moves to the end."""
        columns = texts if isinstance(texts, Mapping) else dict.fromkeys(self.fields, texts)
        rows = list(zip(*(columns[field] for field in self.fields), strict=True))
        if ids is None:
            ids = range(self.added, self.added + len(rows))
        for number, (id, row) in enumerate(zip(ids, rows, strict=True)):
            if id in self.documents:
                del self.documents[id]
            else:
                self.added += 1
            bags = {field: self._bag(text) for field, text in zip(self.fields, row, strict=True)}
            values = {key: column[number] for key, column in (metadata or {}).items()}
            self.documents[id] = Document(bags, values)

    def remove(self, ids: Iterable[Id]) -> None:
        for id in ids:
            del self.documents[id]

    def search(
        self,
        query: Text,
        k: int = 10,
        *,
        where: Mapping[str, Any] | None = None,
        allowed: Iterable[Id] | None = None,
    ) -> list[tuple[Id, float]]:
        # A term's document frequency is the number of documents that have it.
        df = Counter(term for document in self.documents.values() for term in document.terms())
        weights = self._weights(self._bag(query), df)
        mean_lengths = {
            field: sum(each.bags[field].total() for each in self.documents.values())
            / (len(self.documents) or 1)
            for field in self.fields
        }
        allowed_ids = set(self.documents if allowed is None else allowed)
        hits = []
        for id, document in self.documents.items():
            passes = all(meets(document.metadata.get(key), wanted) for key, wanted in (where or {}).items())
            if id not in allowed_ids or not passes or document.terms().keys().isdisjoint(weights):
                continue
            if self.scoring == "bm25":
                hits.append((id, self._bm25(weights, document, mean_lengths)))
            else:
                hits.append((id, cosine(weights, tfidf(document.terms(), df, len(self.documents)))))
        return sorted(hits, key=lambda hit: -hit[1])[:k]

    def _bag(self, text: Text) -> Counter[str]:
        words = words_of(text, self.analyzer)
        shortest, longest = self.ngram_range
        return Counter(
            " ".join(words[start : start + length])
            for length in range(shortest, longest + 1)
            for start in range(len(words) - length + 1)
        )

    def _weights(self, query: Counter[str], df: Counter[str]) -> dict[str, float]:
        """Each term's count in the query times its idf. Terms that differ only in accents stand for each other."""

        def plain(term: str) -> str:
            return without_accents(term) if self.keeps_accents else term

        weights: dict[str, float] = {}
        for typed, count in query.items():
            spellings = [term for term in df if plain(term) == plain(typed)]
            idf = self._idf(min(sum(df[term] for term in spellings), len(self.documents)))
            # Whoever types a short, common word such as "a" does not mean a much rarer one such as "ă".
            rarest_typed = min(df[term] for term in query if plain(term) == plain(typed))
            if len(typed) <= 3 and rarest_typed >= max(500, len(self.documents) // 100):
                spellings = [term for term in spellings if df[term] > rarest_typed // 20]
            for term in spellings:
                likeness = 1 if term == typed else OTHER_SPELLING_WEIGHT
                weights[term] = weights.get(term, 0) + count * likeness * idf
        return weights

    def _idf(self, frequency: int) -> float:
        if self.scoring == "tfidf":
            return smooth_idf(frequency, len(self.documents))
        return math.log(1 + (len(self.documents) - frequency + 0.5) / (frequency + 0.5))

    def _bm25(self, weights: dict[str, float], document: Document, mean_lengths: dict[str, float]) -> float:
        """The sum over the query's terms of `idf * tf / (tf + k1)`, where `tf` is the term's count in the document
        divided by `1 - b + b * length / mean_length`.

        A rare term counts more. Each repeat of a term adds less than the last, and a long document needs more.
        BM25F works `tf` out for each field, and adds those up by the fields' weights.
        """
        score = 0.0
        for term, weight in weights.items():
            tf = sum(
                self.fields[field] * bag[term] / (1 - self.b + self.b * bag.total() / mean_lengths[field])
                for field, bag in document.bags.items()
                if term in bag
            )
            if tf:
                score += weight * tf / (tf + self.k1)
        return score


def meets(value: Any, wanted: Any) -> bool:
    """A range or a slice has all from its start up to, but without, its stop."""
    if isinstance(wanted, range | slice):
        if value is None:
            return False
        return (wanted.start is None or wanted.start <= value) and (
            wanted.stop is None or value < wanted.stop
        )
    return value in wanted if isinstance(wanted, set | list) else bool(value == wanted)


def smooth_idf(frequency: int, documents: int) -> float:
    return math.log((1 + documents) / (1 + frequency)) + 1


def tfidf(bag: Counter[str], df: Counter[str], documents: int) -> dict[str, float]:
    return {term: count * smooth_idf(df[term], documents) for term, count in bag.items()}


def cosine(first: dict[str, float], second: dict[str, float]) -> float:
    product = sum(weight * second.get(term, 0) for term, weight in first.items())
    return product and product / (math.hypot(*first.values()) * math.hypot(*second.values()))


def match(
    names: Sequence[str],
    others: Sequence[str] | None = None,
    k: int = 1,
    *,
    min_score: float = 0.0,
    analyzer: Tokenize | None = None,
) -> list[list[tuple[int, float]]]:
    """For each name, the positions and cosines of its nearest others. Every pair is compared."""
    tokenize = analyzer or Analyzer.char_ngrams(2, 3)
    bags = [Counter(tokenize(text)) for text in [*names, *(others or [])]]
    df = Counter(term for bag in bags for term in bag)
    vectors = [tfidf(bag, df, len(bags)) for bag in bags]
    other_vectors = vectors if others is None else vectors[len(names) :]
    found = []
    for vector in vectors[: len(names)]:
        hits = [
            (row, cosine(vector, other)) for row, other in enumerate(other_vectors) if other is not vector
        ]
        near = [(row, score) for row, score in hits if score > 0 and score >= min_score]
        found.append(sorted(near, key=lambda hit: -hit[1])[:k])
    return found
