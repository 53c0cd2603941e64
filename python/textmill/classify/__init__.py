"""Raw text to labels."""

from textmill.classify.classifier import Explanation as Explanation, TextClassifier as TextClassifier
