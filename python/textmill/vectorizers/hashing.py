"""Bag of words without a vocabulary."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_matrix
from sklearn.utils import Tags

from textmill._base import check, matrices
from textmill._base.matrices import Weighting
from textmill.corpus import inputs
from textmill.vectorizers.base import Accents, DecodeError, Input, StopWords, TextVectorizer, Unit
from textmill.vectorizers.rows import type_name
from textmill.vectorizers.steps import Step


class HashingVectorizer(TextVectorizer):
    """Texts to a sparse matrix in which a term's hash is its column, as in scikit-learn. It needs no fitting.

    Texts are tokenized as by CountVectorizer.

    Args:
        n_features: The number of columns.
        norm: Scale each row to length 1 by this norm.
        alternate_sign: Half of all terms count negatively, so that collisions tend to cancel.
    """

    _kind = "hashing-vectorizer"
    _FITTED = ("_plan", "_recipe")

    n_features: int
    norm: Literal["l1", "l2"] | None
    alternate_sign: bool

    def __init__(
        self,
        *,
        input: Input = "content",
        encoding: str = "utf-8",
        decode_error: DecodeError = "strict",
        strip_accents: Accents = None,
        lowercase: bool = True,
        preprocessor: Step | None = None,
        tokenizer: Step | None = None,
        stop_words: StopWords = None,
        token_pattern: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Unit = "word",
        n_features: int = 2**20,
        binary: bool = False,
        norm: Literal["l1", "l2"] | None = "l2",
        alternate_sign: bool = True,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any = (), y: object = None) -> Self:
        """Only checks the parameters; the texts are not read."""
        inputs.source(X)
        self._plan, self._recipe = self._start_fitting(), None
        return self

    partial_fit = fit

    def transform(self, X: Any) -> csr_matrix:
        """The documents' matrix."""
        plan, width = self._current_plan(), int(self.n_features)
        weighting = Weighting(bool(self.binary), norm=self.norm)
        arrays = plan.extractor.rows(X, (width, bool(self.alternate_sign)), type_name(plan.dtype), weighting)
        return matrices.from_core(arrays, width, plan.dtype)

    def fit_transform(self, X: Any, y: object = None) -> csr_matrix:
        """The same as `transform`."""
        return self.fit().transform(X)

    def __sklearn_is_fitted__(self) -> bool:
        return self._plan is not None or self._recipe is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _output_type(self) -> np.dtype[Any]:
        dtype = super()._output_type()
        return np.dtype(np.float64) if self.norm and dtype != np.float32 else dtype

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {
            "n_features": check.whole("n_features", self.n_features, 1, 2**31 - 1),
            "norm": check.choice("norm", self.norm, "l2", "l1", None),
            "alternate_sign": check.flag("alternate_sign", self.alternate_sign),
        }
