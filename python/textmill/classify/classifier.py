"""Raw text to labels."""

import json
import os
import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textmill import _core, segmenters
from textmill._base import check, matrices, notebook
from textmill._base.estimator import Estimator
from textmill._base.model import Contents
from textmill.analyzer import Analyzer
from textmill.bayes import labels
from textmill.bayes.models import accuracy, checked_weights
from textmill.classify import calibration, training
from textmill.classify.calibration import Floats
from textmill.classify.evidence import Evidence, Roles
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.vectorizers.rows import TextRows, contents_of, recipe_in
from textmill.vectorizers.terms import Recipe, TermExtractor, checked_ngram_range
from textmill.vectorizers.vocabulary import Vocabulary

# Calibrating takes time in proportion to the cube of the number of classes.
MAX_CLASSES = 5000


class Explanation(NamedTuple):
    """Why a text got its label."""

    label: Any
    probability: float
    runner_up: Any
    words: list[tuple[str, float]]
    """What each adds to the log-odds of the label against the runner-up; the largest in size first."""
    bias: float
    """The log-odds before any word."""

    def _repr_html_(self) -> str:
        caption = f"{self.label}, with probability {self.probability:.3f}, ahead of {self.runner_up}"
        return notebook.ranking(
            caption, ["word", f"evidence for {self.label}"], [(*word,) for word in self.words]
        )


@dataclass(frozen=True)
class _Learned:
    text_rows: TextRows
    evidence: Evidence
    scales: Floats
    biases: Floats
    log_prior: Floats


class TextClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Labels texts in any language: sublinear TF-IDF and ComplementNB, with calibrated probabilities.

    >>> clf = TextClassifier().fit(["cheap pills now", "see you at lunch"], ["spam", "ham"])
    >>> clf.predict(["Pills!"]).tolist()
    ['spam']

    Args:
        analyzer: By default `Analyzer()`.
        ngram_range: The shortest and the longest run of words that counts as a term.
        alpha: Added to every term's weight in every class.
    """

    _kind = "text-classifier"
    _FITTED = ("_learned",)

    def __init__(
        self,
        *,
        analyzer: segmenters.Segmenter | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        alpha: float = 0.3,
    ) -> None:
        self.analyzer, self.ngram_range, self.alpha = analyzer, ngram_range, alpha

    def fit(self, X: inputs.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from texts and their labels, or from a Corpus that has a `label_field`."""
        alpha = check.number("alpha", self.alpha, 1e-10)
        analyzer = Analyzer() if self.analyzer is None else self.analyzer
        extractor = TermExtractor(Recipe.of(analyzer, checked_ngram_range(self.ngram_range)))
        inputs.refuse_file_names(X)
        # Labels that are at hand are checked before the texts are read.
        given = None if y is None else _encoded(y)
        counted = training.count(extractor, X, with_labels=given is None)
        classes, label_ids = given or _encoded(counted.labels)
        if counted.tally.documents != len(label_ids):
            raise InputError(f"got {counted.tally.documents} texts but {len(label_ids)} labels")
        weights = checked_weights(sample_weight, len(label_ids))
        if weights.min() < 0:
            raise InputError("sample_weight cannot be negative")
        # The weights are scaled to a mean of 1, since large ones would undo the smoothing.
        weights = weights / weights.mean()
        if self.analyzer is None:
            extractor = extractor.for_terms_of(counted.bags)
        text_rows = training.text_rows(extractor, counted.tally)
        roles = Roles.assign(label_ids, weights, len(classes))
        sums = counted.sums(text_rows, roles)
        evidence, scores, true_ids, sample_weights = sums.cross_validate(roles, alpha)
        scales, biases = calibration.fit(scores, true_ids, sample_weights)
        log_prior = np.log(np.maximum(np.bincount(label_ids, weights) / weights.sum(), 1e-300))
        self.__dict__.update(
            classes_=classes, _learned=_Learned(text_rows, evidence, scales, biases, log_prior)
        )
        return self

    def predict_log_proba(self, X: inputs.TextsOrTokens) -> Floats:
        """The logarithm of `predict_proba`."""
        learned = self._fitted()
        scores, totals = learned.text_rows.times(learned.evidence.core, X)
        scores = scores.reshape(-1, len(self.classes_)) + totals[:, None] * learned.evidence.offsets
        logits = np.where(totals[:, None] > 0, scores * learned.scales + learned.biases, learned.log_prior)
        return np.asarray(log_softmax(logits, axis=1))

    def predict_proba(self, X: inputs.TextsOrTokens) -> Floats:
        """Each class's probability, in the order of `classes_`. A text with no known word gets the classes' shares."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: inputs.TextsOrTokens) -> NDArray[Any]:
        """Each text's likeliest label."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: inputs.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The share of the texts that get the right label."""
        if y is not None:
            return accuracy(self.predict(X), y, self.classes_, sample_weight)
        texts, fields = training.labelled(X).source_with_fields("label_field")
        return accuracy(self.predict(texts), fields.labels, self.classes_, sample_weight)

    def explain(self, text: str, k: int | None = 10) -> Explanation:
        """The `k` words that did most to decide between the text's label and the next likeliest."""
        learned = self._fitted()
        logs = self.predict_log_proba([text])[0]
        pair = np.argsort(-logs, kind="stable")[:2]
        row = learned.text_rows.of_texts([text])
        weights = (learned.evidence.table[row.indices].toarray() + learned.evidence.offsets) * learned.scales
        contributions = row.data * (weights[:, pair[0]] - weights[:, pair[1]])
        order = np.argsort(-np.abs(contributions), kind="stable")[: check.limit("k", k)]
        words = learned.text_rows.vocabulary.words.select(row.indices[order].astype(np.uint32)).to_list()
        label, runner_up = self.classes_[pair].tolist()
        biases = learned.biases if row.nnz else learned.log_prior
        bias = float(biases[pair[0]] - biases[pair[1]])
        return Explanation(
            label,
            float(np.exp(logs[pair[0]])),
            runner_up,
            list(zip(words, contributions[order].tolist(), strict=True)),
            bias,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file."""
        self._fitted()
        labels.require_saveable(self.classes_)
        super().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _learned_facts(self) -> str:
        terms = len(self._learned.text_rows.vocabulary.words)
        return f"classes {reprlib.repr(self.classes_.tolist())}, {terms:,} terms"

    def _fitted(self) -> _Learned:
        if "_learned" not in vars(self):
            check_is_fitted(self)
        return self._learned

    def _contents(self) -> Contents:
        learned = self._fitted()
        contents = contents_of(learned.text_rows.extractor.recipe, learned.text_rows.vocabulary)
        values, columns, starts, _ = matrices.to_core(learned.evidence.table)
        arrays = {
            "evidence": values,
            "evidence.classes": columns.view(np.uint32),
            "evidence.starts": starts.view(np.uint64),
            "by_class": np.concatenate(
                [learned.evidence.offsets, learned.scales, learned.biases, learned.log_prior]
            ),
        }
        facts = {
            "classes": labels.to_json(self.classes_),
            "alpha": float(self.alpha),
            "own_analyzer": self.analyzer is not None,
        }
        return Contents(contents.parts, contents.parameters | facts, contents.arrays | arrays)

    def _restore(self, container: _core.Container) -> None:
        saved = json.loads(container.parameters_json)
        recipe, vocabulary = recipe_in(container, saved), Vocabulary.read(container, saved["vocabulary"])
        if vocabulary.idf is None:
            raise InputError("the terms have no idf")
        self.analyzer = recipe.segmenter if saved["own_analyzer"] else None
        self.ngram_range = checked_ngram_range((recipe.options["shortest"], recipe.options["longest"]))
        self.alpha = check.number("alpha", saved["alpha"], 0)
        self.classes_, by_class = labels.from_json(saved["classes"]), container.f64("by_class")
        arrays = (
            container.f64("evidence"),
            container.u32("evidence.classes").view(np.int32),
            container.u64("evidence.starts").view(np.int64),
        )
        if (
            len(self.classes_) < 2
            or len(by_class) != 4 * len(self.classes_)
            or len(arrays[2]) != len(vocabulary.words) + 1
        ):
            raise InputError("the weights do not fit the classes and terms")
        # Building this table checks the indices, which SciPy would trust.
        _core.SparseTable((*arrays, len(self.classes_)))
        offsets, scales, biases, log_prior = by_class.reshape(4, -1)
        evidence = Evidence(matrices.from_core(arrays, len(self.classes_)), offsets)
        self._learned = _Learned(
            training.weighted(TermExtractor(recipe), vocabulary), evidence, scales, biases, log_prior
        )


def _encoded(given: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    classes, label_ids = labels.encode(given)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"a classifier needs from 2 to {MAX_CLASSES} classes, and the labels have {len(classes)}"
        )
    labels.refuse_twins(classes)
    return classes, label_ids
