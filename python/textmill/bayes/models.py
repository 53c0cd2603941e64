"""Naive Bayes on matrices of counts, with scikit-learn's names and results."""

import json
import os
import reprlib
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix, issparse
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import binarize
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative

from textmill import _core
from textmill._base import check, labels, matrices
from textmill._base.estimator import Estimator, as_input_error
from textmill._base.model import Contents
from textmill.errors import InputError

Floats = NDArray[np.float64]

SMALLEST_ALPHA = 1e-10


def class_sums(
    X: csr_matrix, label_ids: NDArray[np.uint32], weights: Floats, classes: int, *, exactly: bool = False
) -> csr_matrix:
    """A row for each class: the weighted sum of its rows."""
    return matrices.from_core(
        _core.class_sums(matrices.to_core(X), label_ids, weights, classes, exactly), X.shape[1]
    )


def _by_feature(table: Floats) -> Floats:
    """A table with a row for each class, as the core takes it: a feature's numbers stand together."""
    return matrices.flat(table.T, np.float64)


def _by_class(table: Floats, classes: int) -> Floats:
    """The reverse. Neither copies, so the fitted tables are in Fortran order."""
    return table.reshape(-1, classes).T


def _log_shares(counts: Floats, alpha: Floats, *, complement: bool = False) -> Floats:
    """`log(smoothed / smoothed.sum(axis=1))`, where `smoothed` is `alpha` plus a class's counts, or all the others'."""
    logs = _core.log_shares(_by_feature(counts), len(counts), matrices.flat(alpha, np.float64), complement)
    return _by_class(logs, len(counts))


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    with as_input_error():
        weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,) or not weights.any():
        raise InputError(
            f"sample_weight must have a number for each of the {rows} rows, and not all zero weights"
        )
    # The core would misread a field of a record array, whose stride is no multiple of its size.
    return np.require(weights, float, ["C", "A"])


def accuracy(
    predicted: NDArray[Any], y: Any, classes: NDArray[Any], sample_weight: ArrayLike | None
) -> float:
    true = labels.as_classes(y, classes)
    if len(predicted) != len(true):
        raise InputError(f"got {len(predicted)} texts but {len(true)} labels")
    right = [ours == theirs for ours, theirs in zip(predicted.tolist(), true, strict=True)]
    return float(np.average(right, weights=checked_weights(sample_weight, len(right))))


class NaiveBayes(ClassifierMixin, Estimator):  # type: ignore[misc]
    _FITTED = ("feature_count_", "class_count_", "feature_log_prob_", "class_log_prior_")
    feature_count_: Floats
    class_count_: Floats

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        self.alpha, self.force_alpha = alpha, force_alpha
        self.fit_prior, self.class_prior = fit_prior, class_prior

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Count each class's features, and work out their probabilities."""
        with self._draft() as draft:
            draft._add(X, y, sample_weight, None, first=True)  # noqa: SLF001 (a copy of self)
        return self

    def partial_fit(
        self, X: Any, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add to the counts. The first call needs all the `classes` that there will be."""
        if classes is not None and len(np.unique(classes)) != np.size(classes):
            raise InputError("classes= must have each class once")
        with self._draft() as draft:
            first = not draft.__sklearn_is_fitted__()
            if first and classes is None:
                raise InputError("the first call of partial_fit needs classes=")
            if not first and classes is not None and not np.array_equal(np.unique(classes), draft.classes_):
                raise InputError(f"classes={classes!r} differs from the first call's, {draft.classes_!r}")
            draft._add(X, y, sample_weight, classes, first)  # noqa: SLF001 (a copy of self)
        return self

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Each class's score for each row."""
        self._require_fitted()
        fitted: Self = self._snapshot()
        if fitted._plain(X) is None:
            X = fitted._validated(X, reset=False)
        X = fitted._features(X)
        weights, offsets = fitted._weights()
        if not issparse(X):
            return np.asarray(X @ weights.T + offsets)
        scores = _core.class_scores(matrices.to_core(X), _by_feature(weights), len(weights))
        return scores.reshape(-1, len(weights)) + offsets

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(log_softmax(self.predict_joint_log_proba(X), axis=1))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability for each row, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows that get the right label."""
        predicted, given = self.predict(X), np.asarray(y, dtype=object)
        column = given.ravel() if given.shape[1:] == (1,) else given
        return accuracy(predicted, column, self.classes_, sample_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file."""
        check_is_fitted(self)
        labels.require_saveable(self.classes_)
        super().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = not isinstance(self, BernoulliNB)
        return tags

    def _learned_facts(self) -> str:
        return f"classes {reprlib.repr(self.classes_.tolist())}, {self.n_features_in_:,} features"

    def _add(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, classes: ArrayLike | None, first: bool
    ) -> None:
        self._parameters()
        X, y = self._validated(X, y, reset=first)
        X, weights = self._features(X), checked_weights(sample_weight, len(y))
        with as_input_error():
            check_classification_targets(y)
            if not isinstance(self, BernoulliNB):
                check_non_negative(X, type(self).__name__)
        if first:
            self.classes_ = np.unique(y if classes is None else classes)
        seen, label_ids = np.unique(y, return_inverse=True)
        if len(unknown := seen[~np.isin(seen, self.classes_)]):
            raise InputError(f"the label {unknown[0]!r} is not among the classes of the first call")
        label_ids, count = np.searchsorted(self.classes_, seen)[label_ids], len(self.classes_)
        sums = class_sums(X if issparse(X) else csr_matrix(X), label_ids.astype(np.uint32), weights, count)
        earlier = None if first else _by_feature(self.feature_count_)
        self.feature_count_ = _by_class(_core.added_counts(earlier, matrices.to_core(sums)), count)
        self.class_count_ = np.add(np.bincount(label_ids, weights, count), 0 if first else self.class_count_)
        self.feature_log_prob_ = self._log_probabilities(self._check_alpha())
        self.class_log_prior_ = self._log_prior()

    def _check_alpha(self) -> Floats:
        alpha = np.asarray(self.alpha, dtype=float)
        if alpha.shape not in ((), (self.n_features_in_ if alpha.ndim else 0,)):
            raise InputError(
                f"alpha must be one number, or one for each of the {self.n_features_in_} features"
            )
        if alpha.min() < SMALLEST_ALPHA and not self.force_alpha:
            warnings.warn(f"alpha is raised to {SMALLEST_ALPHA}, unless force_alpha=True", stacklevel=4)
            return np.asarray(np.maximum(alpha, SMALLEST_ALPHA))
        return alpha

    def _log_prior(self) -> Floats:
        if self.class_prior is None:
            counts = self.class_count_ if self.fit_prior else np.ones(len(self.classes_))
            prior = counts / counts.sum()
        elif (prior := np.asarray(self.class_prior, dtype=float)).shape != self.classes_.shape:
            raise InputError(f"class_prior must have a number for each of the {len(self.classes_)} classes")
        # A class may have no rows yet.
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(prior))

    def _features(self, X: Any) -> Any:
        return X

    def _log_probabilities(self, alpha: Floats) -> Floats:
        raise NotImplementedError

    def _weights(self) -> tuple[Floats, Floats]:
        """A row's scores are its dot products with the first, plus the second."""
        return self.feature_log_prob_, self.class_log_prior_

    def _parameters(self) -> dict[str, Any]:
        return {
            "alpha": _amounts("alpha", self.alpha),
            "class_prior": None if self.class_prior is None else _amounts("class_prior", self.class_prior),
            "force_alpha": check.flag("force_alpha", self.force_alpha),
            "fit_prior": check.flag("fit_prior", self.fit_prior),
        }

    def _contents(self) -> Contents:
        check_is_fitted(self)
        facts = {"given": self._parameters(), "classes": labels.to_json(self.classes_)} | self._input_facts()
        return Contents(
            [], facts, {name: np.asarray(getattr(self, name), float).ravel("F") for name in self._FITTED}
        )

    def _restore(self, container: _core.Container) -> None:
        saved = json.loads(container.parameters_json)
        self.__dict__.update({name: value for name, value in saved["given"].items() if name in _PARAMETERS})
        self._parameters()
        self._restore_input_facts(saved)
        self.classes_ = labels.from_json(saved["classes"])
        for name in self._FITTED:
            shape = (len(self.classes_), self.n_features_in_)[: 2 if name.startswith("feature") else 1]
            if (array := container.f64(name)).size != np.prod(shape, dtype=object) or not array.size:
                raise InputError(f"{name} does not fit the classes and features")
            setattr(self, name, array.reshape(shape, order="F"))


