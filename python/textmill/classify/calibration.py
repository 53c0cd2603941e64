"""Scores to probabilities: a logistic regression on the scores of held-out texts.

A class's logit is a bias, plus each table of scores times a scale. A softmax makes probabilities of the logits, or
for several labels a sigmoid of each.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import expit, log_expit

Floats = NDArray[np.float64]

# Parameters for each class take time in the cube of the classes, and many held-out texts. More classes share theirs.
MOST_OWN_PARAMETERS = 200
# In logits, a class is taken to be no rarer than this.
RAREST = -15.0
LEADING_LABELS = 3
MAX_STEPS = 50
TOLERANCE = 1e-2


class Prior(NamedTuple):
    """A Gaussian belief about a coefficient, which decides where there are too few texts."""

    mean: float
    spread: float
    """The standard deviation of what all classes share."""
    own_spread: float = 0.0
    """That of each class's own part. At 0 the classes have one coefficient."""
    lowest: float = -np.inf


BLEND_SCALE = Prior(1.0, 1.0, lowest=0.25)


class HeldOut(NamedTuple):
    truth: NDArray[np.bool_]
    """Whether each text has each class."""
    weights: Floats
    is_multilabel: bool


class _Term(NamedTuple):
    values: Floats
    """A row for each text and a column for each class."""
    prior: Prior

    @property
    def size(self) -> int:
        return self.values.shape[1] if self.prior.own_spread else 1

    def shared(self) -> "_Term":
        return _Term(self.values, self.prior._replace(own_spread=0.0))

    def gathered(self, by_class: Floats) -> Floats:
        """Sums the last axis if the classes share their coefficient."""
        return by_class if self.prior.own_spread else by_class.sum(axis=-1, keepdims=True)


class _Point(NamedTuple):
    parameters: Floats
    """Each term's coefficients in turn."""
    loss: float
    probabilities: Floats


class _Objective:
    """The negative log posterior: the weighted cross-entropy, plus the prior's penalty."""

    def __init__(self, terms: list[_Term], held_out: HeldOut) -> None:
        self.terms, self.held_out = terms, held_out
        sizes = [term.size for term in terms]
        self.places = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
        self.prior_mean = np.repeat([term.prior.mean for term in terms], sizes)
        self.lower_bounds = np.repeat([term.prior.lowest for term in terms], sizes)
        covariances = (term.prior.spread**2 + term.prior.own_spread**2 * np.eye(term.size) for term in terms)
        self.prior_precision = np.linalg.inv(block_diag(*covariances))

    def at(self, parameters: Floats) -> _Point:
        truth, weights, is_multilabel = self.held_out
        logits = np.zeros(truth.shape)
        for term, place in zip(self.terms, self.places, strict=True):
            logits += term.values * parameters[place]
        if is_multilabel:
            probabilities = expit(logits)
            log_likelihoods = log_expit(np.where(truth, logits, -logits)).sum(axis=1)
        else:
            logits -= logits.max(axis=1, keepdims=True)
            probabilities = np.exp(logits)
            totals = probabilities.sum(axis=1)
            probabilities /= totals[:, None]
            log_likelihoods = logits[truth] - np.log(totals)
        deviation = parameters - self.prior_mean
        penalty = deviation @ self.prior_precision @ deviation / 2
        return _Point(parameters, float(penalty - weights @ log_likelihoods), probabilities)

    def gradient(self, point: _Point) -> Floats:
        errors = (point.probabilities - self.held_out.truth) * self.held_out.weights[:, None]
        parts = [term.gathered(np.einsum("ij,ij->j", errors, term.values)) for term in self.terms]
        return np.asarray(np.concatenate(parts) + self.prior_precision @ (point.parameters - self.prior_mean))

    def hessian(self, point: _Point) -> Floats:
        probabilities, weights = point.probabilities, self.held_out.weights[:, None]
        hessian = np.zeros_like(self.prior_precision)
        curvatures = weights * probabilities
        if self.held_out.is_multilabel:
            curvatures *= 1 - probabilities
        for (first, rows), (second, columns) in combinations_with_replacement(
            zip(self.terms, self.places, strict=True), 2
        ):
            by_class = np.einsum("ij,ij,ij->j", curvatures, first.values, second.values)
            if first.size == second.size > 1:
                hessian[rows, columns] = hessian[columns, rows] = np.diag(by_class)
            else:
                shape = first.size, second.size
                block = (first if first.size > 1 else second).gathered(by_class).reshape(shape)
                hessian[rows, columns], hessian[columns, rows] = block, block.T
        if not self.held_out.is_multilabel:
            # A row of `slopes` is the derivative of that text's log-sum-exp by each parameter.
            slopes = np.hstack([term.gathered(probabilities * term.values) for term in self.terms])
            hessian -= (weights * slopes).T @ slopes
        return np.asarray(hessian + self.prior_precision)


