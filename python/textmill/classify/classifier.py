"""Raw text to labels."""

import json
import os
import reprlib
import warnings
from itertools import islice
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from textmill import _core, segmenters
from textmill._base import check, labels, notebook
from textmill._base.estimator import Estimator
from textmill._base.model import Contents
from textmill.analyzer import Analyzer
from textmill.bayes.models import checked_weights
from textmill.classify import counting
from textmill.classify.calibration import Floats
from textmill.classify.label_lists import predicted_and_true
from textmill.classify.linear import LinearModel
from textmill.classify.one_pass import BayesModel
from textmill.classify.targets import Targets
from textmill.classify.training_set import TrainingSet
from textmill.corpus import inputs
from textmill.corpus.shards import shards_of
from textmill.errors import FormatError, InputError
from textmill.vectorizers.rows import recipe_in
from textmill.vectorizers.terms import Recipe, TermExtractor, checked_ngram_range


class Explanation(NamedTuple):
    """Why a text got its label."""

    label: Any
    probability: float
    runner_up: Any
    """None where a text may have several labels; the log-odds are then against not having this one."""
    words: list[tuple[str, float]]
    """What each adds to the log-odds of the label against the runner-up; the largest in size first."""
    bias: float
    """The log-odds before any word."""

    def _repr_html_(self) -> str:
        caption = f"{self.label}, with probability {self.probability:.3f}"
        if self.runner_up is not None:
            caption += f", ahead of {self.runner_up}"
        return notebook.ranking(
            caption, ["word", f"evidence for {self.label}"], [(*word,) for word in self.words]
        )


class _Defaults(NamedTuple):
    punctuation: bool
    ngram_range: tuple[int, int]
    alpha: float


_DEFAULTS = {"linear": _Defaults(True, (1, 2), 0.1), "bayes": _Defaults(False, (1, 1), 0.3)}
DEFAULT_COST = 0.5
# Where a text may have several labels, it gets those that are likelier than not.
_LABEL_THRESHOLD = 0.5
# The first release had only the one-pass model, and none of these parameters.
_AS_FIRST_RELEASED = {"model": "bayes", "class_weight": None, "C": None}


class _Learned(NamedTuple):
    model: LinearModel | BayesModel
    core: _core.Classifier
    is_multilabel: bool
    fewest_labels: int
    """0 if some training text had no label, and else 1."""
    gives_table: bool


class TextClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Labels texts in any language, with calibrated probabilities.

    >>> clf = TextClassifier().fit(["cheap pills now", "see you at lunch"], ["spam", "ham"])
    >>> clf.predict(["Pills!"]).tolist()
    ['spam']

    Args:
        model: "linear" is an SVM on words, word pairs, symbols and character n-grams, blended with Naive Bayes.
            "bayes" is ComplementNB on words: less accurate, but it keeps to a memory budget and uses a cluster.
        class_weight: "balanced" makes every class count as much as any other, however rare it is.
        analyzer: By default `Analyzer(punctuation=True)`, or for "bayes" `Analyzer()`.
        ngram_range: The shortest and the longest run of words that is a term: (1, 2), or for "bayes" (1, 1).
        alpha: Naive Bayes adds it to every term's weight: 0.1, or for "bayes" 0.3.
        C: How closely the SVM fits the training texts; by default 0.5.
    """

    _kind = "text-classifier"
    _FITTED = ("_learned",)

    def __init__(
        self,
        *,
        model: Literal["linear", "bayes"] = "linear",
        class_weight: Literal["balanced"] | None = None,
        analyzer: segmenters.Segmenter | None = None,
        ngram_range: tuple[int, int] | None = None,
        alpha: float | None = None,
        C: float | None = None,
    ) -> None:
        self.model, self.class_weight, self.analyzer = model, class_weight, analyzer
        self.ngram_range, self.alpha, self.C = ngram_range, alpha, C

    def fit(self, X: inputs.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from texts and their labels, or from a Corpus that has a `label_field`.

        If the labels are lists, or a table of 0 and 1, a text may have any number of them.
        """
        recipe, alpha, cost = self._settings()
        inputs.refuse_file_names(X)
        # Labels that are at hand are checked before the texts are read.
        given = None if y is None else self._targets(y)
        counted = self._count(TermExtractor(recipe), X, with_labels=given is None)
        targets = given or self._targets(counted.labels)
        training_set = TrainingSet.of(counted, targets, sample_weight, self.class_weight == "balanced")
        if self.analyzer is None:
            recipe = TermExtractor(recipe).for_terms_of(counted.bags).recipe
        model: LinearModel | BayesModel
        if self.model == "linear":
            model = LinearModel.fit(recipe, training_set, cost, alpha)
        else:
            model = BayesModel.fit(recipe, training_set, alpha)
        if not model.terms:
            raise InputError("no run of words is in two texts; let ngram_range start at 1")
        learned = _Learned(
            model, model.classifier(), targets.is_multilabel, int(targets.counts.all()), targets.is_table
        )
        self.__dict__.update(classes_=targets.classes, _learned=learned)
        return self

    def predict_log_proba(self, X: inputs.TextsOrTokens) -> Floats:
        """The logarithm of `predict_proba`."""
        return self._fitted().core.log_probabilities(X).reshape(-1, len(self.classes_))

    def predict_proba(self, X: inputs.TextsOrTokens) -> Floats:
        """Each class's probability, in the order of `classes_`. A text with nothing known gets the classes' shares."""
        logs = self.predict_log_proba(X)
        return np.exp(logs, out=logs)

    def predict(self, X: inputs.TextsOrTokens) -> NDArray[Any]:
        """Each text's likeliest label. After training on lists of labels, the list of those that are likelier than not.

        Such a list has at least the likeliest label, unless some training text had none. After training on a table
        of 0 and 1, the result is such a table too.
        """
        learned = self._fitted()
        if not learned.is_multilabel:
            return self.classes_[learned.core.best(X)]
        if learned.gives_table:
            class_ids, _, lengths = learned.core.top(
                X, len(self.classes_), _LABEL_THRESHOLD, learned.fewest_labels
            )
            table = np.zeros((len(lengths), len(self.classes_)), np.int8)
            table[np.repeat(np.arange(len(lengths)), lengths), class_ids] = 1
            return table
        rankings = self._rankings(X, len(self.classes_), _LABEL_THRESHOLD, learned.fewest_labels)
        return np.fromiter(([label for label, _ in ranking] for ranking in rankings), object, len(rankings))

    def top(
        self, texts: inputs.TextsOrTokens, k: int | None = 1, threshold: float = 0.0
    ) -> list[list[tuple[Any, float]]]:
        """For each text, its likeliest labels with their probabilities, the likeliest first.

        Args:
            texts: The texts to label.
            k: The most labels for a text; None for all.
            threshold: Labels with a lower probability are left out.
        """
        return self._rankings(texts, check.limit("k", k, 1), check.number("threshold", threshold, 0, 1), 0)

    def score(self, X: inputs.TextsOrTokens, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The share of the texts that get the right label; or, as in scikit-learn, exactly the right labels."""
        self._fitted()
        pairs = predicted_and_true(self.predict, X, y, self.classes_)
        right = [set(predicted) == set(true) for predicted, true in pairs]
        return float(np.average(right, weights=checked_weights(sample_weight, len(right))))

    def explain(self, text: str, k: int | None = 10) -> Explanation:
        """The `k` words that did most to decide between the text's label and the next likeliest."""
        learned = self._fitted()
        ranked, probabilities, _ = learned.core.top([text], 2, 0.0, 0)
        if len(ranked) < 2:
            raise FormatError("the classifier is damaged: its scores are not numbers; save it again")
        (best, second), (probability, _) = ranked, probabilities
        rival = None if learned.is_multilabel else second
        effects, bias = learned.model.explain(text, best, rival)
        words = sorted(effects.items(), key=lambda word: -abs(word[1]))[: check.limit("k", k)]
        label, runner_up = self.classes_[[best, second]].tolist()
        return Explanation(label, probability, None if rival is None else runner_up, words, bias)

    @property
    def is_multilabel_(self) -> bool:
        """Whether it was trained on lists of labels."""
        return self._fitted().is_multilabel

    @property
    def fewest_labels_(self) -> int:
        """How many labels `predict` gives at least: 0 if some training text had none, and else 1."""
        return self._fitted().fewest_labels

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file."""
        self._fitted()
        labels.require_saveable(self.classes_)
        super().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __setstate__(self, state: tuple[bytes | None, dict[str, Any]]) -> None:
        super().__setstate__((state[0], _AS_FIRST_RELEASED | state[1]))

    def _settings(self) -> tuple[Recipe, float, float]:
        """Checks the parameters. Returns the way to make terms, `alpha` and `C`."""
        defaults = _DEFAULTS[check.choice("model", self.model, *_DEFAULTS)]
        check.choice("class_weight", self.class_weight, None, "balanced")
        if self.model == "bayes":
            check.unused('model="bayes" has no SVM', C=self.C is not None)
        analyzer = Analyzer(punctuation=defaults.punctuation) if self.analyzer is None else self.analyzer
        ngram_range = defaults.ngram_range if self.ngram_range is None else self.ngram_range
        return (
            Recipe.of(analyzer, checked_ngram_range(ngram_range)),
            check.number("alpha", defaults.alpha if self.alpha is None else self.alpha, 1e-10, 1e10),
            check.number("C", DEFAULT_COST if self.C is None else self.C, 1e-10, 1e10),
        )

    def _targets(self, y: Any) -> Targets:
        targets = Targets.of(y)
        if targets.is_multilabel and self.model == "bayes":
            raise InputError(
                'with model="bayes" each text takes one label; for lists of them, use model="linear"'
            )
        return targets

    def _count(self, extractor: TermExtractor, texts: Any, with_labels: bool) -> counting.CountedTexts:
        shards = shards_of(texts)
        if shards and self.model == "linear":
            warnings.warn(
                'the linear classifier trains on this machine alone; to use the cluster, pass model="bayes"',
                stacklevel=3,
            )
            shards = None
        return counting.count(extractor, texts, with_labels, shards)

    def _rankings(
        self, texts: inputs.TextsOrTokens, most: int, threshold: float, fewest: int
    ) -> list[list[tuple[Any, float]]]:
        class_ids, probabilities, lengths = self._fitted().core.top(texts, most, threshold, fewest)
        pairs = zip(self.classes_[class_ids].tolist(), probabilities, strict=True)
        return [list(islice(pairs, length)) for length in lengths]

    def _learned_facts(self) -> str:
        return f"classes {reprlib.repr(self.classes_.tolist())}, {self._learned.model.terms:,} terms"

    def _fitted(self) -> _Learned:
        if "_learned" not in self.__dict__:
            self._require_fitted()
        return self._learned

    def _contents(self) -> Contents:
        learned = self._fitted()
        return learned.model.contents().with_parameters(
            model="linear" if isinstance(learned.model, LinearModel) else "bayes",
            classes=labels.to_json(self.classes_),
            fewest_labels=learned.fewest_labels,
            gives_table=learned.gives_table,
            class_weight=self.class_weight,
            alpha=None if self.alpha is None else float(self.alpha),
            C=None if self.C is None else float(self.C),
            own_analyzer=self.analyzer is not None,
            own_ngram_range=self.ngram_range is not None,
        )

    def _restore(self, container: _core.Container) -> None:
        saved = _AS_FIRST_RELEASED | json.loads(container.parameters_json)
        recipe = recipe_in(container, saved)
        self.model = check.choice("model", saved["model"], "linear", "bayes")
        self.class_weight, self.alpha, self.C = saved["class_weight"], saved["alpha"], saved["C"]
        self.analyzer = recipe.segmenter if saved["own_analyzer"] else None
        ngram_range = recipe.options["shortest"], recipe.options["longest"]
        self.ngram_range = ngram_range if saved.get("own_ngram_range", True) else None
        self.classes_ = labels.from_json(saved["classes"])
        model: LinearModel | BayesModel
        if self.model == "linear":
            model = LinearModel(recipe, container.linear_model())
            classes, is_multilabel = len(model.core.biases), model.core.is_multilabel
        else:
            model = BayesModel.read(container, saved, recipe)
            classes, is_multilabel = len(model.biases), False
        if not 2 <= classes == len(self.classes_):
            raise InputError("the weights do not fit the classes")
        gives_table = check.flag("gives_table", saved.get("gives_table", False))
        self._settings()
        fewest_labels = check.whole("fewest_labels", saved.get("fewest_labels", 1), 0, 1)
        self._learned = _Learned(model, model.classifier(), is_multilabel, fewest_labels, gives_table)
