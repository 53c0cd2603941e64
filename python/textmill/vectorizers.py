"""Bag of words and TF-IDF, with scikit-learn's names and results."""

import json
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from textmill import _check, _core, _cut, _texts
from textmill._model import Contents, Model
from textmill.analyzer import Analyzer
from textmill.errors import InputError

MAX_NGRAM = 32


class CountVectorizer(Model, BaseEstimator):  # type: ignore[misc]
    """Texts to a sparse matrix of counts, with a row for each text and the columns in code point order.

    Args:
        analyzer: "word" is `Analyzer(min_length=2)`. An Analyzer or a Tokenizer cuts its own way.
        lowercase: Applies to "word".
        ngram_range: The shortest and the longest run of words that counts as a term.
        max_df: Drop terms that are in more documents than this: a count if an int, a share if a float.
        min_df: Drop terms that are in fewer.
        max_features: Keep only this many of the most frequent terms. Ties go alphabetically.
        binary: Count a term at most once in a document.
        dtype: The type of the matrix. A count that it cannot hold is an error.
    """

    _kind = "count-vectorizer"
    # What `fit` learns; these pickle as the container's bytes.
    _FITTED: tuple[str, ...] = ("_cut", "_words", "_vocabulary")
    _words: _core.Words
    _vocabulary: dict[str, int] | None

    def __init__(
        self,
        *,
        analyzer: Literal["word"] | _cut.Cut = "word",
        lowercase: bool = True,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.int64,
    ) -> None:
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.ngram_range = ngram_range
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.binary = binary
        self.dtype = dtype

    def fit(self, raw_documents: _texts.TextsOrTokens, y: object = None) -> Self:
        """Learn the vocabulary."""
        self.__dict__.update(self._learn(raw_documents)[1])
        return self

    def fit_transform(self, raw_documents: _texts.TextsOrTokens, y: object = None) -> csr_matrix:
        """Learn the vocabulary and return the documents' matrix, reading them once."""
        terms, fitted = self._learn(raw_documents)
        matrix = self._matrix(terms, fitted)
        # Only now, so that an error or Ctrl-C leaves the vectorizer as it was.
        self.__dict__.update(fitted)
        return matrix

    def transform(self, raw_documents: _texts.TextsOrTokens) -> csr_matrix:
        """The documents' matrix. Terms that are not in the vocabulary are left out."""
        check_is_fitted(self)
        fitted = dict(vars(self))
        terms = _core.Terms(_texts.source(raw_documents), fitted["_cut"], *self._parameters()["ngram_range"])
        terms.keep_known(fitted["_words"])
        return self._matrix(terms, fitted)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Each column's term."""
        check_is_fitted(self)
        return np.array(self._words.to_list(), dtype=object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column. Built when first read."""
        check_is_fitted(self)
        if self._vocabulary is None:
            self._vocabulary = {term: column for column, term in enumerate(self._words.to_list())}
        return self._vocabulary

    def _parameters(self) -> dict[str, Any]:
        """The checked parameters, but for the analyzer, as plain values."""
        if not isinstance(self.ngram_range, tuple | list) or len(self.ngram_range) != 2:
            raise InputError(f"ngram_range must be a pair such as (1, 2), not {self.ngram_range!r}")
        shortest = _check.whole("ngram_range's start", self.ngram_range[0], 1, MAX_NGRAM)
        limit = self.max_features
        return {
            "lowercase": _check.flag("lowercase", self.lowercase),
            "ngram_range": (
                shortest,
                _check.whole("ngram_range's end", self.ngram_range[1], shortest, MAX_NGRAM),
            ),
            "max_df": _count_or_share("max_df", self.max_df),
            "min_df": _count_or_share("min_df", self.min_df),
            "max_features": None if limit is None else _check.whole("max_features", limit, 1),
            "binary": _check.flag("binary", self.binary),
            "dtype": _numeric_type(self.dtype).name,
        }

    def _new_cut(self) -> _cut.CoreCut:
        if isinstance(self.analyzer, str):
            _check.choice("analyzer, if a name,", self.analyzer, "word")
            return _cut.unwrap(Analyzer(lowercase=self.lowercase, min_length=2))
        if not self.lowercase:
            raise InputError("lowercase=False conflicts with analyzer=; set it on the Analyzer instead")
        return _cut.unwrap(self.analyzer)

    def _learn(self, texts: _texts.TextsOrTokens) -> tuple[_core.Terms, dict[str, Any]]:
        ngram_range, cut = self._parameters()["ngram_range"], self._new_cut()
        terms = _core.Terms(_texts.source(texts), cut, *ngram_range)
        frequencies = terms.document_frequencies()
        if not frequencies.size:
            raise InputError("empty vocabulary: the corpus is empty, or the analyzer drops all of its words")
        kept = self._choose_terms(terms, frequencies)
        if kept.size < frequencies.size:
            terms.keep(kept.astype(np.uint32))
        fitted = {"_cut": cut, "_words": terms.words(), "_vocabulary": None}
        return terms, fitted | self._learn_weights(frequencies[kept], terms.documents)

    def _choose_terms(self, terms: _core.Terms, frequencies: NDArray[np.uint64]) -> NDArray[np.intp]:
        fewest, most = (
            df if isinstance(df, Integral) else df * terms.documents for df in (self.min_df, self.max_df)
        )
        if most < fewest:
            raise InputError(
                f"max_df={self.max_df} allows fewer documents than min_df={self.min_df} asks for"
            )
        kept = np.flatnonzero((fewest <= frequencies) & (frequencies <= most))
        if not kept.size:
            raise InputError("no terms remain after pruning; lower min_df or raise max_df")
        if self.max_features is not None:
            totals = (frequencies if self.binary else terms.counts())[kept].astype(np.int64)
            kept = np.sort(kept[np.argsort(-totals, kind="stable")[: self.max_features]])
        return kept

    def _learn_weights(self, frequencies: NDArray[np.uint64], documents: int) -> dict[str, Any]:
        return {}

    def _matrix(self, terms: _core.Terms, fitted: dict[str, Any]) -> csr_matrix:
        dtype = _numeric_type(self.dtype)
        counts, columns, starts = terms.matrix(dtype.name, bool(self.binary), False, None, None)
        if (
            counts.dtype != dtype
            and dtype.kind != "b"
            and (highest := counts.max(initial=0)) > np.iinfo(dtype).max
        ):
            raise InputError(
                f"a term occurs {highest} times in one text, too many for {dtype}; use a wider dtype"
            )
        return _csr(counts.astype(dtype, copy=False), columns, starts, len(fitted["_words"]))

    def __sklearn_is_fitted__(self) -> bool:
        return "_words" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    def _contents(self) -> Contents:
        check_is_fitted(self)
        name = self.analyzer if isinstance(self.analyzer, str) else None
        return Contents([self._cut, self._words], self._parameters() | {"analyzer": name})

    def _restore(self, container: _core.Container) -> None:
        parameters = json.loads(container.parameters_json)
        self._cut, self._words, self._vocabulary = container.cut(), container.words(), None
        parameters["analyzer"] = parameters["analyzer"] or _cut.wrap(self._cut)
        parameters["ngram_range"] = tuple(parameters["ngram_range"])
        parameters["dtype"] = _numeric_type(parameters["dtype"]).type
        self.__dict__.update(
            {name: parameters[name] for name in self._get_param_names() if name in parameters}
        )
        self._parameters()

    def __getstate__(self) -> tuple[bytes | None, dict[str, Any]]:
        others = {name: value for name, value in vars(self).items() if name not in self._FITTED}
        return super().__getstate__() if self.__sklearn_is_fitted__() else None, others

    def __setstate__(self, state: tuple[bytes | None, dict[str, Any]]) -> None:
        saved, others = state
        if saved is not None:
            super().__setstate__(saved)
        self.__dict__.update(others)


class TfidfVectorizer(CountVectorizer):
    """Texts to a sparse matrix of TF-IDF weights. It takes CountVectorizer's parameters, and these.

    Args:
        norm: Scale each row to length 1 by this norm.
        use_idf: Multiply by `idf_`, which is `ln(documents / document frequency) + 1`.
        smooth_idf: Add one to both numbers in that ratio, as if one more document had every term.
        sublinear_tf: Replace each count by `1 + ln(count)`.
    """

    _kind = "tfidf-vectorizer"
    _FITTED = (*CountVectorizer._FITTED, "_idf")

    def __init__(
        self,
        *,
        analyzer: Literal["word"] | _cut.Cut = "word",
        lowercase: bool = True,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: Literal["l1", "l2"] | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        super().__init__(
            analyzer=analyzer,
            lowercase=lowercase,
            ngram_range=ngram_range,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            binary=binary,
            dtype=dtype,
        )
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    @property
    def idf_(self) -> NDArray[np.float64]:
        """Each column's inverse document frequency."""
        check_is_fitted(self)
        return self._idf

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {
            "dtype": _check.choice("dtype", _numeric_type(self.dtype).name, "float64", "float32"),
            "norm": _check.choice("norm", self.norm, "l2", "l1", None),
            "use_idf": _check.flag("use_idf", self.use_idf),
            "smooth_idf": _check.flag("smooth_idf", self.smooth_idf),
            "sublinear_tf": _check.flag("sublinear_tf", self.sublinear_tf),
        }

    def _learn_weights(self, frequencies: NDArray[np.uint64], documents: int) -> dict[str, Any]:
        extra = float(self.smooth_idf)
        return {"_idf": np.log((documents + extra) / (frequencies + extra)) + 1}

    def _matrix(self, terms: _core.Terms, fitted: dict[str, Any]) -> csr_matrix:
        idf = fitted["_idf"] if self.use_idf else None
        arrays = terms.matrix(
            _numeric_type(self.dtype).name, bool(self.binary), bool(self.sublinear_tf), idf, self.norm
        )
        return _csr(*arrays, len(fitted["_words"]))

    def _contents(self) -> Contents:
        contents = super()._contents()
        contents.arrays["idf"] = self._idf
        return contents

    def _restore(self, container: _core.Container) -> None:
        super()._restore(container)
        self._idf: NDArray[np.float64] = container.f64("idf")
        if len(self._idf) != len(self._words):
            raise InputError("idf and the vocabulary differ in length")


def _count_or_share(name: str, value: object) -> float:
    if isinstance(value, Integral):
        return _check.whole(name, value, 0)
    return _check.number(f"{name}, if a float,", value, 0, 1)


def _numeric_type(dtype: Any) -> np.dtype[Any]:
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except TypeError:
        found = np.dtype(object)
    if found.kind not in "biu" and found.name not in ("float32", "float64"):
        raise InputError(f"dtype must be an integer type, bool, float32 or float64, not {dtype!r}")
    return found


def _csr(
    values: NDArray[Any], columns: NDArray[np.int32], starts: NDArray[np.int64], width: int
) -> csr_matrix:
    matrix = csr_matrix((values, columns, starts), shape=(len(starts) - 1, width))
    matrix.has_canonical_format = True
    return matrix
