"""N-gram language models."""

from textmill.language_model.model import LanguageModel as LanguageModel, WordScore as WordScore
