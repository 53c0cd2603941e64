"""Text to words."""

import inspect
import re
import reprlib
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from textmill import _core
from textmill._base import check
from textmill._base.model import Contents, Model
from textmill._base.read_only import FixedOptions
from textmill.analyzer import languages, stop_lists
from textmill.errors import InputError

LONGEST_NGRAM = 32
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class Span(NamedTuple):
    """A word, and where it comes from: `text[start:end]`."""

    word: str
    start: int
    end: int


class Analyzer(Model, FixedOptions, _core.AnalyzerMixin):
    """Splits text into words, in any script.

    A word is a run of letters, digits and `_`, with the marks and joiners that belong to them. Chinese,
    Japanese, Thai, Khmer, Lao and Burmese are segmented by dictionary.

    >>> Analyzer()("Ala ma KOTA.")
    ['ala', 'ma', 'kota']

    Args:
        fold: Give one spelling to what a reader takes as one word: `STRASSE` and `Straße`, `résumé` and `resume`,
            `e-mail` and `email`, `電腦` and `电脑`. It includes NFKC and `lowercase`.
        lowercase: Lower-case each word.
        normalize: "nfkc" also folds variants such as `Ｗ` and `ﬁ`.
        strip_accents: Fold `ó` and `ł` to `o` and `l`. Marks that are letters, as in Hindi, stay.
        punctuation: Also give each punctuation mark and symbol. An apostrophe between two words goes with the
            second, as in `'s`.
        fold_apostrophes: Write `’` as `'`.
        min_length: Drop words of fewer characters, except Han, kana and Hangul ones.
        stop_words: Words to drop: a list's name, such as "english", a list of words, or a list of these.
        stemmer: A language whose Snowball stems replace the words.
        keep_words: Terms such as "C++", each of which stays one word, and is neither stemmed nor dropped.
        compounds: After a compound, also give its parts and its single Han characters. By default, if `fold`.
        language: "zh" or "ja" says how to read Han characters, and "tr" or "az" how to lower-case `I`.
    """

    _kind = "analyzer"

    def __init__(
        self,
        *,
        fold: bool = False,
        lowercase: bool = True,
        normalize: Literal["nfc", "nfkc"] = "nfc",
        strip_accents: bool = False,
        punctuation: bool = False,
        fold_apostrophes: bool = False,
        min_length: int = 1,
        stop_words: stop_lists.StopWords = None,
        stemmer: str | None = None,
        keep_words: Iterable[str] = (),
        compounds: bool | None = None,
        language: str | None = None,
    ) -> None:
        options: _core._AnalyzerOptions = {
            "mode": "words",
            "fold": check.flag("fold", fold),
            "lowercase": check.flag("lowercase", lowercase),
            "normalize": check.choice("normalize", normalize, "nfc", "nfkc"),
            "strip_accents": check.flag("strip_accents", strip_accents),
            "punctuation": check.flag("punctuation", punctuation),
            "fold_apostrophes": check.flag("fold_apostrophes", fold_apostrophes),
            "min_length": check.whole("min_length", min_length, 1),
            "stop_words": stop_lists.resolve(stop_words, lowercase=lowercase),
            "stemmer": languages.stemmer_name(stemmer),
            "keep_words": sorted({term.strip() for term in check.strings("keep_words", keep_words)} - {""}),
            "compounds": check.flag("compounds", fold if compounds is None else compounds),
            "language": languages.code(language),
            "char_ngrams": None,
            "phrases": [],
        }
        if fold:
            if not lowercase:
                raise InputError("lowercase=False cannot apply: fold=True folds case too")
            options["normalize"] = "nfkc"
        if lowercase and options["language"] in ("tr", "az"):
            terms = options["keep_words"]
            options["keep_words"] = sorted(set(terms).union(*map(languages.turkish_casings, terms)))
        if not punctuation:
            check.unused(
                "only punctuation=True keeps apostrophes",
                fold_apostrophes=fold_apostrophes and not keep_words,
            )
        stop_lists.warn_of_phrases(options["stop_words"], options["keep_words"])
        self._core = _core.Analyzer(options)

    @classmethod
    def whitespace(cls, *, lowercase: bool = False, ascii: bool = False) -> Self:
        """For text that is already tokenized: splits where `str.split` does, and does not normalize.

        With `ascii`, it splits where `bytes.split` and KenLM do, so a no-break space stays in its word.
        """
        mode = "ascii-whitespace" if check.flag("ascii", ascii) else "whitespace"
        return cls._in_mode(mode, lowercase)

    @classmethod
    def characters(cls, *, lowercase: bool = False) -> Self:
        """Gives each character of the text's NFC form, spaces too."""
        return cls._in_mode("characters", lowercase)

    @classmethod
    def char_ngrams(cls, shortest: int = 3, longest: int | None = None, *, fold: bool = True) -> Self:
        """Gives the runs of characters in each word, with a space at its ends. A misspelling keeps most of them.

        >>> Analyzer.char_ngrams(3)("Café")
        [' ca', 'caf', 'afe', 'fe ']

        Args:
            shortest: The fewest characters in a run.
            longest: The most; by default `shortest`.
            fold: Fold the words first. Otherwise they are only lower-cased.
        """
        low = check.whole("shortest", shortest, 1, LONGEST_NGRAM)
        high = low if longest is None else check.whole("longest", longest, low, LONGEST_NGRAM)
        analyzer: Self = cls(fold=fold, compounds=False)
        return analyzer._with(char_ngrams=[low, high])

    def for_language(self, language: str) -> Self:
        """This Analyzer with the language's stemmer and stop words, where textmill has those.

        >>> Analyzer(fold=True).for_language("english")("The CAFÉS")
        ['cafe']
        """
        options, code = self.options, languages.code(language)
        is_of_words = options["mode"] == "words" and not options["char_ngrams"] and not options["phrases"]
        check.unused("the analyzer does not give single words", language=not is_of_words)
        name = languages.NAMES[str(code)]
        stemmer = options["stemmer"] or languages.STEMMED.get(str(code))
        if options["language"] not in (None, code):
            raise InputError(f"language={language!r} differs from the analyzer's {options['language']!r}")
        listed = stop_lists.resolve(
            name if name in stop_lists.NAMES else None, lowercase=options["lowercase"]
        )
        return self._with(
            language=code, stemmer=stemmer, stop_words=sorted({*options["stop_words"], *listed})
        )

    def with_phrases(self, pairs: Iterable[tuple[str, str]]) -> Self:
        """An Analyzer that goes on to join these pairs of its words. `NgramCounts.phrases` finds such pairs.

        It reads from left to right, and joins each word once; a second call can join what the first made.

        >>> Analyzer().with_phrases([("new", "york")])("New York is new")
        ['new_york', 'is', 'new']
        """
        checked = {tuple(check.strings("each phrase", pair)) for pair in check.items("pairs", pairs)}
        if odd := [pair for pair in checked if len(pair) != 2]:
            raise InputError(
                f"a phrase is a pair of words, not {min(odd)}; join longer ones in a second call"
            )
        return self._with(phrases=[*self.options["phrases"], sorted(checked)])

    @property
    def phrases(self) -> list[tuple[str, str]]:
        """The pairs of words that are joined."""
        return [(first, second) for pairs in self.options["phrases"] for first, second in pairs]

    # A compiled `__call__` would lose its signature and its docstring.
    __call__ = _core.AnalyzerMixin._words  # noqa: SLF001

    def offsets(self, text: str) -> list[Span]:
        """The words of `text`, each with its offsets in it.

        >>> Analyzer().offsets("Żółw, kot")
        [Span(word='żółw', start=0, end=4), Span(word='kot', start=6, end=9)]
        """
        spans = self._core.spans(text, Span)
        if text.isascii() or not _SURROGATE_PAIR.search(text):
            return spans
        # The core reads a pair of surrogates as one character.
        pairs = [found.start() - count for count, found in enumerate(_SURROGATE_PAIR.finditer(text))]
        return [
            Span(word, start + bisect_left(pairs, start), end + bisect_left(pairs, end))
            for word, start, end in spans
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Analyzer) and self.options == other.options

    def __hash__(self) -> int:
        return hash(repr(self.options))

    def __repr__(self) -> str:
        options: dict[str, Any] = {**self.options, "ascii": self.options["mode"] == "ascii-whitespace"}
        maker = "" if options["mode"] == "words" else options["mode"].removeprefix("ascii-")
        if options["char_ngrams"]:
            maker, (options["shortest"], options["longest"]) = "char_ngrams", options["char_ngrams"]
        elif options["fold"]:
            # Folding implies NFKC.
            options["normalize"] = "nfc"
        if options["compounds"] == options["fold"]:
            options["compounds"] = None
        parameters = inspect.signature(getattr(Analyzer, maker, Analyzer)).parameters.values()
        values = {
            each.name: options[each.name]
            for each in parameters
            if options[each.name] not in (each.default, [])
        }
        changed = [f"{name}={reprlib.repr(value)}" for name, value in values.items()]
        phrases = "".join(f".with_phrases(<{len(pairs)} pairs>)" for pairs in options["phrases"])
        return f"Analyzer{maker and '.'}{maker}({', '.join(changed)}){phrases}"

    @property
    def options(self) -> "_core._AnalyzerOptions":
        """A copy of its options, as they are saved: a stop list stands as its words."""
        return self._core.options

    @property
    def core(self) -> _core.Analyzer:
        """The compiled analyzer, for textmill's own models."""
        return self._core

    @classmethod
    def from_core(cls, core: _core.Analyzer) -> Self:
        """The Analyzer that has this `core`."""
        analyzer: Self = cls.__new__(cls)
        analyzer._core = core
        return analyzer

    @classmethod
    def _in_mode(cls, mode: str, lowercase: bool) -> Self:
        analyzer: Self = cls(lowercase=lowercase)
        return analyzer._with(mode=mode)

    def _with(self, **options: Any) -> Self:
        changed: Any = self.options | options
        return self.from_core(_core.Analyzer(changed))

    def _contents(self) -> Contents:
        return Contents([self._core])

    def _restore(self, container: _core.Container) -> None:
        segmenter = container.segmenter()
        if not isinstance(segmenter, _core.Analyzer):
            raise InputError("it holds a tokenizer")
        self._core = segmenter
