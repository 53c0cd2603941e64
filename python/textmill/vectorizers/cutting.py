"""What every vectorizer shares: scikit-learn's ways to say how a document becomes terms.

As many steps as possible run in Rust. A callable, another pattern or an overridden method moves its step, and
those before it, to Python.
"""

import json
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import Any, Literal

import numpy as np
from sklearn.utils import Tags, TransformerTags

from textmill import _check, _core, _cut, _texts, cluster, stop_lists
from textmill._estimator import Estimator
from textmill._matrices import Arrays, Weighting, numeric_type, stacked
from textmill._model import Contents
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.vectorizers import steps
from textmill.vectorizers.steps import TOKEN_PATTERN, Step
from textmill.vectorizers.vocabulary import Tally

MAX_NGRAM = 32

Input = Literal["content", "filename", "file"]
DecodeError = Literal["strict", "ignore", "replace"]
Accents = Literal["ascii", "unicode"] | Callable[[str], str] | None
Unit = Literal["word", "char", "char_wb"] | _cut.Cut | Step
StopWords = str | Collection[str] | None

_OVERRIDABLE = ("decode", "build_preprocessor", "build_tokenizer", "build_analyzer")


@dataclass
class Recipe:
    """The steps that run in Rust."""

    options: dict[str, Any]
    cut: _cut.Cut | None
    core: _core.Recipe = field(init=False)

    def __post_init__(self) -> None:
        self.core = _core.Recipe(
            json.dumps(self.options), None if self.cut is None else _cut.unwrap(self.cut)
        )

    def __call__(self, document: Any) -> list[str]:
        if isinstance(document, list | tuple) and self.options["unit"] == "word":
            return steps.word_ngrams(self.options["shortest"], self.options["longest"], document)
        return self.core.terms(document)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.options, self.cut)


@dataclass(frozen=True)
class Plan:
    before: tuple[Step, ...]
    """The steps that run in Python."""
    gives: Literal["itself", "text", "tokens"]
    """What they make of a str."""
    recipe: Recipe
    dtype: np.dtype[Any]
    dtype_name: str

    def source(self, texts: Any) -> Source:
        before = (*self.before, steps.spelled) if self.gives == "tokens" else self.before
        return _texts.through(partial(steps.in_turn, before), texts, strings_too=self.gives != "itself")

    def count(self, texts: Any) -> tuple[Tally, _core.Bags | None]:
        """The texts' terms; and unless a cluster counted them, the texts as those terms."""
        if shards := cluster.shards_of(texts):
            return shards.reduce(lambda shard: self.count(shard)[0], Tally.merged), None
        bags = self.recipe.core.read(self.source(texts))
        return Tally.of(bags), bags

    def for_terms_of(self, bags: _core.Bags | None) -> "Plan":
        """After token lists with capitals, strings keep their case too. Or none could ever give those terms."""
        if bags is None or self.gives != "itself" or not bags.already_cut:
            return self
        if all(term == term.lower() for term in bags.words().to_list()):
            return self
        cut = self.recipe.cut
        if isinstance(cut, Analyzer):
            cut = Analyzer._of(_core.Analyzer(json.dumps(cut._options() | {"lowercase": False})))
        return replace(self, recipe=Recipe(self.recipe.options | {"lowercase": False}, cut))

    def rows(
        self, texts: Any, columns: _core.Words | tuple[int, bool], dtype: str, weights: Weighting
    ) -> Arrays:
        """`columns` is a vocabulary, or the number of hashed columns and whether signs alternate."""
        if shards := cluster.shards_of(texts):
            return stacked(shards.map(lambda shard: self.rows(shard, columns, dtype, weights)))
        return self.recipe.core.transform(self.source(texts), columns, dtype, weights)


