"""Bag of words and TF-IDF, with the names and results of `sklearn.feature_extraction.text`."""

from textmill.vectorizers.counting import CountVectorizer
from textmill.vectorizers.hashing import HashingVectorizer
from textmill.vectorizers.steps import (
    ENGLISH_STOP_WORDS,
    TOKEN_PATTERN,
    strip_accents_ascii,
    strip_accents_unicode,
    strip_tags,
)
from textmill.vectorizers.tfidf import TfidfTransformer, TfidfVectorizer

__all__ = [
    "ENGLISH_STOP_WORDS",
    "TOKEN_PATTERN",
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
    "strip_accents_ascii",
    "strip_accents_unicode",
    "strip_tags",
]