_PARAMETERS = ("alpha", "force_alpha", "fit_prior", "class_prior", "norm", "binarize")


def _amounts(name: str, value: Any) -> Any:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{name} must be made of numbers of at least 0, not {value!r}")
    return array.tolist()


class MultinomialNB(NaiveBayes):
    """A class draws each of a document's words from its own distribution.

    Args:
        alpha: Added to every count; one number, or one for each feature.
        force_alpha: If False, alpha is at least 1e-10.
        fit_prior: If False, classes are equally likely.
        class_prior: Each class's probability, in place of its share of the rows.
    """

    _kind = "multinomial-nb"

    def _log_probabilities(self, alpha: Floats) -> Floats:
        return _log_shares(self.feature_count_, alpha)


class ComplementNB(NaiveBayes):
    """A class wins by how badly all the others explain a document (Rennie et al., 2003). It suits uneven classes.

    It takes MultinomialNB's parameters, and `norm`, which scales each class's weights to sum to 1.
    """

    _kind = "complement-nb"

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        norm: bool = False,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.norm = norm

    @property
    def feature_all_(self) -> Floats:
        """Each feature's count in all classes."""
        return np.asarray(self.feature_count_.sum(axis=0))

    def _log_probabilities(self, alpha: Floats) -> Floats:
        logs = _log_shares(self.feature_count_, alpha, complement=True)
        logs /= logs.sum(axis=1, keepdims=True) if self.norm else -1
        return logs

    def _weights(self) -> tuple[Floats, Floats]:
        return self.feature_log_prob_, self.class_log_prior_ if len(self.classes_) == 1 else np.zeros(1)

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {"norm": check.flag("norm", self.norm)}


class BernoulliNB(NaiveBayes):
    """A class decides for each word whether a document has it, so an absent word is evidence too.

    It takes MultinomialNB's parameters, and `binarize`: values above it are present. None means that they are
    0 or 1 already.
    """

    _kind = "bernoulli-nb"

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    def _features(self, X: Any) -> Any:
        return X if self.binarize is None else binarize(X, threshold=self.binarize)

    def _log_probabilities(self, alpha: Floats) -> Floats:
        return np.asarray(
            np.log(self.feature_count_ + alpha) - np.log(self.class_count_[:, None] + 2 * alpha)
        )

    def _weights(self) -> tuple[Floats, Floats]:
        classes = len(self.feature_log_prob_)
        odds, all_absent = _core.log_odds(_by_feature(self.feature_log_prob_), classes)
        return _by_class(odds, classes), self.class_log_prior_ + all_absent

    def _parameters(self) -> dict[str, Any]:
        threshold = None if self.binarize is None else check.number("binarize", self.binarize, 0)
        return super()._parameters() | {"binarize": threshold}