class TextVectorizer(Estimator):
    input: Input
    encoding: str
    decode_error: DecodeError
    strip_accents: Accents
    lowercase: bool
    preprocessor: Step | None
    tokenizer: Step | None
    stop_words: StopWords
    token_pattern: str | None
    ngram_range: tuple[int, int]
    analyzer: Unit
    binary: bool
    dtype: Any

    # Both are forgotten when a parameter changes.
    _plan: Plan | None = None
    _recipe: Recipe | None = None
    """As it was fitted or saved, so that another version's word lists and Unicode tables do not change the cut."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not name.endswith("_"):
            self.__dict__.pop("_plan", None)
            self.__dict__.pop("_recipe", None)
        super().__setattr__(name, value)

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """As they are, which scikit-learn's `clone` requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def decode(self, doc: Any) -> Any:
        """A document as text, by `input`, `encoding` and `decode_error`."""
        if self.input == "filename":
            with open(doc, "rb") as file:
                doc = file.read()
        elif self.input == "file":
            doc = doc.read()
        return doc.decode(self.encoding, self.decode_error) if isinstance(doc, bytes) else doc

    def build_preprocessor(self) -> Step:
        """A function that lower-cases a text and strips its accents."""
        if self.preprocessor is not None:
            return self.preprocessor
        named = {"ascii": steps.strip_accents_ascii, "unicode": steps.strip_accents_unicode, None: None}
        strip = self.strip_accents if callable(self.strip_accents) else named[self._accents()]
        return partial(
            steps.in_turn,
            [step for step in (methodcaller("lower") if self.lowercase else None, strip) if step],
        )

    def build_tokenizer(self) -> Step:
        """A function from a preprocessed text to its words."""
        if self.tokenizer is not None:
            return self.tokenizer
        if self.token_pattern is None:
            return Analyzer(lowercase=False, min_length=2)
        try:
            pattern = re.compile(self.token_pattern)
        except (re.error, TypeError) as error:
            raise InputError(f"token_pattern is not a regular expression: {error}") from None
        if pattern.groups > 1:
            raise InputError(
                "token_pattern can have one capturing group at most; write the others as (?:...)"
            )
        return pattern.findall

    def build_analyzer(self) -> Step:
        """A function from a document to its terms."""
        plan = self._new_plan(own_analyzer=False)
        return partial(
            steps.in_turn, plan.before if self._has_callable_analyzer() else (*plan.before, plan.recipe)
        )

    def get_stop_words(self) -> frozenset[str] | None:
        """The words that are dropped. "english" is scikit-learn's list; "polish" and "chinese" are textmill's."""
        if self.stop_words is None:
            return None
        if isinstance(self.stop_words, str):
            if self.stop_words == "english":
                return steps.ENGLISH_STOP_WORDS
            words = stop_lists.stop_words(self.stop_words)
            return frozenset({*words, *map(self.build_preprocessor(), words if self.strip_accents else ())})
        if not isinstance(self.stop_words, Collection):
            raise InputError(
                f"stop_words must be a list or a set, which can be read again, not {self.stop_words!r}"
            )
        return frozenset(_check.strings("stop_words", self.stop_words))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the vectorizer to one file. One that holds Python code can only be pickled."""
        code = [
            name for name in ("preprocessor", "tokenizer", "strip_accents") if callable(getattr(self, name))
        ]
        code += ["analyzer"] * self._has_callable_analyzer() + list(filter(self._overrides, _OVERRIDABLE))
        if code:
            raise InputError(
                f"{code[0]} is Python code, which a model file cannot hold; pickle the vectorizer instead"
            )
        super().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    def _accents(self) -> str | None:
        return _check.choice("strip_accents", self.strip_accents or None, None, "ascii", "unicode")

    def _has_callable_analyzer(self) -> bool:
        return callable(self.analyzer) and not isinstance(self.analyzer, _cut.Cut)

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(TextVectorizer, method)

    def _output_type(self) -> np.dtype[Any]:
        return numeric_type(self.dtype)

    def _parameters(self) -> dict[str, Any]:
        """The checked parameters as plain values; None for a callable."""
        if not isinstance(self.ngram_range, tuple | list) or len(self.ngram_range) != 2:
            raise InputError(f"ngram_range must be a pair such as (1, 2), not {self.ngram_range!r}")
        for name in ("preprocessor", "tokenizer"):
            if (value := getattr(self, name)) is not None and not callable(value):
                raise InputError(f"{name} must be a function, not {value!r}; a Tokenizer goes in analyzer=")
        shortest = _check.whole("ngram_range's start", self.ngram_range[0], 1, MAX_NGRAM)
        is_named = not isinstance(self.analyzer, _cut.Cut) and not callable(self.analyzer)
        return {
            "input": _check.choice("input", self.input, "content", "filename", "file"),
            "encoding": _check.strings("encoding", [self.encoding])[0],
            "decode_error": _check.choice("decode_error", self.decode_error, "strict", "ignore", "replace"),
            "strip_accents": None if callable(self.strip_accents) else self._accents(),
            "lowercase": _check.flag("lowercase", self.lowercase),
            "preprocessor": None,
            "tokenizer": None,
            "stop_words": self.stop_words
            if isinstance(self.stop_words, str | None)
            else sorted(self.get_stop_words() or ()),
            "token_pattern": None
            if self.token_pattern is None
            else _check.strings("token_pattern", [self.token_pattern])[0],
            "ngram_range": (
                shortest,
                _check.whole("ngram_range's end", self.ngram_range[1], shortest, MAX_NGRAM),
            ),
            "analyzer": _check.choice("analyzer", self.analyzer, "word", "char", "char_wb")
            if is_named
            else None,
            "binary": _check.flag("binary", self.binary),
            "dtype": numeric_type(self.dtype).name,
        }

    def _current_plan(self) -> Plan:
        plan = self._plan = self._plan or self._new_plan(recipe=self._recipe)
        return plan

    def _check_texts(self, texts: Any) -> None:
        if self.input == "content":
            _texts.refuse_file_names(texts)
        if self.input == "content" and isinstance(texts, Corpus | os.PathLike):
            given = {"encoding": self.encoding != "utf-8", "decode_error": self.decode_error != "strict"}
            _check.unused("a Corpus decodes its files itself, by its own encoding= and errors=", **given)

    def _start_fitting(self) -> Plan:
        plan = self._new_plan()
        self._warn_of_unused_parameters()
        if (
            self.analyzer == "word"
            and not isinstance(self.stop_words, str | None)
            and self.preprocessor is None
        ):
            self._warn_of_stop_words_that_never_match()
        return plan

    def _new_plan(self, *, own_analyzer: bool = True, recipe: Recipe | None = None) -> Plan:
        given, cut = self._parameters(), None
        (shortest, longest), unit = given["ngram_range"], given["analyzer"] or "word"
        stop_words = self.get_stop_words() if given["analyzer"] == "word" else None
        lowercase, accents = given["lowercase"], given["strip_accents"]
        before: list[Step] = [self.decode]
        gives: Any = "itself" if self.input == "content" and not self._overrides("decode") else "text"
        if own_analyzer and self._overrides("build_analyzer"):
            before, gives, unit, shortest, longest, stop_words = (
                [self.build_analyzer()],
                "tokens",
                "word",
                1,
                1,
                None,
            )
        elif isinstance(self.analyzer, _cut.Cut):
            self._refuse_conflicts()
            cut, lowercase = self.analyzer, False
        elif callable(self.analyzer):
            before, gives, shortest, longest = [self.decode, self.analyzer], "tokens", 1, 1
        elif unit == "word" and (
            self.tokenizer
            or self.token_pattern not in (None, TOKEN_PATTERN)
            or self._overrides("build_tokenizer")
        ):
            before, gives = [self.decode, self.build_preprocessor(), self.build_tokenizer()], "tokens"
        else:
            if self.preprocessor or callable(self.strip_accents) or self._overrides("build_preprocessor"):
                before, gives, lowercase, accents = (
                    [self.decode, self.build_preprocessor()],
                    "text",
                    False,
                    None,
                )
            if unit == "word" and self.token_pattern is None:
                cut, lowercase = Analyzer(lowercase=lowercase, min_length=2), False
        options = {
            "unit": unit,
            "shortest": shortest,
            "longest": longest,
            "lowercase": lowercase,
            "strip_accents": accents,
            "stop_words": sorted(stop_words or ()),
            "unicode_version": [int(part) for part in unicodedata.unidata_version.split(".")[:2]],
        }
        recipe = recipe or Recipe(options, cut)
        if dropped := frozenset(recipe.options["stop_words"]):
            # The core takes token lists as they are.
            before.append(partial(steps.without, dropped))
        return Plan(tuple(before), gives, recipe, self._output_type(), self._output_type().name)

    def _refuse_conflicts(self) -> None:
        names = ("strip_accents", "preprocessor", "tokenizer", "stop_words", "token_pattern")
        if given := [name for name in names if getattr(self, name) is not None] + ["lowercase"] * (
            not self.lowercase
        ):
            raise InputError(
                f"{given[0]}= conflicts with an Analyzer or Tokenizer as analyzer=, which has its own options"
            )

    def _warn_of_unused_parameters(self) -> None:
        unused = {}
        if self.tokenizer is not None and self.token_pattern is not None:
            unused["token_pattern"] = "tokenizer is given"
        if self.analyzer != "word":
            unused |= {
                name: "analyzer is not 'word'"
                for name in ("stop_words", "tokenizer")
                if getattr(self, name) is not None
            }
            if self.token_pattern not in (None, TOKEN_PATTERN):
                unused["token_pattern"] = "analyzer is not 'word'"
        if self._has_callable_analyzer():
            is_given = {
                "preprocessor": self.preprocessor is not None,
                "ngram_range": tuple(self.ngram_range) != (1, 1),
            }
            unused |= {name: "analyzer is a function" for name in is_given if is_given[name]}
        for name, reason in unused.items():
            warnings.warn(f"{name} is not used, since {reason}", stacklevel=6)

    def _warn_of_stop_words_that_never_match(self) -> None:
        if self._overrides("build_preprocessor") or self._overrides("build_tokenizer"):
            return
        words, prepare, cut = (
            self.get_stop_words() or frozenset(),
            self.build_preprocessor(),
            self.build_tokenizer(),
        )
        try:
            missed = {token for word in words for token in cut(prepare(word))} - words
        except Exception:
            # The user's tokenizer need not take a bare word.
            return
        if missed:
            warnings.warn(
                f"cutting the stop words gives {sorted(missed)}, which are not stop words; add them",
                stacklevel=6,
            )

    def _contents(self) -> Contents:
        recipe = self._current_plan().recipe
        parts: list[object] = [] if recipe.cut is None else [_cut.unwrap(recipe.cut)]
        return Contents(
            parts, {"given": self._parameters(), "recipe": recipe.options, "has_cut": bool(parts)}
        )

    def _restore(self, container: _core.Container) -> None:
        saved = json.loads(container.parameters_json)
        recipe = Recipe(saved["recipe"], _cut.wrap(container.cut()) if saved["has_cut"] else None)
        given = saved["given"]
        given |= {
            "analyzer": given["analyzer"] or recipe.cut or "word",
            "ngram_range": tuple(given["ngram_range"]),
            "dtype": numeric_type(given["dtype"]).type,
        }
        self.__dict__.update(
            {
                name: given[name]
                for name in given
                if not name.startswith("_") and not hasattr(type(self), name)
            },
            _recipe=recipe,
        )
        self._parameters()
