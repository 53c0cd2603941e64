"""From documents to their terms: the steps that run in Python, and the recipe for those that run in Rust."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from textmill import _core, segmenters
from textmill._base import check
from textmill._base.matrices import Arrays, Weighting, stacked
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.corpus.shards import shards_of
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.vectorizers import steps
from textmill.vectorizers.steps import Step
from textmill.vectorizers.vocabulary import Tally

MAX_NGRAM = 32


def checked_ngram_range(given: Any) -> tuple[int, int]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(f"ngram_range must be a pair such as (1, 2), not {given!r}")
    shortest = check.whole("ngram_range's start", given[0], 1, MAX_NGRAM)
    return shortest, check.whole("ngram_range's end", given[1], shortest, MAX_NGRAM)


@dataclass
class Recipe:
    """The steps that run in Rust."""

    options: "_core._Recipe"
    segmenter: segmenters.Segmenter | None
    core: _core.Recipe = field(init=False)

    def __post_init__(self) -> None:
        self.core = _core.Recipe(
            self.options, None if self.segmenter is None else segmenters.unwrap(self.segmenter)
        )

    @classmethod
    def of(
        cls,
        segmenter: segmenters.Segmenter | None,
        ngram_range: tuple[int, int] = (1, 1),
        unit: str = "word",
        lowercase: bool = False,
        strip_accents: str | None = None,
        stop_words: Collection[str] = (),
    ) -> "Recipe":
        """Words without a segmenter are those of scikit-learn's pattern."""
        options: _core._Recipe = {
            "unit": unit,
            "shortest": ngram_range[0],
            "longest": ngram_range[1],
            "lowercase": lowercase,
            "strip_accents": strip_accents,
            "stop_words": sorted(stop_words),
            "unicode_version": [int(part) for part in unicodedata.unidata_version.split(".")[:2]],
        }
        return cls(options, segmenter)

    def with_pattern(self, pattern: "_core._Pattern | None") -> "Recipe | None":
        """The same with the pattern's matches as its words. None if the core cannot find those."""
        try:
            return None if pattern is None else Recipe({**self.options, "pattern": pattern}, None)
        except InputError:
            return None

    def __call__(self, document: Any) -> list[str]:
        if isinstance(document, list | tuple) and self.options["unit"] == "word":
            return steps.word_ngrams(self.options["shortest"], self.options["longest"], document)
        return self.core.terms(document)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.options, self.segmenter)


@dataclass(frozen=True)
class TermExtractor:
    recipe: Recipe
    before: tuple[Step, ...] = ()
    """The steps that run in Python."""
    gives: Literal["itself", "text", "tokens"] = "itself"
    """What they make of a str."""

    def terms(self, document: Any) -> list[str]:
        if type(document) is str and self.gives == "itself":
            return self.recipe.core.terms(document)
        return self.recipe(steps.in_turn(self.before, document))

    def source(self, texts: Any) -> Source:
        if not self.before:
            return inputs.source(texts)
        before = (*self.before, steps.spelled) if self.gives == "tokens" else self.before
        return inputs.through(partial(steps.in_turn, before), texts, strings_too=self.gives != "itself")

    def batch(self, texts: Any) -> Source | list[str]:
        """As `source`, but a few short strings that need no step in Python go to the core as they are."""
        return texts if self.gives == "itself" and _core.is_small_batch(texts) else self.source(texts)

    def count(self, texts: Any) -> tuple[Tally, _core.Bags | None]:
        """The texts' terms; and unless a cluster counted them, the texts as those terms."""
        if shards := shards_of(texts):
            return shards.reduce(lambda shard: self.count(shard)[0], Tally.merged), None
        bags = self.recipe.core.read(self.source(texts))
        return Tally.of(bags), bags

    def for_terms_of(self, bags: _core.Bags | None) -> "TermExtractor":
        """After token lists with capitals, strings keep their case too. Otherwise none could give those terms."""
        if bags is None or self.gives != "itself" or not bags.is_tokenized:
            return self
        if all(term == term.lower() for term in bags.words().to_list()):
            return self
        segmenter = self.recipe.segmenter
        if isinstance(segmenter, Analyzer):
            segmenter = Analyzer.from_core(_core.Analyzer({**segmenter.options, "lowercase": False}))
        return replace(self, recipe=Recipe({**self.recipe.options, "lowercase": False}, segmenter))

    def rows(
        self, texts: Any, columns: _core.Words | tuple[int, bool], dtype: str, weights: Weighting
    ) -> Arrays:
        """`columns` is a vocabulary, or the number of hashed columns and whether signs alternate."""
        if shards := shards_of(texts):
            return stacked(shards.map(lambda shard: self.rows(shard, columns, dtype, weights)))
        return self.recipe.core.transform(self.batch(texts), columns, dtype, weights)
