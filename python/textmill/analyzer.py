"""Text to words."""

import inspect
import json
import re
import reprlib
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from textmill import _check, _core, _languages, stop_lists
from textmill._model import Contents, Model
from textmill._read_only import FixedOptions
from textmill.errors import InputError

_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class Span(NamedTuple):
    """A word, and where it comes from: `text[start:end]`."""

    word: str
    start: int
    end: int


class Analyzer(Model, FixedOptions):
    """Cuts text into words, in any script.

    A word is a run of letters, digits and `_`, with the marks and joiners that belong to them. Chinese,
    Japanese, Thai, Khmer, Lao and Burmese are cut by dictionary.

    >>> Analyzer()("Ala ma KOTA.")
    ['ala', 'ma', 'kota']

    Args:
        lowercase: Lower-case each word.
        normalize: "nfkc" also folds variants such as `Ｗ` and `ﬁ`.
        strip_accents: Fold `ó` and `ł` to `o` and `l`. Marks that are letters, as in Hindi, stay.
        punctuation: Also give each punctuation mark and symbol. An apostrophe between two words goes with the
            second, as in `'s`.
        min_length: Drop words of fewer characters, except Han, kana and Hangul ones.
        stop_words: Words to drop: a list's name, such as "english", a list of words, or a list of these.
        stemmer: A language whose Snowball stems replace the words.
        keep_words: Terms such as "C++", each of which stays one word, and is neither stemmed nor dropped.
        compounds: After a compound, also give its parts and its single Han characters.
        language: "zh" or "ja" says how to read Han characters, and "tr" or "az" how to lower-case `I`.
    """

    _kind = "analyzer"

    def __init__(
        self,
        *,
        lowercase: bool = True,
        normalize: Literal["nfc", "nfkc"] = "nfc",
        strip_accents: bool = False,
        punctuation: bool = False,
        min_length: int = 1,
        stop_words: stop_lists.StopWords = None,
        stemmer: str | None = None,
        keep_words: Iterable[str] = (),
        compounds: bool = False,
        language: str | None = None,
    ) -> None:
        options: dict[str, Any] = {
            "mode": "words",
            "lowercase": _check.flag("lowercase", lowercase),
            "normalize": _check.choice("normalize", normalize, "nfc", "nfkc"),
            "strip_accents": _check.flag("strip_accents", strip_accents),
            "punctuation": _check.flag("punctuation", punctuation),
            "min_length": _check.whole("min_length", min_length, 1),
            "stop_words": stop_lists.resolve(stop_words, lowercase=lowercase),
            "stemmer": _languages.stemmer_name(stemmer),
            "keep_words": sorted({term.strip() for term in _check.strings("keep_words", keep_words)} - {""}),
            "compounds": _check.flag("compounds", compounds),
            "language": _languages.code(language),
            "phrases": [],
        }
        if lowercase and options["language"] in ("tr", "az"):
            terms = options["keep_words"]
            options["keep_words"] = sorted(set(terms).union(*map(_languages.turkish_casings, terms)))
        stop_lists.warn_of_phrases(options["stop_words"], options["keep_words"])
        self._core = _core.Analyzer(json.dumps(options))

    @classmethod
    def whitespace(cls, *, lowercase: bool = False, ascii: bool = False) -> Self:
        """For text that is already tokenized: cuts where `str.split` does, and does not normalize.

        With `ascii`, it cuts where `bytes.split` and KenLM do, so a no-break space stays in its word.
        """
        mode = "ascii-whitespace" if _check.flag("ascii", ascii) else "whitespace"
        return cls(lowercase=lowercase)._in_mode(mode)

    @classmethod
    def characters(cls, *, lowercase: bool = False) -> Self:
        """Gives each character of the text's NFC form, spaces too."""
        return cls(lowercase=lowercase)._in_mode("characters")

    def with_phrases(self, pairs: Iterable[tuple[str, str]]) -> Self:
        """An Analyzer that goes on to join these pairs of its words. `NgramCounts.phrases` finds such pairs.

        It reads from left to right, and joins each word once; a second call can join what the first made.

        >>> Analyzer().with_phrases([("new", "york")])("New York is new")
        ['new_york', 'is', 'new']
        """
        checked = {tuple(_check.strings("each phrase", pair)) for pair in _check.items("pairs", pairs)}
        if odd := [pair for pair in checked if len(pair) != 2]:
            raise InputError(
                f"a phrase is a pair of words, not {min(odd)}; join longer ones in a second call"
            )
        options = self._options()
        options["phrases"].append(sorted(checked))
        return self._of(_core.Analyzer(json.dumps(options)))

    @property
    def phrases(self) -> list[tuple[str, str]]:
        """The pairs of words that are joined."""
        return [(first, second) for pairs in self._options()["phrases"] for first, second in pairs]

    def __call__(self, text: str) -> list[str]:
        """The words of `text`."""
        return self._core.words(text)

    def offsets(self, text: str) -> list[Span]:
        """The words of `text`, each with its place in it.

        >>> Analyzer().offsets("Żółw, kot")
        [Span(word='żółw', start=0, end=4), Span(word='kot', start=6, end=9)]
        """
        spans = self._core.spans(text)
        # The core reads a pair of surrogates as one character.
        pairs = [found.start() - count for count, found in enumerate(_SURROGATE_PAIR.finditer(text))]
        return [
            Span(word, start + bisect_left(pairs, start), end + bisect_left(pairs, end))
            for word, start, end in spans
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Analyzer) and self._core.options_json == other._core.options_json

    def __hash__(self) -> int:
        return hash(self._core.options_json)

    def __repr__(self) -> str:
        options = self._options()
        options["ascii"] = options["mode"] == "ascii-whitespace"
        maker = "" if options["mode"] == "words" else options["mode"].removeprefix("ascii-")
        parameters = inspect.signature(getattr(Analyzer, maker, Analyzer)).parameters.values()
        values = {
            each.name: options[each.name]
            for each in parameters
            if options[each.name] not in (each.default, [])
        }
        changed = [f"{name}={reprlib.repr(value)}" for name, value in values.items()]
        phrases = "".join(f".with_phrases(<{len(pairs)} pairs>)" for pairs in options["phrases"])
        return f"Analyzer{maker and '.'}{maker}({', '.join(changed)}){phrases}"

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = json.loads(self._core.options_json)
        return options

    def _in_mode(self, mode: str) -> Self:
        return self._of(_core.Analyzer(json.dumps(self._options() | {"mode": mode})))

    @classmethod
    def _of(cls, core: _core.Analyzer) -> Self:
        analyzer = cls.__new__(cls)
        analyzer._core = core
        return analyzer

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: _core.Container) -> None:
        cut = container.cut()
        if not isinstance(cut, _core.Analyzer):
            raise InputError("it holds a tokenizer")
        self._core = cut
