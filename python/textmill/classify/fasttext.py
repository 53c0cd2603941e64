"""Classifiers that fastText has trained."""

import os
import reprlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import check
from textmill._base.model import Contents, Model, is_container
from textmill.corpus.inputs import TextsOrTokens
from textmill.corpus.split import model_file
from textmill.errors import InputError


class FastTextClassifier(Model):
    """A supervised fastText model, such as lid.176 for languages, with fastText's labels and probabilities.

    It comes from `load`. A text is read as one line: a line break in it counts as a space.
    """

    _kind = "fasttext-classifier"
    classes_: NDArray[Any]
    """The labels without `__label__`, sorted."""

    def __init__(self, core: _core.FastTextClassifier) -> None:
        if not isinstance(core, _core.FastTextClassifier):
            raise InputError(
                "open a fastText model with FastTextClassifier.load(path), or train a TextClassifier"
            )
        self._core = core
        self.classes_ = np.array(core.classes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read fastText's .bin or .ftz file, compressed or not; or open what `save` wrote."""
        if is_container(check.path(path)):
            return cls._open(path)
        return cls(_core.FastTextClassifier.read(model_file(path, None, "strict")))

    def predict(self, X: TextsOrTokens) -> NDArray[Any]:
        """Each text's likeliest label."""
        return self.classes_[self._core.predict(X)]

    def predict_proba(self, X: TextsOrTokens) -> NDArray[np.float32]:
        """Each class's probability, in the order of `classes_`. As in fastText, each is about 0.00001 too high."""
        return self._core.probabilities(X).reshape(-1, len(self.classes_))

    def top(
        self, texts: TextsOrTokens, k: int | None = 1, threshold: float = 0.0
    ) -> list[list[tuple[str, float]]]:
        """For each text, its likeliest labels with their probabilities, the likeliest first.

        Args:
            texts: The texts to label.
            k: The most labels for a text; None for all.
            threshold: Labels with a lower probability are left out.
        """
        return self._core.top(texts, check.limit("k", k, 1), check.number("threshold", threshold, 0, 1))

    def score(self, X: TextsOrTokens, y: Any = None) -> float:
        """The share of the texts whose likeliest label is right, which fastText calls precision at 1.

        Args:
            X: Texts, or without `y` a Corpus that has labels.
            y: For each text a label, or a list of labels of which any is right.
        """
        # Only scoring needs modules that import scikit-learn, which takes a second.
        from textmill.classify.label_lists import predicted_and_true

        pairs = predicted_and_true(self.predict, X, y, self.classes_)
        return sum(predicted in true for [predicted], true in pairs) / len(pairs)

    def __repr__(self) -> str:
        return f"FastTextClassifier(classes={reprlib.repr(self.classes_.tolist())}, words={self._core.word_count})"

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: "_core.Container") -> None:
        FastTextClassifier.__init__(self, container.fasttext_classifier())
