"""`model="bayes"`: sublinear TF-IDF and ComplementNB, from counts that can be merged."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textmill import _core
from textmill._base import matrices
from textmill._base.model import Contents
from textmill.classify import calibration, counting, folds
from textmill.classify.calibration import Floats, HeldOut, Prior
from textmill.classify.evidence import FOLDS, Evidence, Roles
from textmill.classify.training_set import TrainingSet
from textmill.errors import InputError
from textmill.vectorizers.rows import TextRows, contents_of
from textmill.vectorizers.terms import Recipe, TermExtractor
from textmill.vectorizers.vocabulary import Vocabulary

# Fitted scales are near this times the root of the number of classes.
USUAL_SCALE = 1.3
BIAS = Prior(0.0, 2.0, own_spread=2.0)


@dataclass(frozen=True)
class BayesModel:
    text_rows: TextRows
    evidence: Evidence
    scales: Floats
    biases: Floats
    log_prior: Floats

    @classmethod
    def fit(cls, recipe: Recipe, training_set: TrainingSet, alpha: float) -> Self:
        counted, targets, copies, weights, calibration_weights = training_set
        classes = len(targets.classes)
        text_rows = counting.text_rows(TermExtractor(recipe), counted.tally)
        # A class's only example is scored as seen, or its class would never be right.
        stands_for = folds.sample(targets, calibration_weights > 0)
        roles = Roles(classes, targets.ids, weights, folds.assign(targets, copies, FOLDS), stands_for)
        evidence, scores = counted.sums(text_rows, roles).cross_validate(roles, alpha)

        sample, log_prior = np.flatnonzero(stands_for), targets.prior_logits(weights)
        held_out = HeldOut(
            targets.table(sample), (calibration_weights * stands_for)[sample], is_multilabel=False
        )
        # Below zero, evidence for a class would count against it.
        scale = Prior(USUAL_SCALE * classes**0.5, 2.0, own_spread=2.0, lowest=0.1)
        [scales], biases = calibration.fit([(scores, scale)], BIAS, log_prior, held_out)
        return cls(text_rows, evidence, scales, biases, log_prior)

    @property
    def recipe(self) -> Recipe:
        return self.text_rows.extractor.recipe

    @property
    def terms(self) -> int:
        return len(self.text_rows.vocabulary.words)

    def classifier(self) -> _core.Classifier:
        vocabulary, table = self.text_rows.vocabulary, matrices.to_core(self.evidence.table)
        assert vocabulary.idf is not None
        by_class = self._by_class().T.tolist()
        return _core.Classifier.bayes(self.recipe.core, vocabulary.words, vocabulary.idf, table, by_class)

    def explain(self, text: str, label: int, rival: int | None) -> tuple[dict[str, float], float]:
        """What each term adds to the label's logit, less the rival's; and the rest of that difference."""
        row = self.text_rows.of_texts([text])
        weights = (self.evidence.table[row.indices].toarray() + self.evidence.offsets) * self.scales
        effects = row.data * (weights[:, label] - weights[:, rival])
        terms = self.text_rows.vocabulary.words.select(row.indices.astype(np.uint32)).to_list()
        biases = self.biases if row.nnz else self.log_prior
        return dict(zip(terms, effects.tolist(), strict=True)), float(biases[label] - biases[rival])

    def contents(self) -> Contents:
        contents = contents_of(self.recipe, self.text_rows.vocabulary)
        values, columns, starts, _ = matrices.to_core(self.evidence.table)
        arrays = {
            "evidence": values,
            "evidence.classes": columns.view(np.uint32),
            "evidence.starts": starts.view(np.uint64),
            "by_class": self._by_class().ravel(),
        }
        return Contents(contents.parts, contents.parameters, contents.arrays | arrays)

    @classmethod
    def read(cls, container: _core.Container, saved: dict[str, Any], recipe: Recipe) -> Self:
        vocabulary, classes = Vocabulary.read(container, saved["vocabulary"]), len(saved["classes"])
        if vocabulary.idf is None:
            raise InputError("the terms have no idf")
        arrays = (
            container.f64("evidence"),
            container.u32("evidence.classes").view(np.int32),
            container.u64("evidence.starts").view(np.int64),
        )
        # SciPy would trust the indices.
        if not _core.is_sound((*arrays, classes)):
            raise InputError("the weights do not fit the classes and terms")
        offsets, scales, biases, log_prior = container.f64("by_class").reshape(4, classes)
        evidence = Evidence(matrices.from_core(arrays, classes), offsets)
        return cls(counting.weighted(TermExtractor(recipe), vocabulary), evidence, scales, biases, log_prior)

    def _by_class(self) -> Floats:
        return np.stack([self.evidence.offsets, self.scales, self.biases, self.log_prior])
