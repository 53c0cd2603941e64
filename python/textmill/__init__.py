"""textmill turns text into numbers: tokens, TF-IDF, search, language models, classes and word vectors."""

from importlib import import_module
from typing import TYPE_CHECKING

from textmill.errors import Error, FormatError, InputError

if TYPE_CHECKING:
    from textmill._loading import load
    from textmill.analyzer import Analyzer, Span
    from textmill.bayes import BernoulliNB, ComplementNB, Explanation, MultinomialNB, TextClassifier
    from textmill.cleaning import CleanedCorpus, CleaningReport, clean
    from textmill.cleaning.duplicates import find_duplicates
    from textmill.cluster import on_cluster
    from textmill.corpus import Corpus, Record
    from textmill.language_model import LanguageModel, WordScore
    from textmill.ngram import NgramCounts, ngrams
    from textmill.page import explore
    from textmill.runtime import get_memory, get_threads, set_memory, set_progress, set_threads
    from textmill.search import Hit, SearchIndex
    from textmill.search.beir import BeirSet, SearchScores
    from textmill.stop_lists import stop_words
    from textmill.tokenizer import EncodedBatch, StreamDecoder, Tokenizer
    from textmill.tokenizer.compare import TokenizerStats, compare_tokenizers
    from textmill.vectorizers import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer
    from textmill.vectors import KeyedVectors
    from textmill.vectors.embedder import TextEmbedder
    from textmill.word2vec import Word2Vec

__all__ = [
    "Analyzer",
    "BeirSet",
    "BernoulliNB",
    "CleanedCorpus",
    "CleaningReport",
    "ComplementNB",
    "Corpus",
    "CountVectorizer",
    "EncodedBatch",
    "Error",
    "Explanation",
    "FormatError",
    "HashingVectorizer",
    "Hit",
    "InputError",
    "KeyedVectors",
    "LanguageModel",
    "MultinomialNB",
    "NgramCounts",
    "Record",
    "SearchIndex",
    "SearchScores",
    "Span",
    "StreamDecoder",
    "TextClassifier",
    "TextEmbedder",
    "TfidfTransformer",
    "TfidfVectorizer",
    "Tokenizer",
    "TokenizerStats",
    "Word2Vec",
    "WordScore",
    "clean",
    "compare_tokenizers",
    "explore",
    "find_duplicates",
    "get_memory",
    "get_threads",
    "load",
    "ngrams",
    "on_cluster",
    "set_memory",
    "set_progress",
    "set_threads",
    "stop_words",
]

# Each area loads on first use, so importing textmill loads neither SciPy nor the compiled core.
_AREAS = {
    "_loading": ["load"],
    "analyzer": ["Analyzer", "Span"],
    "bayes": ["BernoulliNB", "ComplementNB", "Explanation", "MultinomialNB", "TextClassifier"],
    "cleaning": ["CleanedCorpus", "CleaningReport", "clean"],
    "cleaning.duplicates": ["find_duplicates"],
    "cluster": ["on_cluster"],
    "corpus": ["Corpus", "Record"],
    "language_model": ["LanguageModel", "WordScore"],
    "ngram": ["NgramCounts", "ngrams"],
    "page": ["explore"],
    "runtime": ["get_memory", "get_threads", "set_memory", "set_progress", "set_threads"],
    "search": ["Hit", "SearchIndex"],
    "search.beir": ["BeirSet", "SearchScores"],
    "stop_lists": ["stop_words"],
    "tokenizer": ["EncodedBatch", "StreamDecoder", "Tokenizer"],
    "tokenizer.compare": ["TokenizerStats", "compare_tokenizers"],
    "vectorizers": ["CountVectorizer", "HashingVectorizer", "TfidfTransformer", "TfidfVectorizer"],
    "vectors": ["KeyedVectors"],
    "vectors.embedder": ["TextEmbedder"],
    "word2vec": ["Word2Vec"],
}

__version__: str

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("textmill._core").VERSION
        if name in ("reference", "vectorizers", "wordnet"):
            return import_module(f"textmill.{name}")
        for area, names in _AREAS.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"textmill.{area}"), name))
        raise AttributeError(f"module 'textmill' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
