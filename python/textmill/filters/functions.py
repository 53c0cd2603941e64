"""The user's own function as a filter."""

import re
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from textmill._base import fingerprints
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.filters.base import Filter, Verdicts


class Function(Filter):
    """Keeps the texts for which a function is true. `clean` makes one of each function that it is given.

    Args:
        keep: Takes a text, and says whether it stays: True or False, or a regex's match or None.
        name: By default the function's own, or "keep" for a lambda.
    """

    def __init__(self, keep: Callable[[str], object], *, name: str | None = None) -> None:
        if isinstance(keep, type) and issubclass(keep, Filter):
            raise InputError(f"got the class {keep.__name__} for a filter; call it, as in {keep.__name__}()")
        if isinstance(keep, Filter):
            raise InputError(f"keep must be a function of one text; give {keep!r} in filters=[...]")
        if not callable(keep):
            raise InputError(f"keep and each of filters must be a function that takes a text, not {keep!r}")
        own = getattr(keep, "__name__", "")
        super().__init__((own if own.isidentifier() else "keep") if name is None else name)
        self._keep: Callable[[str], object] = keep

    def __call__(self, texts: inputs.Texts) -> Verdicts:
        answers = [self._truth_value(self._keep(text)) for text in inputs.items(texts)]
        return Verdicts(np.array(answers, dtype=np.bool_))

    @property
    def is_users_own(self) -> bool:
        """It always is."""
        return True

    def settings(self) -> dict[str, Any]:
        """A fingerprint of the function."""
        return {"function": fingerprints.of_function(self._keep)}

    def _truth_value(self, answer: object) -> bool:
        """Python would take `(False, "too short")`, "no" and a score of 0.01 for true."""
        is_flag = isinstance(answer, int | np.bool_ | np.integer) and answer in (0, 1)
        # A predicate such as `text and ...` returns an empty text itself.
        is_empty_text = isinstance(answer, str) and not answer
        if is_flag or is_empty_text or isinstance(answer, re.Match | None):
            return bool(answer)
        raise InputError(f"{self.name} must return a truth value, True or False, not {reprlib.repr(answer)}")
