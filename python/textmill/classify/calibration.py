"""Scores to probabilities: a scale and a bias for each class, and then a softmax."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

Floats = NDArray[np.float64]

# The parameters have Gaussian priors, which decide where there are too few texts. Fitted scales are near
# USUAL_SCALE times the root of the number of classes.
USUAL_SCALE = 1.3
# These are standard deviations: of a shift that all scales share, of each scale, and of each bias.
COMMON_SPREAD = 2.0
SCALE_SPREAD = 2.0
BIAS_SPREAD = 2.0
# Below zero, evidence for a class would count against it.
SMALLEST_SCALE = 0.5
MAX_STEPS = 50
TOLERANCE = 1e-2


class _Point(NamedTuple):
    parameters: Floats
    """All the scales, and then all the biases."""
    loss: float
    probabilities: Floats


class _Objective:
    """The negative log posterior: the weighted cross-entropy, plus the prior's penalty."""

    def __init__(self, scores: Floats, label_ids: NDArray[np.uint32], weights: Floats) -> None:
        classes = scores.shape[1]
        self.classes = classes
        self.scores = scores
        self.label_ids = label_ids
        self.weights = weights
        self.prior_mean = np.repeat([USUAL_SCALE * classes**0.5, 0.0], classes)
        scale_covariance = COMMON_SPREAD**2 + SCALE_SPREAD**2 * np.eye(classes)
        self.prior_precision = np.eye(2 * classes) / BIAS_SPREAD**2
        self.prior_precision[:classes, :classes] = np.linalg.inv(scale_covariance)

    def at(self, parameters: Floats) -> _Point:
        scales, biases = np.split(parameters, 2)
        log_probabilities = log_softmax(self.scores * scales + biases, axis=1)
        deviation = parameters - self.prior_mean
        penalty = deviation @ self.prior_precision @ deviation / 2
        log_likelihood = self.weights @ self._of_true_class(log_probabilities)
        return _Point(parameters, float(penalty - log_likelihood), np.exp(log_probabilities))

    def gradient_and_hessian(self, point: _Point) -> tuple[Floats, Floats]:
        # A row of `slopes` is the derivative of that row's log-sum-exp by each parameter.
        slopes = np.hstack([point.probabilities * self.scores, point.probabilities])
        weighted = slopes * self.weights[:, None]
        expected = weighted.sum(axis=0)
        true_scores = self.weights * self._of_true_class(self.scores)
        observed = np.concatenate([self._sum_by_class(true_scores), self._sum_by_class(self.weights)])
        gradient = expected - observed + self.prior_precision @ (point.parameters - self.prior_mean)

        scale_scale = np.diag(np.einsum("ij,ij->j", weighted[:, : self.classes], self.scores))
        scale_bias = np.diag(expected[: self.classes])
        bias_bias = np.diag(expected[self.classes :])
        hessian = np.block([[scale_scale, scale_bias], [scale_bias, bias_bias]]) - weighted.T @ slopes
        return gradient, hessian + self.prior_precision

    def _of_true_class(self, table: Floats) -> Floats:
        return table[np.arange(len(table)), self.label_ids]

    def _sum_by_class(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.label_ids, values, self.classes))


def fit(scores: Floats, label_ids: NDArray[np.uint32], weights: Floats) -> tuple[Floats, Floats]:
    """The likeliest scales and biases, by Newton's method. `scores` are of rows that the scorer had not seen."""
    objective = _Objective(scores, label_ids, weights)
    lower_bounds = np.repeat([SMALLEST_SCALE, -np.inf], objective.classes)
    point = objective.at(objective.prior_mean)
    for _ in range(MAX_STEPS):
        gradient, hessian = objective.gradient_and_hessian(point)
        # A scale that presses against its bound stays there, and the others make up for it.
        is_free = (point.parameters > lower_bounds) | (gradient < 0)
        step = np.zeros_like(gradient)
        step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], gradient[is_free])
        if gradient @ step < TOLERANCE:
            break
        point = _line_search(objective, point, step, lower_bounds)
    scales, biases = np.split(point.parameters, 2)
    return scales, biases


def _line_search(objective: _Objective, start: _Point, step: Floats, lower_bounds: Floats) -> _Point:
    """Halves the step until it does not raise the loss."""
    while (trial := objective.at(np.maximum(start.parameters - step, lower_bounds))).loss > start.loss:
        step = step / 2
    return trial
