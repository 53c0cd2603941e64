"""TF-IDF: a term weighs more the more often a document has it, and the fewer documents do."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import csr_matrix, issparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textmill import _core
from textmill._base import check, matrices
from textmill._base.estimator import Estimator
from textmill._base.matrices import Weighting
from textmill._base.model import Contents
from textmill._base.turns import takes_turns
from textmill.errors import InputError
from textmill.vectorizers import rows
from textmill.vectorizers.base import Accents, DecodeError, Input, Plan, StopWords, Unit
from textmill.vectorizers.counting import CountVectorizer
from textmill.vectorizers.steps import Step
from textmill.vectorizers.vocabulary import Vocabulary

Norm = Literal["l1", "l2"] | None
Scheme = Literal["scikit-learn", "textbook"]


class _Formula:
    norm: Norm
    use_idf: bool
    smooth_idf: bool
    sublinear_tf: bool
    scheme: Scheme

    def _formula(self) -> dict[str, Any]:
        if self.scheme == "textbook" and self.sublinear_tf:
            raise InputError("sublinear_tf=True conflicts with scheme='textbook'")
        flags = {
            name: check.flag(name, getattr(self, name)) for name in ("use_idf", "smooth_idf", "sublinear_tf")
        }
        return flags | {
            "norm": check.choice("norm", self.norm, "l2", "l1", None),
            "scheme": check.choice("scheme", self.scheme, "scikit-learn", "textbook"),
        }

    def _idf(self, frequencies: NDArray[Any], documents: int) -> NDArray[np.float64]:
        return rows.inverse_document_frequencies(
            frequencies, documents, self.smooth_idf, self.scheme == "textbook"
        )

    def _weighting_by(self, idf: NDArray[np.float64] | None, binary: bool = False) -> Weighting:
        return Weighting(binary, bool(self.sublinear_tf), self.scheme == "textbook", idf, self.norm)


class TfidfVectorizer(_Formula, CountVectorizer):
    """Texts to a sparse matrix of TF-IDF weights. It takes CountVectorizer's parameters, and these.

    Args:
        norm: Scale each row to length 1 by this norm.
        use_idf: Multiply by `idf_`, which is `ln(documents / document frequency) + 1`.
        smooth_idf: Add one to both numbers in that ratio, as if one more document had every term.
        sublinear_tf: Replace each count by `1 + ln(count)`.
        scheme: "textbook" is `count / length * log10(documents / document frequency)`, never smoothed. A
            document's length counts its terms that are in the vocabulary.
    """

    _kind = "tfidf-vectorizer"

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
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[Any, int] | Iterable[Any] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: Norm = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        scheme: Scheme = "scikit-learn",
    ) -> None:
        self._keep_parameters(locals())

    @property
    def idf_(self) -> NDArray[np.floating[Any]]:
        """Each column's inverse document frequency."""
        if self._learned is None or self._learned.idf is None:
            raise self._not_fitted()
        if not self.use_idf:
            raise AttributeError("there is no idf_ with use_idf=False")
        idf = self._learned.idf.astype(self._output_type(), copy=False).view()
        idf.flags.writeable = False
        return idf

    @idf_.setter
    @takes_turns
    def idf_(self, weights: ArrayLike) -> None:
        # The vocabulary may be assigned next.
        is_first = self._learned is None and self.vocabulary is None
        learned, idf = (
            Vocabulary(_core.Words([]), False) if is_first else self._fitted(),
            np.array(weights, dtype=float),
        )
        if not self.use_idf or idf.shape != (idf.size if is_first else len(learned.words),):
            raise InputError(
                f"idf_ needs use_idf=True, and a number for each of the {len(learned.words)} terms"
            )
        self._learned = replace(learned, idf=idf)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "scheme" and value != self.scheme:
            # The learned idf would not go with the other scheme's tf.
            self._learned = None
        super().__setattr__(name, value)

    def _start_fitting(self) -> Plan:
        if self._output_type() != matrices.numeric_type(self.dtype):
            warnings.warn(
                f"weights need float32 or float64, so dtype={self.dtype!r} gives float64", stacklevel=5
            )
        return super()._start_fitting()

    def _output_type(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if matrices.numeric_type(self.dtype) == np.float32 else np.float64)

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | self._formula()

    def _weighting(self, learned: Vocabulary) -> Weighting:
        if self.use_idf and learned.idf is None:
            raise self._not_fitted()
        return self._weighting_by(learned.idf if self.use_idf else None, bool(self.binary))

    def _weighed(self, counts: matrices.Arrays, learned: Vocabulary, plan: Plan) -> csr_matrix:
        return rows.weighed(
            matrices.to_core(matrices.from_core(counts, len(learned.words))),
            self._weighting(learned),
            plan.dtype,
        )


