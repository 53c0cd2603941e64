"""Naive Bayes on matrices."""

from textmill.bayes.models import (
    BernoulliNB as BernoulliNB,
    ComplementNB as ComplementNB,
    MultinomialNB as MultinomialNB,
)
