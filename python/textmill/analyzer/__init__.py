"""Text to words."""

from textmill.analyzer.analyzer import Analyzer as Analyzer, Span as Span
from textmill.analyzer.prose import sentences as sentences
from textmill.analyzer.stop_lists import stop_words as stop_words
