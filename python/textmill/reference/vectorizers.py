"""Bag of words and TF-IDF. The matrices here are dense."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textmill.reference.analyzer import Analyzer, Cut, words_of
from textmill.reference.ngram import ngrams
from textmill.reference.tokenizer import Tokenizer, as_analyzer

Documents = Iterable[str | Sequence[str]]


@dataclass(kw_only=True)
class CountVectorizer:
    analyzer: str | Cut | Tokenizer = "word"
    lowercase: bool = True
    ngram_range: tuple[int, int] = (1, 1)
    max_df: float = 1.0
    min_df: float = 1
    max_features: int | None = None
    binary: bool = False
    dtype: DTypeLike = np.int64

    def _bag(self, document: str | Sequence[str]) -> Counter[str]:
        """How often each term is in the document. The order of its words is lost."""
        default = Analyzer(lowercase=self.lowercase, min_length=2)
        words = words_of(document, default if isinstance(self.analyzer, str) else as_analyzer(self.analyzer))
        shortest, longest = self.ngram_range
        terms = [" ".join(ngram) for n in range(shortest, longest + 1) for ngram in ngrams(words, n)]
        return Counter(set(terms) if self.binary else terms)

    def fit(self, raw_documents: Documents, y: object = None) -> Self:
        bags = [self._bag(document) for document in raw_documents]
        document_frequency = Counter(term for bag in bags for term in bag)
        total = sum(bags, Counter[str]())
        fewest, most = (df if isinstance(df, int) else df * len(bags) for df in (self.min_df, self.max_df))
        terms = [term for term in total if fewest <= document_frequency[term] <= most]
        terms = sorted(terms, key=lambda term: (-total[term], term))[: self.max_features]
        self.vocabulary_ = {term: column for column, term in enumerate(sorted(terms))}
        return self

    def _counts(self, documents: Documents) -> NDArray[np.float64]:
        rows = [[bag[term] for term in self.vocabulary_] for bag in map(self._bag, documents)]
        return np.array(rows, dtype=float).reshape(len(rows), len(self.vocabulary_))

    def transform(self, raw_documents: Documents) -> NDArray[Any]:
        return self._counts(raw_documents).astype(self.dtype)

    def fit_transform(self, raw_documents: Documents, y: object = None) -> NDArray[Any]:
        documents = list(raw_documents)
        return self.fit(documents).transform(documents)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(list(self.vocabulary_), dtype=object)


@dataclass(kw_only=True)
class TfidfVectorizer(CountVectorizer):
    """A term weighs more the more often a document has it, and the fewer documents do."""

    dtype: DTypeLike = np.float64
    norm: str | None = "l2"
    use_idf: bool = True
    smooth_idf: bool = True
    sublinear_tf: bool = False

    def fit(self, raw_documents: Documents, y: object = None) -> Self:
        documents = list(raw_documents)
        super().fit(documents)
        document_frequency = (self._counts(documents) > 0).sum(axis=0)
        # Smoothing pretends that one more document has every term.
        extra = 1 if self.smooth_idf else 0
        self.idf_ = np.log((len(documents) + extra) / (document_frequency + extra)) + 1
        return self

    def transform(self, raw_documents: Documents) -> NDArray[Any]:
        weights = self._counts(raw_documents)
        if self.sublinear_tf:
            weights[weights > 0] = 1 + np.log(weights[weights > 0])
        if self.use_idf:
            weights *= self.idf_
        if self.norm:
            lengths = np.linalg.norm(weights, ord={"l1": 1, "l2": 2}[self.norm], axis=1, keepdims=True)
            weights /= np.where(lengths > 0, lengths, 1)
        return weights.astype(self.dtype)
