"""Vectors for whole texts, as a scikit-learn transformer."""

import json
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from textmill import _core
from textmill._base import check
from textmill._base.model import Contents, Model
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.vectors.keyed_vectors import KeyedVectors
from textmill.vectors.snapshot import unit


class TextEmbedder(Model, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts to the means of their words' vectors. It needs no fitting.

    Args:
        vectors: Their analyzer splits the texts.
        weighting: As for `KeyedVectors.embed`.
        norm: "l2" scales each row to length 1.
    """

    _kind = "text-embedder"

    def __init__(
        self,
        vectors: KeyedVectors,
        *,
        weighting: Literal["mean", "rarity"] = "mean",
        norm: Literal["l2"] | None = None,
    ) -> None:
        self.vectors = vectors
        self.weighting = weighting
        self.norm = norm

    def fit(self, X: object = None, y: object = None) -> Self:
        """Only checks the parameters; the texts are not read."""
        if not isinstance(self.vectors, KeyedVectors):
            raise InputError(f"vectors must be a tm.KeyedVectors, such as model.wv, not {self.vectors!r}")
        check.choice("weighting", self.weighting, "mean", "rarity")
        check.choice("norm", self.norm, "l2", None)
        return self

    def transform(self, X: inputs.TextsOrTokens) -> NDArray[np.float32]:
        """A row for each text; zeros for one with no known word."""
        means = self.fit().vectors.embed(X, self.weighting)
        return unit(means) if self.norm else means

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each dimension."""
        return np.array([f"textembedder{at}" for at in range(self.vectors.vector_size)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.requires_fit = True, False, False
        return tags

    def _contents(self) -> Contents:
        return Contents([self.fit().vectors.snapshot.core], {"weighting": self.weighting, "norm": self.norm})

    def _restore(self, container: _core.Container) -> None:
        TextEmbedder.__init__(
            self, KeyedVectors.from_core(container.keyed_vectors()), **json.loads(container.parameters_json)
        )
        self.fit()
