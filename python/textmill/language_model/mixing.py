"""The weights of a mix of models."""

from collections.abc import Sequence

import numpy as np

from textmill import _core
from textmill._base import check
from textmill.corpus import inputs
from textmill.errors import InputError

MOST_ITERATIONS = 500
TOLERANCE = 1e-6
# A model keeps this much even if the held-out text has no use for it, so that its own words stay possible.
LEAST_TUNED_WEIGHT = 1e-4


def checked_weights(weights: Sequence[float] | None, count: int) -> list[float]:
    """Only the ratios count. By default all are alike."""
    given = [1.0] * count if weights is None else check.items("weights", weights)
    numbers = [check.number("each of weights", weight, 0, 1e300) for weight in given]
    if len(numbers) != count or not any(numbers):
        raise InputError(f"weights must have a number for each of the {count} models, and not only zeros")
    return [number / sum(numbers) for number in numbers]


def tuned_weights(models: list[_core.LanguageModel], texts: inputs.TextsOrTokens) -> list[float]:
    """Those under which the texts are likeliest, by expectation maximization."""
    inputs.refuse_file_names(texts)
    # Each model reads them, and a generator could be read only once.
    kept = [text if isinstance(text, str) else list(text) for text in inputs.items(texts)]
    with_words = [text for text in kept if (text.strip() if isinstance(text, str) else text)]
    scores, is_unknown = map(
        np.array, zip(*(model.all_word_scores(with_words) for model in models), strict=True)
    )
    # As in the mix, a model gives nothing to a word that only others know.
    scores = np.where(is_unknown & ~is_unknown.all(axis=0), -np.inf, scores)
    scores = scores[:, np.isfinite(scores).any(axis=0)].astype(float)
    if not scores.size:
        raise InputError("tune= has no words to which any of the models gives a probability")
    # Only the models' ratios for a word matter, so its best score is taken off to avoid underflow.
    probabilities = 10 ** (scores - scores.max(axis=0))
    weights = np.full(len(models), 1 / len(models))
    for _ in range(MOST_ITERATIONS):
        earlier = weights
        mixed = earlier @ probabilities
        # A model's new weight is its share of each word's mixed probability, averaged over the words.
        weights = earlier * (probabilities @ (1 / mixed)) / len(mixed)
        if np.abs(weights - earlier).max() < TOLERANCE:
            break
    return checked_weights(np.maximum(weights, LEAST_TUNED_WEIGHT).tolist(), len(models))
