"""Ranked search, and matching strings."""

from textmill.search.hits import Hit as Hit
from textmill.search.index import SearchIndex as SearchIndex
from textmill.search.matching import match as match
from textmill.search.snippets import Snippet as Snippet
