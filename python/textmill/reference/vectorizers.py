"""Bag of words and TF-IDF. The matrices here are dense."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textmill.reference.analyzer import Analyzer, Tokenize, without_surrogates, words_of
from textmill.reference.ngram import ngrams
from textmill.reference.tokenizer import Tokenizer, as_analyzer

Documents = Iterable[str | Sequence[str]]


@dataclass(kw_only=True)
class TermExtractor:
    """From a document to its terms. Documents are in memory, and stop words are given as a list."""

    strip_accents: str | None = None
    lowercase: bool = True
    preprocessor: Callable[[str], str] | None = None
    tokenizer: Tokenize | None = None
    stop_words: Collection[str] | None = None
    token_pattern: str | None = None
    ngram_range: tuple[int, int] = (1, 1)
    analyzer: str | Tokenize | Tokenizer = "word"

    def _prepared(self, text: str, lowercase: bool) -> str:
        if self.preprocessor:
            return self.preprocessor(text)
        text = without_surrogates(text.lower() if lowercase else text)
        if self.strip_accents:
            decomposed = unicodedata.normalize("NFKD", text)
            if self.strip_accents == "ascii":
                return "".join(character for character in decomposed if character.isascii())
            return "".join(character for character in decomposed if not unicodedata.combining(character))
        return text

    def _words(self, document: str | Sequence[str]) -> list[str]:
        if not isinstance(self.analyzer, str):
            return words_of(document, as_analyzer(self.analyzer))
        if not isinstance(document, str):
            return list(document)
        if self.tokenizer:
            return self.tokenizer(self._prepared(document, self.lowercase))
        if self.token_pattern:
            return re.findall(self.token_pattern, self._prepared(document, self.lowercase))
        # The analyzer does the lower-casing, unless a preprocessor has taken over that step.
        analyzer = Analyzer(lowercase=self.lowercase and not self.preprocessor, min_length=2)
        return analyzer(self._prepared(document, lowercase=False))

    def _terms(self, document: str | Sequence[str]) -> list[str]:
        sizes = range(self.ngram_range[0], self.ngram_range[1] + 1)
        if self.analyzer == "char":
            text = re.sub(r"\s{2,}", " ", self._prepared(str(document), self.lowercase))
            return ["".join(ngram) for n in sizes for ngram in ngrams(text, n)]
        if self.analyzer == "char_wb":
            terms = []
            for word in self._prepared(str(document), self.lowercase).split():
                padded = f" {word} "
                word_ngrams = ["".join(ngram) for n in sizes for ngram in ngrams(padded, n)]
                # A word that is too short for any n-gram is one term.
                terms += word_ngrams or [padded]
            return terms
        words = [word for word in self._words(document) if word not in (self.stop_words or ())]
        return [" ".join(ngram) for n in sizes for ngram in ngrams(words, n)]


@dataclass(kw_only=True)
class CountVectorizer(TermExtractor):
    max_df: float = 1.0
    min_df: float = 1
    max_features: int | None = None
    vocabulary: Sequence[str] | None = None
    binary: bool = False
    dtype: DTypeLike = np.int64

    def _bag(self, document: str | Sequence[str]) -> Counter[str]:
        """How often each term is in the document. The order of its words is lost."""
        terms = self._terms(document)
        return Counter(set(terms) if self.binary else terms)

    def fit(self, raw_documents: Documents, y: object = None) -> Self:
        bags = [self._bag(document) for document in raw_documents]
        document_frequency = Counter(term for bag in bags for term in bag)
        total = sum(bags, Counter[str]())
        # An int is a number of documents, and a float is a fraction of them.
        min_df = self.min_df if isinstance(self.min_df, int) else self.min_df * len(bags)
        max_df = self.max_df if isinstance(self.max_df, int) else self.max_df * len(bags)
        terms = [term for term in total if min_df <= document_frequency[term] <= max_df]
        terms = sorted(terms, key=lambda term: (-total[term], term))[: self.max_features]
        self.vocabulary_ = {term: column for column, term in enumerate(self.vocabulary or sorted(terms))}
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
    scheme: str = "scikit-learn"

    def fit(self, raw_documents: Documents, y: object = None) -> Self:
        documents = list(raw_documents)
        super().fit(documents)
        document_frequency = (self._counts(documents) > 0).sum(axis=0)
        # Smoothing pretends that one more document has every term.
        extra = 1 if self.smooth_idf else 0
        self.idf_ = np.log((len(documents) + extra) / (document_frequency + extra)) + 1
        if self.scheme == "textbook":
            self.idf_ = np.array([np.log10(len(documents) / df) if df else 0 for df in document_frequency])
        return self

    def transform(self, raw_documents: Documents) -> NDArray[Any]:
        weights = self._counts(raw_documents)
        if self.scheme == "textbook":
            weights = normalized(weights, "l1")
        if self.sublinear_tf:
            weights[weights > 0] = 1 + np.log(weights[weights > 0])
        if self.use_idf:
            weights *= self.idf_
        return normalized(weights, self.norm).astype(self.dtype)


def normalized(rows: NDArray[np.float64], norm: str | None) -> NDArray[np.float64]:
    if norm is None:
        return rows
    lengths = np.linalg.norm(rows, ord={"l1": 1, "l2": 2}[norm], axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def murmur3(data: bytes) -> int:
    """MurmurHash3's 32-bit form with seed 0, as a signed number."""

    def rotated(value: int, bits: int) -> int:
        value %= 2**32
        return ((value << bits) | (value >> (32 - bits))) % 2**32

    state = 0
    for start in range(0, len(data), 4):
        block = data[start : start + 4]
        scrambled = rotated(int.from_bytes(block, "little") * 0xCC9E2D51, 15) * 0x1B873593
        state ^= scrambled % 2**32
        if len(block) == 4:
            state = (rotated(state, 13) * 5 + 0xE6546B64) % 2**32
    state ^= len(data)
    # The final mix lets every bit of the input affect every bit of the hash.
    for shift, factor in [(16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)]:
        state = (state ^ (state >> shift)) * factor % 2**32
    return state if state < 2**31 else state - 2**32


@dataclass(kw_only=True)
class HashingVectorizer(TermExtractor):
    """A term's hash gives its column and its sign, so nothing has to be learned."""

    n_features: int = 2**20
    binary: bool = False
    norm: str | None = "l2"
    alternate_sign: bool = True
    dtype: DTypeLike = np.float64

    def transform(self, X: Documents) -> NDArray[Any]:
        documents = list(X)
        rows = np.zeros((len(documents), self.n_features))
        for row, document in zip(rows, documents, strict=True):
            for term in self._terms(document):
                hashed = murmur3(term.encode())
                column = abs(hashed) % self.n_features
                if self.binary:
                    row[column] = 1
                elif self.alternate_sign and hashed < 0:
                    # With random signs, terms that collide in a column tend to cancel and not to add up.
                    row[column] -= 1
                else:
                    row[column] += 1
        return normalized(rows, self.norm).astype(self.dtype)
