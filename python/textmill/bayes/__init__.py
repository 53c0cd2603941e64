"""Naive Bayes on matrices, and a classifier for raw text."""

from textmill.bayes.classifier import Explanation, TextClassifier
from textmill.bayes.models import BernoulliNB, ComplementNB, MultinomialNB

__all__ = ["BernoulliNB", "ComplementNB", "Explanation", "MultinomialNB", "TextClassifier"]