class TfidfTransformer(
    _Formula,
    OneToOneFeatureMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    Estimator,
    auto_wrap_output_keys=None,
):  # type: ignore[call-arg]
    """A matrix of counts to TF-IDF weights. The parameters are as in TfidfVectorizer."""

    _kind = "tfidf-transformer"
    _FITTED = ("idf_",)

    def __init__(
        self,
        *,
        norm: Norm = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        scheme: Scheme = "scikit-learn",
    ) -> None:
        self.norm, self.use_idf, self.smooth_idf = norm, use_idf, smooth_idf
        self.sublinear_tf, self.scheme = sublinear_tf, scheme

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn `idf_`."""
        self._formula()
        with self._draft() as draft:
            if (counts := matrices.plain(X)) is None:
                X = csr_matrix(draft._validated(X))  # noqa: SLF001 (a copy of self)
                counts = matrices.to_core(X)
            else:
                draft.__dict__.pop("feature_names_in_", None)
                draft.n_features_in_ = X.shape[1]
            draft.__dict__.pop("idf_", None)
            if self.use_idf:
                idf = self._idf(_core.document_frequencies(counts), X.shape[0])
                draft.idf_ = idf.astype(_weights_type(X), copy=False)
        return self

    def transform(self, X: Any, copy: bool = True) -> csr_matrix:
        """The weights. With `copy=False`, a CSR matrix of floats is changed in place."""
        self._require_fitted()
        self._formula()
        if (counts := self._plain(X)) is None:
            X = self._validated(X, dtype=[np.float64, np.float32], reset=False)
            X = X if issparse(X) else csr_matrix(X)
            counts = matrices.to_core(X)
        idf = getattr(self, "idf_", None) if self.use_idf else None
        if idf is not None and np.shape(idf) != X.shape[1:]:
            raise InputError(f"X has {X.shape[1]} columns, but idf_ has {np.size(idf)} numbers")
        weighting = self._weighting_by(None if idf is None else matrices.flat(idf, np.float64))
        weights = rows.weighed(counts, weighting, _weights_type(X))
        # The core keeps each row's entries in the order that they had.
        weights.has_sorted_indices = X.has_sorted_indices
        weights.has_canonical_format = X.has_canonical_format
        if copy or X.dtype != weights.dtype:
            return weights
        X.data, X.indices, X.indptr = weights.data, weights.indices, weights.indptr
        return X if isinstance(X, matrices.sparse_class()) else weights

    def __setattr__(self, name: str, value: object) -> None:
        if name == "scheme" and value != vars(self).get(name, value):
            # The learned idf would not go with the other scheme's tf.
            self.__dict__ = {key: each for key, each in vars(self).items() if not key.endswith("_")}
        super().__setattr__(name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "idf_") or hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.transformer_tags.preserves_dtype = True, ["float64", "float32"]
        return tags

    def _contents(self) -> Contents:
        check_is_fitted(self)
        idf = np.asarray(getattr(self, "idf_", []))
        facts = {"given": self._formula(), "is_narrow": bool(idf.dtype == np.float32)} | self._input_facts()
        return Contents([], facts, {"idf": idf.astype(float)})

    def _restore(self, container: _core.Container) -> None:
        saved, idf = json.loads(container.parameters_json), container.f64("idf")
        TfidfTransformer.__init__(self, **saved["given"])
        self._formula()
        self._restore_input_facts(saved)
        if not (np.abs(idf) < 1e30).all():
            raise InputError("idf is not finite")
        if len(idf):
            self.idf_ = idf.astype(np.float32 if saved["is_narrow"] else np.float64)


def _weights_type(counts: csr_matrix) -> np.dtype[Any]:
    return np.dtype(np.float32 if counts.dtype == np.float32 else np.float64)
