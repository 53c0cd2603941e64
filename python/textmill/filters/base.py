"""What every filter is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmill.corpus import inputs
from textmill.errors import InputError


class Verdicts(NamedTuple):
    """A filter's findings, with an item for each text."""

    passed: NDArray[np.bool_]
    scores: NDArray[Any] | None = None
    details: NDArray[Any] | None = None
    """Strings, such as the labels; None where there is nothing to say."""
    totals: tuple[float, ...] = ()
    """Sums over the texts, which the filter's `review` gets at the end of a corpus."""


class Filter(ABC):
    """Decides which texts stay. Call it with texts to get their `Verdicts`.

    A subclass of your own gets a list of texts at a time, so it can run a model on a batch.
    """

    score_name: ClassVar[str | None] = None
    """What a report calls the score, if there is one; and likewise the detail."""
    detail_name: ClassVar[str | None] = None

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"name must be a string, not {name!r}")
        self._name = name

    @property
    def name(self) -> str:
        """The reason that `clean` gives for the documents that it drops."""
        return self._name

    @property
    def is_users_own(self) -> bool:
        """Whether it runs code that is not textmill's."""
        return not type(self).__module__.startswith("textmill.")

    @abstractmethod
    def __call__(self, texts: inputs.Texts) -> Verdicts: ...

    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """All that its verdicts depend on, as plain values. A run is resumed only if these are the same."""

    def review(self, *totals: float) -> None:
        """May warn of what the totals of all its `Verdicts` show. By default it does not."""
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self._name!r})"