def fit(
    tables: list[tuple[Floats, Prior]], bias: Prior, prior_logits: Floats, held_out: HeldOut
) -> tuple[list[Floats], Floats]:
    """For each table of scores, each class's scale; and each class's bias."""
    shape = held_out.truth.shape
    terms = [_Term(*table) for table in tables]
    constant = _Term(np.broadcast_to(1.0, shape), bias)
    if shape[1] > MOST_OWN_PARAMETERS:
        terms, constant = [term.shared() for term in terms], constant.shared()
    elif not held_out.is_multilabel:
        *scales, biases = _minimum([*terms, constant], held_out)
        return scales, biases

    # A class's bias also follows from how common it is.
    commonness = np.maximum(prior_logits, RAREST)
    commonness -= commonness.mean()
    terms.append(_Term(np.broadcast_to(commonness, shape), Prior(0.0, 1.0)))
    *scales, slope, biases = (
        _blend_for_ranking(terms, constant, held_out)
        if held_out.is_multilabel
        else _minimum([*terms, constant], held_out)
    )
    return scales, biases + slope * commonness


def _blend_for_ranking(terms: list[_Term], constant: _Term, held_out: HeldOut) -> list[Floats]:
    """As `_minimum`, but the terms' shares are those that best order each text's leading labels.

    Nearly all labels are absent from a text, and a fit to all of them would order the few that matter worse.
    """
    leading = np.argsort(-terms[0].values, axis=1, kind="stable")[:, :LEADING_LABELS]
    narrowed = [
        _Term(np.take_along_axis(term.values, leading, axis=1), term.prior).shared()
        for term in (*terms, constant)
    ]
    truth = np.take_along_axis(held_out.truth, leading, axis=1)
    shares = [share[0] for share in _minimum(narrowed, held_out._replace(truth=truth))[:-1]]
    blend = np.tensordot(shares, [term.values for term in terms], axes=1)
    scale, biases = _minimum([_Term(blend, BLEND_SCALE), constant], held_out)
    return [*(share * scale for share in shares), biases]


def _minimum(terms: list[_Term], held_out: HeldOut) -> list[Floats]:
    """Each term's coefficient for each class, by Newton's method."""
    objective = _Objective(terms, held_out)
    point = objective.at(objective.prior_mean)
    for _ in range(MAX_STEPS):
        gradient, hessian = objective.gradient(point), objective.hessian(point)
        # A scale that presses against its bound stays there, and the others make up for it.
        is_free = (point.parameters > objective.lower_bounds) | (gradient < 0)
        step = np.zeros_like(gradient)
        step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], gradient[is_free])
        if gradient @ step < TOLERANCE:
            break
        point = _line_search(objective, point, step)
    classes = held_out.truth.shape[1]
    return [np.resize(point.parameters[place], classes) for place in objective.places]


def _line_search(objective: _Objective, start: _Point, step: Floats) -> _Point:
    """Halves the step until it does not raise the loss."""
    while (
        trial := objective.at(np.maximum(start.parameters - step, objective.lower_bounds))
    ).loss > start.loss:
        step = step / 2
    return trial
