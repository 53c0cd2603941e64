"""Bag of words."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from textmill import _core
from textmill._base import check, matrices
from textmill._base.estimator import as_input_error
from textmill._base.matrices import Weighting
from textmill._base.model import Contents
from textmill._base.turns import takes_turns
from textmill.corpus.shards import shards_of
from textmill.errors import InputError
from textmill.vectorizers import rows
from textmill.vectorizers.base import Accents, DecodeError, Input, Plan, StopWords, TextVectorizer, Unit
from textmill.vectorizers.rows import TextRows
from textmill.vectorizers.steps import Step
from textmill.vectorizers.vocabulary import NO_TERMS, Tally, Vocabulary


class CountVectorizer(TextVectorizer):
    """Texts to a sparse matrix of counts, with a row for each text and the columns in code point order.

    The parameters are scikit-learn's. These differ:

    Args:
        token_pattern: By default words are those of `Analyzer(min_length=2)`, which are right in every script.
            `textmill.vectorizers.TOKEN_PATTERN` gives exactly scikit-learn's.
        analyzer: Also takes an Analyzer or a Tokenizer, with `ngram_range` on top.
        stop_words: Also takes "polish" and "chinese".
        max_features: Ties go alphabetically.
        dtype: A count that it cannot hold is an error.
    """

    _kind = "count-vectorizer"
    _FITTED = ("_learned", "_plan", "_recipe")
    _learned: Vocabulary | None = None

    max_df: float
    min_df: float
    max_features: int | None
    vocabulary: Mapping[Any, int] | Iterable[Any] | None

    def __init__(
        self,
        *,
        input: Input = "content",
        encoding: str = "utf-8",
        decode_error: DecodeError = "strict",
        strip_accents: Accents = None,
        lowercase: bool = True,
        preprocessor: Step | None = None,
        tokenizer: Step | None = None,
        stop_words: StopWords = None,
        token_pattern: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Unit = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[Any, int] | Iterable[Any] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.int64,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, raw_documents: Any, y: object = None) -> Self:
        """Learn the vocabulary."""
        self._fit(raw_documents, wants_matrix=False)
        return self

    def fit_transform(self, raw_documents: Any, y: object = None) -> csr_matrix:
        """Learn the vocabulary and return the documents' matrix, reading them once."""
        return self._fit(raw_documents, wants_matrix=True)

    @takes_turns
    def partial_fit(self, raw_documents: Any, y: object = None) -> Self:
        """Learn from more documents. The result is that of one `fit` on all so far, so columns can move."""
        self._check_texts(raw_documents)
        before = self._learned
        plan = self._start_fitting() if before is None else self._current_plan()
        if self.vocabulary is not None:
            learned = self._count_given(plan, raw_documents, before or self._given())[0]
        elif before and before.tally is None:
            raise InputError(
                "fit did not keep the counts of the terms that it dropped; call partial_fit from the start"
            )
        else:
            tally, bags = plan.extractor.count(raw_documents)
            plan = self._plan_after(plan, bags)
            learned = self._choose(plan, before.tally.merged(tally) if before and before.tally else tally)
        self._adopt(plan, learned)
        return self

    def transform(self, raw_documents: Any) -> csr_matrix:
        """The documents' matrix. Terms that are not in the vocabulary are left out."""
        return self._rows(self._fitted(), self._current_plan()).of_texts(raw_documents)

    def inverse_transform(self, X: Any) -> list[NDArray[Any]]:
        """Each row's terms."""
        learned = self._fitted()
        with as_input_error():
            matrix = csr_matrix(check_array(matrices.sound(X), accept_sparse="csr"))
        if matrix.shape[1] != len(learned.words):
            raise InputError(
                f"X has {matrix.shape[1]} columns, but the vocabulary has {len(learned.words)} terms"
            )
        bounds = zip(matrix.indptr, matrix.indptr[1:], strict=False)
        return [
            learned.terms[matrix.indices[start:end][matrix.data[start:end] != 0]] for start, end in bounds
        ]

    def top_terms(self, raw_documents: Any, k: int = 10) -> list[list[tuple[Any, float]]]:
        """Each document's `k` highest-weighted terms, with their weights. Ties go to the earlier column."""
        terms, matrix = self._fitted().terms, self.transform(raw_documents)
        best = _core.highest_in_rows(matrices.to_core(matrix), check.whole("k", k, 0))
        return [[(terms[column], weight) for column, weight in row] for row in best]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Each column's term."""
        return self._fitted().terms.copy()

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """Each term's column. It is read-only; to change it, assign a whole new one."""
        if self._learned is None:
            raise self._not_fitted()
        return self._learned.columns

    @vocabulary_.setter
    @takes_turns
    def vocabulary_(self, terms: Mapping[Any, int]) -> None:
        self._learned = replace(Vocabulary.given(terms), idf=self._learned.idf if self._learned else None)

    @property
    def fixed_vocabulary_(self) -> bool:
        """Whether the vocabulary was given."""
        return self.vocabulary is not None

    def __setattr__(self, name: str, value: object) -> None:
        if name == "vocabulary" and value is not self.vocabulary:
            # What was learned belongs to the other vocabulary.
            self._learned = None
        super().__setattr__(name, value)

    def _learned_facts(self) -> str:
        return f"{len(self._learned.words) if self._learned else 0:,} terms"

    def _adopt(self, plan: Plan, learned: Vocabulary) -> None:
        """A fit's last step, so that an error or Ctrl-C leaves the vectorizer as it was."""
        self.__dict__.update(_plan=plan, _recipe=plan.extractor.recipe, _learned=learned)

    def _plan_after(self, plan: Plan, bags: _core.Bags | None) -> Plan:
        # An Analyzer that the user gave stays as it is.
        return Plan(plan.extractor.for_terms_of(bags), plan.dtype) if self.analyzer == "word" else plan

    def _not_fitted(self) -> Exception:
        error: Exception = NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return error

    def _fitted(self) -> Vocabulary:
        if self._learned is None:
            if self.vocabulary is None:
                raise self._not_fitted()
            self._learned = Vocabulary.given(self.vocabulary)
        if not len(self._learned.words):
            raise InputError("empty vocabulary: no term is within min_df and max_df so far")
        return self._learned

    def _given(self) -> Vocabulary:
        given = Vocabulary.given(() if self.vocabulary is None else self.vocabulary)
        lowers = self.lowercase and isinstance(self.analyzer, str) and self.preprocessor is None
        if lowers and (capitals := [word for word in given.words.to_list() if word != word.lower()]):
            warnings.warn(f"with lowercase=True, terms such as {capitals[0]!r} never match", stacklevel=5)
        return given

    @takes_turns
    def _fit(self, texts: Any, wants_matrix: bool) -> Any:
        self._check_texts(texts)
        plan, texts = self._start_fitting(), shards_of(texts) or texts
        if self.vocabulary is not None:
            learned, counts = self._count_given(plan, texts, self._given())
            matrix = self._weighed(counts, learned, plan) if wants_matrix else None
        else:
            learned, bags = self._learn(texts, plan, wants_matrix)
            plan = self._plan_after(plan, bags)
            matrix = None
            if wants_matrix:
                text_rows = self._rows(learned, plan)
                matrix = text_rows.of_texts(texts) if bags is None else text_rows.of_bags(bags)
        self._adopt(plan, learned)
        return matrix

    def _learn(self, texts: Any, plan: Plan, wants_bags: bool) -> tuple[Vocabulary, _core.Bags | None]:
        tally, bags = plan.extractor.count(texts)
        learned = self._choose(plan, tally)
        if not len(learned.words):
            raise InputError(self._why_empty(learned))
        if learned.kept is None:
            return learned, bags
        if wants_bags and bags is not None:
            bags.keep(learned.kept)
        return replace(learned, tally=None, kept=None), bags

    def _rows(self, learned: Vocabulary, plan: Plan) -> TextRows:
        return TextRows(plan.extractor, learned, self._weighting(learned), plan.dtype)

    def _why_empty(self, learned: Vocabulary) -> str:
        if learned.tally is None or learned.kept is None:
            return NO_TERMS
        fewest, most = learned.tally.limits(self._parameters())
        if most < fewest:
            return f"max_df={self.max_df} allows fewer documents than min_df={self.min_df} asks for"
        return "no terms remain after pruning; lower min_df or raise max_df"

    def _choose(self, plan: Plan, tally: Tally) -> Vocabulary:
        kept = tally.chosen(self._parameters())
        words, frequencies = (
            (tally.words, tally.frequencies)
            if kept is None
            else (tally.words.select(kept), tally.frequencies[kept])
        )
        return Vocabulary(
            words, plan.extractor.gives == "tokens", tally, kept, self._idf(frequencies, tally.documents)
        )

    def _count_given(self, plan: Plan, texts: Any, given: Vocabulary) -> tuple[Vocabulary, matrices.Arrays]:
        arrays = plan.extractor.rows(texts, given.words, "int64", Weighting(bool(self.binary)))
        frequencies, documents = (
            np.bincount(arrays[1], minlength=len(given.words)).astype(np.uint64),
            len(arrays[2]) - 1,
        )
        if given.tally and given.kept is None:
            frequencies, documents = frequencies + given.tally.frequencies, documents + given.tally.documents
        # A given vocabulary is never pruned, so document frequencies can stand in for the term counts.
        tally = Tally(given.words, frequencies, frequencies, documents)
        return replace(given, tally=tally, kept=None, idf=self._idf(frequencies, documents)), arrays

    def _idf(self, frequencies: NDArray[np.uint64], documents: int) -> NDArray[np.float64] | None:
        return None

    def _weighting(self, learned: Vocabulary) -> Weighting:
        return Weighting(bool(self.binary))

    def _weighed(self, counts: matrices.Arrays, learned: Vocabulary, plan: Plan) -> csr_matrix:
        return matrices.from_core(counts, len(learned.words), plan.dtype)

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {
            "max_df": _count_or_share("max_df", self.max_df),
            "min_df": _count_or_share("min_df", self.min_df),
            "max_features": None
            if self.max_features is None
            else check.whole("max_features", self.max_features, 1),
        }

    def _contents(self) -> Contents:
        contents = rows.contents_of(self._current_plan().extractor.recipe, self._learned or self._fitted())
        return contents.with_parameters(given=self._parameters(), is_fixed=self.fixed_vocabulary_)

    def _restore(self, container: _core.Container) -> None:
        super()._restore(container)
        saved = json.loads(container.parameters_json)
        learned = self._learned = Vocabulary.read(container, saved["vocabulary"])
        self.__dict__["vocabulary"] = dict(learned.columns) if saved["is_fixed"] else None


def _count_or_share(name: str, value: object) -> float:
    if isinstance(value, Integral):
        return check.whole(name, value, 0)
    return check.number(f"{name}, if a float,", value, 0, 1)
