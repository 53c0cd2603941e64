"""Ranked search."""

from textmill.search.index import Hit as Hit, SearchIndex as SearchIndex
