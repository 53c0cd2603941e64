"""The quality and repetition rules of Gopher (Rae et al., 2021, appendix A)."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import check
from textmill.analyzer import stop_lists
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.filters.base import Filter, Verdicts

STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")
TOP_NGRAMS = [f"top_{n}_gram" for n in range(2, 5)]
DUPLICATE_NGRAMS = [f"duplicate_{n}_grams" for n in range(5, 11)]
# The core gives them in this order.
MEASURES = [
    *("words", "mean_word_length", "hashes", "ellipses", "alphabetic_words", "stop_words"),
    *("bullet_lines", "ellipsis_lines"),
    *(
        "duplicate_paragraphs",
        "duplicate_paragraph_characters",
        "duplicate_lines",
        "duplicate_line_characters",
    ),
    *TOP_NGRAMS,
    *DUPLICATE_NGRAMS,
]


class Gopher(Filter):
    """Drops what is not prose, or repeats itself. The rules are for English; None turns one off.

    The score is the number of rules that a text breaks, and the detail is the first of those.

    Args:
        min_words: A word is a token with a letter or a digit.
        max_words: Likewise.
        min_mean_word_length: In characters.
        max_mean_word_length: Likewise.
        max_symbol_ratio: Of `#` to all tokens, and likewise of ellipses.
        min_alphabetic_words: The share of all tokens, punctuation too, that have a letter.
        min_stop_words: How many of `stop_words` must occur.
        stop_words: As they are written, in their case; or the name of a list, such as "polish".
        max_bullet_lines: The share of the lines that start with `•` or `-`.
        max_ellipsis_lines: The share that end in an ellipsis.
        max_duplicate_paragraphs: The share of the paragraphs that repeat an earlier one.
        max_duplicate_paragraph_characters: Their share of the characters.
        max_duplicate_lines: The share of the lines that repeat an earlier one.
        max_duplicate_line_characters: Their share of the characters.
        max_top_ngrams: For n of 2, 3 and 4, the share of the characters in the commonest n-gram.
        max_duplicate_ngrams: For n from 5 to 10, the share of the characters in n-grams that repeat an earlier one.
        name: For the report.
    """

    score_name, detail_name = "broken_rules", "rule"

    def __init__(
        self,
        *,
        min_words: int | None = 50,
        max_words: int | None = 100_000,
        min_mean_word_length: float | None = 3,
        max_mean_word_length: float | None = 10,
        max_symbol_ratio: float | None = 0.1,
        min_alphabetic_words: float | None = 0.8,
        min_stop_words: int | None = 2,
        stop_words: Iterable[str] = STOP_WORDS,
        max_bullet_lines: float | None = 0.9,
        max_ellipsis_lines: float | None = 0.3,
        max_duplicate_paragraphs: float | None = 0.3,
        max_duplicate_paragraph_characters: float | None = 0.2,
        max_duplicate_lines: float | None = 0.3,
        max_duplicate_line_characters: float | None = 0.2,
        max_top_ngrams: Sequence[float | None] | None = (0.2, 0.18, 0.16),
        max_duplicate_ngrams: Sequence[float | None] | None = (0.15, 0.14, 0.13, 0.12, 0.11, 0.1),
        name: str = "gopher",
    ) -> None:
        super().__init__(name)
        listed = stop_lists.stop_words(stop_words) if isinstance(stop_words, str) else stop_words
        self._stop_words = sorted(set(check.strings("stop_words", listed)))
        self._lowest = _limits(
            words=_amount("min_words", min_words),
            mean_word_length=_amount("min_mean_word_length", min_mean_word_length),
            alphabetic_words=_share("min_alphabetic_words", min_alphabetic_words),
            stop_words=_amount("min_stop_words", min_stop_words, len(self._stop_words)),
        )
        self._highest = _limits(
            words=_amount("max_words", max_words),
            mean_word_length=_amount("max_mean_word_length", max_mean_word_length),
            hashes=_amount("max_symbol_ratio", max_symbol_ratio),
            ellipses=_amount("max_symbol_ratio", max_symbol_ratio),
            bullet_lines=_share("max_bullet_lines", max_bullet_lines),
            ellipsis_lines=_share("max_ellipsis_lines", max_ellipsis_lines),
            duplicate_paragraphs=_share("max_duplicate_paragraphs", max_duplicate_paragraphs),
            duplicate_paragraph_characters=_share(
                "max_duplicate_paragraph_characters", max_duplicate_paragraph_characters
            ),
            duplicate_lines=_share("max_duplicate_lines", max_duplicate_lines),
            duplicate_line_characters=_share("max_duplicate_line_characters", max_duplicate_line_characters),
            **_shares("max_top_ngrams", max_top_ngrams, TOP_NGRAMS),
            **_shares("max_duplicate_ngrams", max_duplicate_ngrams, DUPLICATE_NGRAMS),
        )
        for measure, lowest in self._lowest.items():
            if lowest > self._highest.get(measure, math.inf):
                raise InputError(f"min_{measure} is above max_{measure}, so no text would pass")

    def measure(self, texts: inputs.Texts) -> dict[str, NDArray[np.float64]]:
        """What the rules compare with their thresholds, for each text. It helps in choosing those."""
        table = _core.gopher_measures(texts, self._stop_words).reshape(-1, len(MEASURES))
        return dict(zip(MEASURES, table.T, strict=True))

    def __call__(self, texts: inputs.Texts) -> Verdicts:
        is_broken = np.column_stack(
            [
                (values < self._lowest.get(name, 0)) | (values > self._highest.get(name, math.inf))
                for name, values in self.measure(texts).items()
            ]
        )
        counts, first = is_broken.sum(axis=1), np.array(MEASURES, object)[is_broken.argmax(axis=1)]
        first[counts == 0] = None
        return Verdicts(counts == 0, counts, first)

    def settings(self) -> dict[str, Any]:
        """The thresholds."""
        return {"lowest": self._lowest, "highest": self._highest, "stop_words": self._stop_words}


def _limits(**limits: float | None) -> dict[str, float]:
    return {measure: limit for measure, limit in limits.items() if limit is not None}


def _amount(name: str, value: object, most: float = math.inf) -> float | None:
    return None if value is None else check.number(name, value, 0, most)


def _share(name: str, value: object) -> float | None:
    return _amount(name, value, 1)


def _shares(name: str, values: object, measures: list[str]) -> dict[str, float | None]:
    if values is None:
        return {}
    if not isinstance(values, tuple | list) or len(values) != len(measures):
        raise InputError(f"{name} must be {len(measures)} shares, one for each n, not {values!r}")
    return {measure: _share(name, value) for measure, value in zip(measures, values, strict=True)}
