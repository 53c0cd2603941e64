"""Text to words."""

import inspect
import json
from typing import Any, Self

from textmill import _check, _core
from textmill._model import Contents, Model
from textmill.errors import InputError


class Analyzer(Model):
    """Cuts text into words, in any script.

    A word is a run of letters, digits and `_`, with the marks and joiners that belong to them, in NFC.

    >>> Analyzer()("Ala ma KOTA.")
    ['ala', 'ma', 'kota']

    Args:
        lowercase: Lower-case each word.
        punctuation: Also give each punctuation mark and symbol. An apostrophe between two words goes with the
            second, as in `'s`.
        single_letters: False drops words of one letter or digit, as scikit-learn does, but keeps a single Han,
            kana or Hangul character.
    """

    _kind = "analyzer"

    def __init__(
        self, *, lowercase: bool = True, punctuation: bool = False, single_letters: bool = True
    ) -> None:
        options = {
            "mode": "words",
            "lowercase": _check.flag("lowercase", lowercase),
            "punctuation": _check.flag("punctuation", punctuation),
            "single_letters": _check.flag("single_letters", single_letters),
        }
        self._core = _core.Analyzer(json.dumps(options))

    @classmethod
    def whitespace(cls, *, lowercase: bool = False) -> Self:
        """For text that is already tokenized: cuts where `str.split` does, and does not normalize."""
        return cls(lowercase=lowercase)._in_mode("whitespace")

    @classmethod
    def characters(cls, *, lowercase: bool = False) -> Self:
        """Gives each character of the text's NFC form, spaces too."""
        return cls(lowercase=lowercase)._in_mode("characters")

    def __call__(self, text: str) -> list[str]:
        """The words of `text`."""
        return self._core.words(text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Analyzer) and self._core.options_json == other._core.options_json

    def __hash__(self) -> int:
        return hash(self._core.options_json)

    def __repr__(self) -> str:
        options = self._options()
        maker = "" if options["mode"] == "words" else options["mode"]
        parameters = inspect.signature(getattr(Analyzer, maker, Analyzer)).parameters.values()
        changed = [
            f"{each.name}={options[each.name]!r}" for each in parameters if options[each.name] != each.default
        ]
        return f"Analyzer{maker and '.'}{maker}({', '.join(changed)})"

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
