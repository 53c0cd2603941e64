"""Scores to probabilities: a scale and a bias for each class, and then a softmax."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

Floats = NDArray[np.float64]

# Gaussian priors, which decide where the texts are too few to. Fitted scales are near
# USUAL_SCALE times the root of the number of classes.
USUAL_SCALE, COMMON_SPREAD, SCALE_SPREAD, BIAS_SPREAD = 1.3, 2.0, 2.0, 2.0
# Below zero, evidence for a class would count against it.
SMALLEST_SCALE = 0.5


def fit(scores: Floats, label_ids: NDArray[np.uint32], weights: Floats) -> tuple[Floats, Floats]:
    """The likeliest scales and biases, by Newton's method. `scores` are of rows that the scorer had not seen."""
    rows, classes = np.arange(len(scores)), scores.shape[1]
    start = np.repeat([USUAL_SCALE * classes**0.5, 0.0], classes)
    lowest = np.repeat([SMALLEST_SCALE, -np.inf], classes)
    prior = np.eye(2 * classes) / BIAS_SPREAD**2
    prior[:classes, :classes] = np.linalg.inv(COMMON_SPREAD**2 + SCALE_SPREAD**2 * np.eye(classes))

    def judged(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores * point[:classes] + point[classes:], axis=1)
        return float((point - start) @ prior @ (point - start) / 2 - weights @ logs[rows, label_ids]), np.exp(
            logs
        )

    point, (loss, probabilities) = start, judged(start)
    for _ in range(50):
        slopes = np.hstack([probabilities * scores, probabilities])
        weighted = slopes * weights[:, None]
        true_sums = [np.bincount(label_ids, weights * part, classes) for part in (scores[rows, label_ids], 1)]
        gradient = weighted.sum(axis=0) - np.concatenate(true_sums) + prior @ (point - start)
        both, ones = np.split(weighted.sum(axis=0), 2)
        squares = np.einsum("ij,ij->j", weighted[:, :classes], scores)
        curvature = (
            np.block([[np.diag(squares), np.diag(both)], [np.diag(both), np.diag(ones)]])
            - weighted.T @ slopes
        )
        # A scale that presses against its limit stays there, and the others make up for it.
        free = (point > lowest) | (gradient < 0)
        step = np.zeros_like(point)
        step[free] = np.linalg.solve((curvature + prior)[np.ix_(free, free)], gradient[free])
        if gradient @ step < 1e-2:
            break
        while (trial := judged(np.maximum(point - step, lowest)))[0] > loss:
            step /= 2
        point, (loss, probabilities) = np.maximum(point - step, lowest), trial
    return point[:classes], point[classes:]
