"""The slow twins: each algorithm in plain Python, written from its definition, to be read.

They have the names of the fast classes, and tests hold those to the same results. A twin takes only the
parameters that it implements, and does not check them. It works in memory, and cannot be saved.
"""

from textmill.reference.analyzer import Analyzer
from textmill.reference.bayes import BernoulliNB, ComplementNB, MultinomialNB
from textmill.reference.duplicates import find_duplicates
from textmill.reference.fasttext import FastTextClassifier
from textmill.reference.language_model import LanguageModel
from textmill.reference.linear import TextClassifier
from textmill.reference.ngram import NgramCounts
from textmill.reference.prose import sentences
from textmill.reference.search import SearchIndex, match
from textmill.reference.tokenizer import Tokenizer
from textmill.reference.vectorizers import CountVectorizer, HashingVectorizer, TfidfVectorizer
from textmill.reference.vectors import KeyedVectors
from textmill.reference.word2vec import Word2Vec

__all__ = [
    "Analyzer",
    "BernoulliNB",
    "ComplementNB",
    "CountVectorizer",
    "FastTextClassifier",
    "HashingVectorizer",
    "KeyedVectors",
    "LanguageModel",
    "MultinomialNB",
    "NgramCounts",
    "SearchIndex",
    "TextClassifier",
    "TfidfVectorizer",
    "Tokenizer",
    "Word2Vec",
    "find_duplicates",
    "match",
    "sentences",
]
