"""Raw text to labels."""

import json
import os
import reprlib
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textmill import _check, _core, _cut, _matrices, _notebook, _texts, cluster
from textmill._estimator import Estimator
from textmill._model import Contents
from textmill.analyzer import Analyzer
from textmill.bayes import calibration, labels
from textmill.bayes.calibration import Floats
from textmill.bayes.evidence import Evidence, Roles, Sums
from textmill.bayes.models import accuracy, checked_weights
from textmill.corpus import Corpus
from textmill.errors import InputError
from textmill.vectorizers import TfidfVectorizer

# Calibrating takes time in proportion to the cube of their number.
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
        return _notebook.ranking(
            caption, ["word", f"evidence for {self.label}"], [(*word,) for word in self.words]
        )


@dataclass(frozen=True)
class _Learned:
    vectorizer: TfidfVectorizer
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
        self, *, analyzer: _cut.Cut | None = None, ngram_range: tuple[int, int] = (1, 1), alpha: float = 0.3
    ) -> None:
        self.analyzer, self.ngram_range, self.alpha = analyzer, ngram_range, alpha

    def fit(self, X: _texts.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from texts and their labels, or from a Corpus that has a `label_field`."""
        alpha, analyzer = (
            _check.number("alpha", self.alpha, 1e-10),
            Analyzer() if self.analyzer is None else self.analyzer,
        )
        _cut.unwrap(analyzer)
        _texts.refuse_file_names(X)
        texts = cluster.shards_of(X) or X
        classes, places = labels.encode(_labels_of(texts, y))
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise InputError(
                f"a classifier needs from 2 to {MAX_CLASSES} classes, and the labels have {len(classes)}"
            )
        labels.refuse_twins(classes)
        vectorizer = TfidfVectorizer(analyzer=analyzer, ngram_range=self.ngram_range, sublinear_tf=True)
        weights = checked_weights(sample_weight, len(places))
        if weights.min() < 0:
            raise InputError("sample_weight cannot be negative")
        # Only their ratios count, or their scale would undo the smoothing.
        weights = weights / weights.mean()
        roles = Roles.assign(places, weights, len(classes))
        evidence, scores, true_places, sample_weights = _fit_and_sum(
            vectorizer, texts, roles, self.analyzer is None
        ).judged(roles, alpha)
        scales, biases = calibration.fit(scores, true_places, sample_weights)
        log_prior = np.log(np.maximum(np.bincount(places, weights) / weights.sum(), 1e-300))
        self.__dict__.update(
            classes_=classes, _learned=_Learned(vectorizer, evidence, scales, biases, log_prior)
        )
        return self

    def predict_log_proba(self, X: _texts.TextsOrTokens) -> Floats:
        """The logarithm of `predict_proba`."""
        learned = self._known()
        plan, vocabulary = learned.vectorizer._current_plan(), learned.vectorizer._known()
        scores, totals = learned.evidence.core.scores_of_texts(
            _texts.source(X), plan.recipe.core, vocabulary.words, learned.vectorizer._weighting(vocabulary)
        )
        scores = scores.reshape(-1, len(self.classes_)) + totals[:, None] * learned.evidence.offsets
        logits = np.where(totals[:, None] > 0, scores * learned.scales + learned.biases, learned.log_prior)
        return np.asarray(log_softmax(logits, axis=1))

    def predict_proba(self, X: _texts.TextsOrTokens) -> Floats:
        """Each class's probability, in the order of `classes_`. A text with no known word gets the classes' shares."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: _texts.TextsOrTokens) -> NDArray[Any]:
        """Each text's likeliest label."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: _texts.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The share of the texts that get the right label."""
        true = _labels_of(X, y)
        return accuracy(self.predict(X), true, self.classes_, sample_weight)

    def explain(self, text: str, k: int | None = 10) -> Explanation:
        """The `k` words that did most to decide between the text's label and the next likeliest."""
        learned, logs = self._known(), self.predict_log_proba([text])[0]
        pair, row = np.argsort(-logs, kind="stable")[:2], learned.vectorizer.transform([text])
        weights = (learned.evidence.table[row.indices].toarray() + learned.evidence.offsets) * learned.scales
        shares = row.data * (weights[:, pair[0]] - weights[:, pair[1]])
        order = np.argsort(-np.abs(shares), kind="stable")[: _check.limit("k", k)]
        words = learned.vectorizer._known().words.select(row.indices[order].astype(np.uint32)).to_list()
        label, runner_up = self.classes_[pair].tolist()
        bias = float(np.subtract(*(learned.biases if row.nnz else learned.log_prior)[pair]))
        return Explanation(
            label,
            float(np.exp(logs[pair[0]])),
            runner_up,
            list(zip(words, shares[order].tolist(), strict=True)),
            bias,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file."""
        self._known()
        labels.require_saveable(self.classes_)
        super().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _learned_facts(self) -> str:
        return f"classes {reprlib.repr(self.classes_.tolist())}, {self._learned.vectorizer._learned_facts()}"

    def _known(self) -> _Learned:
        if "_learned" not in vars(self):
            check_is_fitted(self)
        return self._learned

    def _contents(self) -> Contents:
        learned = self._known()
        contents, (values, columns, starts, _) = (
            learned.vectorizer._contents(),
            _matrices.to_core(learned.evidence.table),
        )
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
        saved, vectorizer = json.loads(container.parameters_json), TfidfVectorizer()
        vectorizer._restore(container)
        self.analyzer = _cut.wrap(container.cut()) if saved["own_analyzer"] else None
        self.ngram_range, self.alpha = vectorizer.ngram_range, _check.number("alpha", saved["alpha"], 0)
        self.classes_, by_class = labels.from_json(saved["classes"]), container.f64("by_class")
        arrays = (
            container.f64("evidence"),
            container.u32("evidence.classes").view(np.int32),
            container.u64("evidence.starts").view(np.int64),
        )
        if (
            len(self.classes_) < 2
            or len(by_class) != 4 * len(self.classes_)
            or len(arrays[2]) != len(vectorizer.idf_) + 1
        ):
            raise InputError("the weights do not fit the classes and terms")
        # Checks the indices, which SciPy would trust.
        _core.SparseTable((*arrays, len(self.classes_)))
        offsets, scales, biases, log_prior = by_class.reshape(4, -1)
        evidence = Evidence(_matrices.from_core(arrays, len(self.classes_)), offsets)
        self._learned = _Learned(vectorizer, evidence, scales, biases, log_prior)


def _labels_of(X: _texts.TextsOrTokens | cluster.Shards, y: Any) -> Any:
    if y is not None:
        return y
    if not isinstance(X, Corpus | cluster.Shards):
        raise InputError("this needs labels as y, or a Corpus with a label_field")
    return (cluster.shards_of(X) or X).labels()


def _require_labels(texts: int, labels: int) -> None:
    if texts != labels:
        raise InputError(f"got {texts} texts but {labels} labels")


def _fit_and_sum(
    vectorizer: TfidfVectorizer,
    texts: _texts.TextsOrTokens | cluster.Shards,
    roles: Roles,
    is_default_cut: bool,
) -> Sums:
    """The texts' whole matrix is never in memory."""
    plan = vectorizer._start_fitting()
    learned, bags = vectorizer._learn(texts, plan, wants_bags=True)
    vectorizer._adopt(plan.for_terms_of(bags) if is_default_cut else plan, learned)
    if bags is not None:
        _require_labels(bags.documents, len(roles.places))
        blocks = (
            Sums.of(vectorizer._block(bags, learned, plan, rows), roles.of_rows(slice(*rows)))
            for rows in bags.blocks()
        )
        return reduce(Sums.merged, blocks)
    assert isinstance(texts, cluster.Shards)
    bounds = [0, *accumulate(texts.documents())]
    _require_labels(bounds[-1], len(roles.places))
    sums: Sums = texts.reduce(
        lambda shard, own: Sums.of(vectorizer.transform(shard), own),
        Sums.merged,
        columns=[[roles.of_rows(slice(*rows)) for rows in pairwise(bounds)]],
    )
    return sums
