"""What every vectorizer shares: scikit-learn's ways to say how a document becomes terms.

As many steps as possible run in Rust. A callable, an overridden method or a pattern that `patterns` cannot
translate moves its step, and those before it, to Python.
"""

import json
import os
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from sklearn.utils import Tags, TransformerTags

from textmill import _core, segmenters
from textmill._base import check, default_analyzers
from textmill._base.estimator import Estimator
from textmill._base.matrices import numeric_type
from textmill._base.model import Contents
from textmill.analyzer import Analyzer, stop_lists
from textmill.corpus import Corpus, inputs
from textmill.errors import InputError
from textmill.vectorizers import patterns, rows, steps
from textmill.vectorizers.steps import TOKEN_PATTERN, Step
from textmill.vectorizers.terms import Recipe, TermExtractor, checked_ngram_range

Input = Literal["content", "filename", "file"]
DecodeError = Literal["strict", "ignore", "replace"]
Accents = Literal["ascii", "unicode"] | Callable[[str], str] | None
Unit = Literal["word", "char", "char_wb"] | segmenters.Segmenter | Step
StopWords = str | Collection[str] | None

_OVERRIDABLE = ("decode", "build_preprocessor", "build_tokenizer", "build_analyzer")


class Plan(NamedTuple):
    """What a vectorizer's parameters come to."""

    extractor: TermExtractor
    dtype: np.dtype[Any]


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

    # The plan and the recipe are forgotten when a parameter changes.
    _plan: Plan | None = None
    _recipe: Recipe | None = None
    """The recipe as fitted or saved, so that another version's word lists and Unicode tables change no term."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not name.endswith("_"):
            self.__dict__.pop("_plan", None)
            self.__dict__.pop("_recipe", None)
        super().__setattr__(name, value)

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Stores the parameters unchanged, which scikit-learn's `clone` requires."""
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
            return Analyzer(lowercase=False, **default_analyzers.FOR_VECTORIZERS)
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
        extractor = self._extractor()
        if self._has_callable_analyzer():
            return partial(steps.in_turn, (self.decode, cast(Step, self.analyzer)))
        return _with_stop_words(extractor).terms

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
        return frozenset(check.strings("stop_words", self.stop_words))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the vectorizer to one file. One that holds Python code can only be pickled."""
        code = [
            name for name in ("preprocessor", "tokenizer", "strip_accents") if callable(getattr(self, name))
        ]
        if self._has_callable_analyzer():
            code.append("analyzer")
        code += filter(self._overrides, _OVERRIDABLE)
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
        return check.choice("strip_accents", self.strip_accents or None, None, "ascii", "unicode")

    def _has_callable_analyzer(self) -> bool:
        return callable(self.analyzer) and not isinstance(self.analyzer, segmenters.Segmenter)

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(TextVectorizer, method)

    def _output_type(self) -> np.dtype[Any]:
        return numeric_type(self.dtype)

    def _parameters(self) -> dict[str, Any]:
        """The checked parameters as plain values; None for a callable."""
        for name in ("preprocessor", "tokenizer"):
            if (value := getattr(self, name)) is not None and not callable(value):
                raise InputError(f"{name} must be a function, not {value!r}; a Tokenizer goes in analyzer=")
        is_named = not isinstance(self.analyzer, segmenters.Segmenter) and not callable(self.analyzer)
        return {
            "input": check.choice("input", self.input, "content", "filename", "file"),
            "encoding": check.strings("encoding", [self.encoding])[0],
            "decode_error": check.choice("decode_error", self.decode_error, "strict", "ignore", "replace"),
            "strip_accents": None if callable(self.strip_accents) else self._accents(),
            "lowercase": check.flag("lowercase", self.lowercase),
            "preprocessor": None,
            "tokenizer": None,
            "stop_words": self.stop_words
            if isinstance(self.stop_words, str | None)
            else sorted(self.get_stop_words() or ()),
            "token_pattern": None
            if self.token_pattern is None
            else check.strings("token_pattern", [self.token_pattern])[0],
            "ngram_range": checked_ngram_range(self.ngram_range),
            "analyzer": check.choice("analyzer", self.analyzer, "word", "char", "char_wb")
            if is_named
            else None,
            "binary": check.flag("binary", self.binary),
            "dtype": numeric_type(self.dtype).name,
        }

    def _current_plan(self) -> Plan:
        plan = self._plan = self._plan or self._new_plan(self._recipe)
        return plan

    def _check_texts(self, texts: Any) -> None:
        if self.input == "content":
            inputs.refuse_file_names(texts)
        if self.input == "content" and isinstance(texts, Corpus | os.PathLike):
            given = {"encoding": self.encoding != "utf-8", "decode_error": self.decode_error != "strict"}
            check.unused("a Corpus decodes its files itself, by its own encoding= and errors=", **given)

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

    def _new_plan(self, fitted: Recipe | None = None) -> Plan:
        if self._overrides("build_analyzer"):
            self._parameters()
            extractor = TermExtractor(Recipe.of(None), (self.build_analyzer(),), "tokens")
        else:
            extractor = self._extractor(fitted)
        if fitted is not None:
            extractor = replace(extractor, recipe=fitted)
        return Plan(_with_stop_words(extractor), self._output_type())

    def _extractor(self, fitted: Recipe | None = None) -> TermExtractor:
        """The steps that the parameters ask for, whatever a subclass's `build_analyzer` does."""
        given = self._parameters()
        decodes_strings = self.input != "content" or self._overrides("decode")
        only_decoding = partial(
            TermExtractor, before=(self.decode,), gives="text" if decodes_strings else "itself"
        )
        if isinstance(self.analyzer, segmenters.Segmenter):
            self._refuse_conflicts()
            return only_decoding(Recipe.of(self.analyzer, given["ngram_range"]))
        if callable(self.analyzer):
            if self.analyzer is str.split and (
                splitting := _matching(patterns.WHITESPACE_SPLIT, Recipe.of(None), fitted)
            ):
                return only_decoding(splitting)
            return TermExtractor(Recipe.of(None), (self.decode, self.analyzer), "tokens")

        unit, stop_words = given["analyzer"], self.get_stop_words() if self.analyzer == "word" else None
        recipe = partial(Recipe.of, ngram_range=given["ngram_range"], unit=unit, stop_words=stop_words or ())
        has_own_pattern = self.token_pattern not in (None, TOKEN_PATTERN)
        prepares_in_python = (
            self.preprocessor or callable(self.strip_accents) or self._overrides("build_preprocessor")
        )
        lowercase, accents = given["lowercase"], given["strip_accents"]
        if unit == "word" and (self.tokenizer or has_own_pattern or self._overrides("build_tokenizer")):
            preprocess, tokenize = self.build_preprocessor(), self.build_tokenizer()
            plain = (
                recipe(None)
                if prepares_in_python
                else recipe(None, lowercase=lowercase, strip_accents=accents)
            )
            if (matching := _matching(self._own_pattern(), plain, fitted)) is None:
                return TermExtractor(recipe(None), (self.decode, preprocess, tokenize), "tokens")
            if prepares_in_python:
                return TermExtractor(matching, (self.decode, preprocess), "text")
            return only_decoding(matching)

        uses_analyzer = unit == "word" and self.token_pattern is None
        if prepares_in_python:
            analyzer = (
                Analyzer(lowercase=False, **default_analyzers.FOR_VECTORIZERS) if uses_analyzer else None
            )
            return TermExtractor(recipe(analyzer), (self.decode, self.build_preprocessor()), "text")
        if uses_analyzer:
            analyzer = Analyzer(lowercase=lowercase, **default_analyzers.FOR_VECTORIZERS)
            return only_decoding(recipe(analyzer, strip_accents=accents))
        return only_decoding(recipe(None, lowercase=lowercase, strip_accents=accents))

    def _own_pattern(self) -> str | None:
        """The pattern whose matches are the user's tokens. None if they come from a function of the user's."""
        if self._overrides("build_tokenizer"):
            return None
        if self.tokenizer is None:
            return self.token_pattern
        return patterns.WHITESPACE_SPLIT if self.tokenizer is str.split else None

    def _refuse_conflicts(self) -> None:
        names = ("strip_accents", "preprocessor", "tokenizer", "stop_words", "token_pattern")
        given = [name for name in names if getattr(self, name) is not None]
        if not self.lowercase:
            given.append("lowercase")
        if given:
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
        words, prepare, segmenter = (
            self.get_stop_words() or frozenset(),
            self.build_preprocessor(),
            self.build_tokenizer(),
        )
        try:
            missed = {token for word in words for token in segmenter(prepare(word))} - words
        except Exception:
            # The user's tokenizer need not take a bare word.
            return
        if missed:
            warnings.warn(
                f"tokenizing the stop words gives {sorted(missed)}, which are not stop words; add them",
                stacklevel=6,
            )

    def _contents(self) -> Contents:
        return rows.contents_of(self._current_plan().extractor.recipe).with_parameters(
            given=self._parameters()
        )

    def _restore(self, container: _core.Container) -> None:
        saved = json.loads(container.parameters_json)
        recipe = rows.recipe_in(container, saved)
        given = saved["given"]
        given |= {
            "analyzer": given["analyzer"] or recipe.segmenter or "word",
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


def _matching(pattern: str | None, plain: Recipe, fitted: Recipe | None) -> Recipe | None:
    """The recipe that finds a pattern's matches in the core. A vectorizer that was fitted without one stays so."""
    if pattern is None:
        return None
    if fitted is not None:
        return fitted if "pattern" in fitted.options else None
    return plain.with_pattern(patterns.translated(pattern))


def _with_stop_words(extractor: TermExtractor) -> TermExtractor:
    """The core takes token lists as they are, so Python drops the stop words from those."""
    if stop_words := frozenset(extractor.recipe.options["stop_words"]):
        return replace(extractor, before=(*extractor.before, partial(steps.without, stop_words)))
    return extractor
