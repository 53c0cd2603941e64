"""Word vectors: lookups, neighbours, evaluation and files."""

from textmill.vectors.keyed_vectors import KeyedVectors as KeyedVectors
