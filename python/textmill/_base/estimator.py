"""What textmill's scikit-learn estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from textmill._base import check, matrices
from textmill._base.model import Model
from textmill._base.turns import turn_of
from textmill.errors import InputError


class Estimator(Model, BaseEstimator):  # type: ignore[misc]
    """It pickles as its container's bytes, with its parameters beside them, since those may be callables."""

    # These attributes are restored from the container.
    _FITTED: ClassVar[tuple[str, ...]] = ()

    def __sklearn_is_fitted__(self) -> bool:
        return vars(self).get(self._FITTED[0]) is not None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        parameters: str = super().__repr__(N_CHAR_MAX)
        facts = self.__sklearn_is_fitted__() and self._learned_facts()
        # The facts go in a comment, so that the repr still evaluates to the same estimator.
        return f"{parameters}  # {facts}" if facts else parameters

    def _learned_facts(self) -> str:
        return ""

    def __getstate__(self) -> tuple[bytes | None, dict[str, Any]]:
        others = {name: value for name, value in vars(self).items() if name not in self._FITTED}
        return super().__getstate__() if self.__sklearn_is_fitted__() else None, others

    def __setstate__(self, state: tuple[bytes | None, dict[str, Any]]) -> None:
        saved, others = state
        if saved is not None:
            super().__setstate__(saved)
        self.__dict__.update(others)

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A copy to fit, so that an error or Ctrl-C leaves the estimator as it was."""
        with turn_of(self):
            draft = self._snapshot()
            yield draft
            self.__dict__ = draft.__dict__

    def _snapshot(self) -> Self:
        """A copy that shares the arrays, which another thread's fit does not reach."""
        copy = object.__new__(type(self))
        copy.__dict__.update(vars(self))
        return copy

    def _input_facts(self) -> dict[str, Any]:
        """What `_validated` has learned."""
        names = getattr(self, "feature_names_in_", None)
        return {
            "features": getattr(self, "n_features_in_", None),
            "names": None if names is None else list(names),
        }

    def _restore_input_facts(self, saved: dict[str, Any]) -> None:
        if saved["features"] is not None:
            self.n_features_in_ = check.whole("the number of features", saved["features"], 1)
        if saved["names"] is not None:
            self.feature_names_in_ = np.array(check.strings("names", saved["names"]), dtype=object)

    def _require_fitted(self) -> None:
        # scikit-learn's check, which words the error, takes as long as a small call does.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _plain(self, X: Any) -> matrices.CoreMatrix | None:
        """The core's form of an ordinary sparse matrix that fits the fitted model. Any other needs `_validated`."""
        matrix, fitted = matrices.plain(X), vars(self)
        fits = (
            matrix is not None
            and matrix[3] == fitted.get("n_features_in_")
            and "feature_names_in_" not in fitted
        )
        return matrix if fits else None

    def _validated(self, X: Any, *y: Any, **options: Any) -> Any:
        with as_input_error():
            return validate_data(self, matrices.sound(X), *y, accept_sparse="csr", **options)


@contextmanager
def as_input_error() -> Iterator[None]:
    """For scikit-learn's checks."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
