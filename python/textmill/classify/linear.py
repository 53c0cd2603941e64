"""`model="linear"`: an SVM for each class, blended with Naive Bayes as far as held-out texts favour it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base.model import Contents
from textmill.classify import calibration, folds
from textmill.classify.calibration import Floats, HeldOut, Prior
from textmill.classify.training_set import TrainingSet
from textmill.vectorizers.rows import contents_of
from textmill.vectorizers.terms import Recipe

FOLDS = 4
# One fold may be all that is held out, so it must span texts that come in order of time or of source.
RUNS_PER_FOLD = 5
# Each held-out fold costs as much as the model itself, so they stop once they have this many texts.
ENOUGH_HELD_OUT = 2000
# More passes gained no accuracy on thousands of texts. On fewer they cost little, and make up this many steps.
FEWEST_PASSES, MOST_PASSES, STEPS = 4, 20, 10_000
# Below zero, evidence for a class would count against it.
BAYES_SCALE = Prior(0.2, 1.0, lowest=0.0)
BIAS = Prior(0.0, 2.0, own_spread=0.5)


class Supervision(NamedTuple):
    classes: int
    label_ids: NDArray[np.uint32]
    label_starts: NDArray[np.uint64]
    weights: Floats
    folds: folds.Folds
    sample: NDArray[np.uint32]
    """The texts whose held-out scores are wanted."""


@dataclass(frozen=True)
class LinearModel:
    recipe: Recipe
    core: _core.LinearModel

    @classmethod
    def fit(cls, recipe: Recipe, training_set: TrainingSet, cost: float, alpha: float) -> Self:
        counted, targets, copies, weights, calibration_weights = training_set
        classes, distinct = len(targets.classes), np.count_nonzero(copies.is_first)
        fold_of = folds.assign(targets, copies, FOLDS, RUNS_PER_FOLD)
        held_out_folds = min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / distinct))
        stands_for = folds.sample(targets, (fold_of < held_out_folds) & (calibration_weights > 0))
        sample = np.flatnonzero(stands_for).astype(np.uint32)
        starts = np.concatenate([[0], targets.counts.cumsum()]).astype(np.uint64)
        supervision = Supervision(classes, targets.ids, starts, weights, fold_of, sample)
        assert counted.bags is not None
        passes = min(MOST_PASSES, max(FEWEST_PASSES, STEPS // len(weights)))
        options: _core._LinearOptions = {
            "cost": cost,
            "passes": passes,
            "alpha": alpha,
            "folds": held_out_folds,
        }
        training = _core.Training(counted.bags, supervision, options)

        svm, bayes = (scores.reshape(-1, classes) for scores in training.held_out_scores())
        # More classes have more rivals to outweigh, so their fitted scales are larger.
        svm_scale = Prior(1 + 0.8 * math.log(classes), 1.0, lowest=0.25)
        sample_weights = (calibration_weights * stands_for)[sample]
        if len(sample):
            sample_weights /= sample_weights.mean()
        priors = targets.prior_logits(weights)
        held_out = HeldOut(targets.table(sample), sample_weights, targets.is_multilabel)
        scales, biases = calibration.fit([(svm, svm_scale), (bayes, BAYES_SCALE)], BIAS, priors, held_out)
        shared_scales = [scale[0] for scale in scales]
        return cls(recipe, training.finish(shared_scales, biases, priors, targets.is_multilabel))

    @property
    def terms(self) -> int:
        return self.core.terms

    def classifier(self) -> _core.Classifier:
        return _core.Classifier.linear(self.recipe.core, self.core)

    def explain(self, text: str, label: int, rival: int | None) -> tuple[dict[str, float], float]:
        """What each word adds to the label's logit, less the rival's; and the rest of that difference."""
        effects: dict[str, float] = defaultdict(float)
        for term, effect in self.core.explain(text, self.recipe.core, label, rival):
            words = term.split() or [term]
            for word in words:
                effects[word] += effect / len(words)
        biases = self.core.biases if effects else self.core.priors
        return effects, biases[label] - (0.0 if rival is None else biases[rival])

    def contents(self) -> Contents:
        contents = contents_of(self.recipe)
        return Contents([*contents.parts, self.core], contents.parameters)
