"""Texts to weighted sparse rows. Vectorizers and classifiers are interfaces to this one object."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from textmill import _core, segmenters
from textmill._base import matrices
from textmill._base.matrices import Arrays, Weighting
from textmill._base.model import Contents
from textmill.errors import InputError
from textmill.vectorizers.terms import Recipe, TermExtractor
from textmill.vectorizers.vocabulary import Vocabulary

FLOAT64: np.dtype[Any] = np.dtype(np.float64)


@cache
def type_name(dtype: np.dtype[Any]) -> str:
    """NumPy takes longer to make it than the core does to vectorize a short text."""
    return dtype.name


def inverse_document_frequencies(
    frequencies: NDArray[Any], documents: int, smooth: bool = True, textbook: bool = False
) -> NDArray[np.float64]:
    """`ln(documents / frequency) + 1`, as in scikit-learn; or the textbook's `log10(documents / frequency)`."""
    if textbook:
        # A term that no document has weighs nothing.
        return np.asarray(np.log10(max(documents, 1) / np.where(frequencies, frequencies, max(documents, 1))))
    extra = float(smooth)
    return np.asarray(np.log((documents + extra) / (frequencies + extra)) + 1)


def as_matrix(arrays: Arrays, width: int, weighting: Weighting, dtype: np.dtype[Any]) -> csr_matrix:
    matrix = matrices.from_core(arrays, width, dtype)
    if weighting.relative:
        # In the textbook's scheme, a term that every document has weighs nothing.
        matrix.eliminate_zeros()
    return matrix


def weighed(counts: matrices.CoreMatrix, weighting: Weighting, dtype: np.dtype[Any]) -> csr_matrix:
    return as_matrix(_core.weigh(counts, type_name(dtype), weighting), counts[3], weighting, dtype)


class TextRows(NamedTuple):
    extractor: TermExtractor
    vocabulary: Vocabulary
    weighting: Weighting
    dtype: np.dtype[Any] = FLOAT64

    def of_texts(self, texts: Any) -> csr_matrix:
        return self._matrix(
            self.extractor.rows(texts, self.vocabulary.words, type_name(self.dtype), self.weighting)
        )

    def of_bags(self, bags: _core.Bags) -> csr_matrix:
        """For the texts that the vocabulary was learned from, which need no second reading."""
        return self._matrix(bags.matrix((0, bags.documents), type_name(self.dtype), self.weighting))

    def blocks_of_bags(self, bags: _core.Bags) -> Iterator[tuple[slice, csr_matrix]]:
        """The same, some rows at a time, so that the whole matrix is never in memory."""
        for rows in bags.blocks():
            yield slice(*rows), self._matrix(bags.matrix(rows, type_name(self.dtype), self.weighting))

    def _matrix(self, arrays: Arrays) -> csr_matrix:
        return as_matrix(arrays, len(self.vocabulary.words), self.weighting, self.dtype)


def contents_of(recipe: Recipe, vocabulary: Vocabulary | None = None) -> Contents:
    """What a model file holds of a TextRows. Its weighting follows from the model's own parameters."""
    parts: list[object] = [] if recipe.segmenter is None else [segmenters.unwrap(recipe.segmenter)]
    facts: dict[str, Any] = {"recipe": recipe.options, "has_cut": bool(parts)}
    if vocabulary is None:
        return Contents(parts, facts)
    if vocabulary.idf is not None and len(vocabulary.idf) != len(vocabulary.words):
        raise InputError("idf_ and vocabulary_ differ in length")
    words = vocabulary.tally.words if vocabulary.tally else vocabulary.words
    return Contents([*parts, words], facts | {"vocabulary": vocabulary.facts()}, vocabulary.arrays())


def recipe_in(container: _core.Container, saved: dict[str, Any]) -> Recipe:
    return Recipe(saved["recipe"], segmenters.wrap(container.segmenter()) if saved["has_cut"] else None)
