"""What a vectorizer learns: its terms, and their counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base.read_only import ReadOnlyDict
from textmill._base.tally import Counted
from textmill.errors import InputError
from textmill.vectorizers import steps
from textmill.vectorizers.steps import Term

NO_TERMS = "empty vocabulary: the corpus is empty, or all of its words are stop words or too short"


class Tally(NamedTuple):
    """Counts that can be merged."""

    words: _core.Words
    frequencies: NDArray[np.uint64]
    """In how many documents each term is."""
    counts: NDArray[np.uint64]
    documents: int

    @classmethod
    def of(cls, bags: _core.Bags) -> Self:
        return cls(bags.words(), bags.document_frequencies(), bags.counts(), bags.documents)

    def merged(self, other: "Tally") -> "Tally":
        ours, theirs = (Counted(each.words, (each.frequencies, each.counts)) for each in (self, other))
        words, (frequencies, counts) = ours.merged(theirs)
        return Tally(words, frequencies, counts, self.documents + other.documents)

    def limits(self, parameters: Mapping[str, Any]) -> list[float]:
        """The fewest and the most documents that a term may be in."""
        return [
            df if isinstance(df, int) else df * self.documents
            for df in (parameters["min_df"], parameters["max_df"])
        ]

    def chosen(self, parameters: Mapping[str, Any]) -> NDArray[np.uint32] | None:
        """The terms that the limits leave; None for all."""
        fewest, most = self.limits(parameters)
        limit = parameters["max_features"] or len(self.words)
        if fewest <= 1 and most >= self.documents and limit >= len(self.words):
            return None
        kept = np.flatnonzero((fewest <= self.frequencies) & (self.frequencies <= most))
        if limit < len(kept):
            totals = (self.frequencies if parameters["binary"] else self.counts)[kept]
            kept = np.sort(kept[np.argsort(~totals, kind="stable")[:limit]])
        return None if len(kept) == len(self.words) else kept.astype(np.uint32)


@dataclass(frozen=True)
class Vocabulary:
    words: _core.Words
    has_other_terms: bool
    """Whether a word may be the spelling of a number or a tuple."""
    tally: Tally | None = None
    """Of every term that was seen, for `partial_fit` to go on from. `fit` keeps it only if it drops no term."""
    kept: NDArray[np.uint32] | None = None
    """Which of the tally's words the words are, if not all."""
    idf: NDArray[np.float64] | None = None

    @classmethod
    def given(cls, terms: Mapping[Term, int] | Iterable[Term]) -> Self:
        if isinstance(terms, str) or not isinstance(terms, Iterable):
            raise InputError(
                f"vocabulary must be a list of terms, or a mapping of them to columns, not {terms!r}"
            )
        if isinstance(terms, Mapping):
            if set(terms.values()) != set(range(len(terms))):
                raise InputError(f"the vocabulary's columns must be 0 to {len(terms) - 1}, each of them once")
            terms = sorted(terms, key=terms.__getitem__)
        listed = list(terms)
        words = _core.Words(
            sorted(steps.spelled(listed)) if isinstance(terms, set | frozenset) else steps.spelled(listed)
        )
        if len(repeats := np.flatnonzero(words.ids_of(words) != np.arange(len(words)))):
            raise InputError(f"the vocabulary has {listed[repeats[0]]!r} twice")
        if not listed:
            raise InputError("the vocabulary is empty")
        return cls(words, not all(isinstance(term, str) for term in listed))

    @cached_property
    def terms(self) -> NDArray[np.object_]:
        words = self.words.to_list()
        return np.fromiter(map(steps.unspelled, words) if self.has_other_terms else words, object, len(words))

    @cached_property
    def columns(self) -> dict[Any, int]:
        return ReadOnlyDict(zip(self.terms.tolist(), range(len(self.terms)), strict=True))

    def arrays(self) -> dict[str, NDArray[Any]]:
        tally = (
            {} if self.tally is None else {"frequencies": self.tally.frequencies, "counts": self.tally.counts}
        )
        return {
            name: array
            for name, array in (tally | {"kept": self.kept, "idf": self.idf}).items()
            if array is not None
        }

    def facts(self) -> dict[str, Any]:
        documents = self.tally and self.tally.documents
        return {
            "has_other_terms": self.has_other_terms,
            "documents": documents,
            "arrays": list(self.arrays()),
        }

    @classmethod
    def read(cls, container: _core.Container, facts: dict[str, Any]) -> Self:
        words, names, tally = container.words(), facts["arrays"], None
        if "counts" in names:
            tally = Tally(
                words, container.u64("frequencies"), container.u64("counts"), int(facts["documents"])
            )
        kept = container.u32("kept") if "kept" in names else None
        idf = container.f64("idf") if "idf" in names else None
        fits = tally is None or len(words) == len(tally.counts) == len(tally.frequencies)
        if not fits or (kept is not None and (kept >= len(words)).any()):
            raise InputError("the counts do not fit the terms")
        words = words if kept is None else words.select(kept)
        if idf is not None and len(idf) != len(words):
            raise InputError("idf and the vocabulary differ in length")
        return cls(words, bool(facts["has_other_terms"]), tally, kept, idf)
