"""Text to words.

Each character is replaced by a letter for its kind, and a small pattern over those letters finds the words.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Self

Cut = Callable[[str], list[str]]

# Layout hints that spell nothing: they do not end a word, and are taken out of it.
INVISIBLE = re.compile("[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")

# w: letter, digit or _    m: mark    j: zero-width joiner    ': apostrophe
# f: half of a flag        t: skin tone    s: any other symbol or punctuation    space: between tokens
WORD = "w[wmj]*"
CLITIC = f"'{WORD}"
SYMBOL = "(?:ff|[s'ftmj])(?:[mjt]|(?<=j)[s'f])*"


def kind(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LN" or character == "_":
        return "w"
    if character == "\u200d":
        return "j"
    if (
        category[0] == "M"
        or INVISIBLE.match(character)
        or re.match("[\u180e\u200c\U000e0020-\U000e007f]", character)
    ):
        return "m"
    if category[0] == "Z" or category == "Cc" or character == "\u200b":
        return " "
    if character in "'’":
        return "'"
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return "f"
    return "t" if "\U0001f3fb" <= character <= "\U0001f3ff" else "s"


def find_tokens(text: str, punctuation: bool) -> list[str]:
    kinds = "".join(map(kind, text))
    tokens, at, word_end = [], 0, -1
    while at < len(text):
        word = re.compile(f"{CLITIC}|{WORD}" if punctuation and at == word_end else WORD).match(kinds, at)
        found = word or (re.compile(SYMBOL).match(kinds, at) if punctuation else None)
        if found:
            tokens.append(text[at : found.end()])
        at = found.end() if found else at + 1
        word_end = at if word else -1
    return tokens


def without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Analyzer:
    def __init__(
        self, *, lowercase: bool = True, punctuation: bool = False, single_letters: bool = True
    ) -> None:
        self.mode = "words"
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.single_letters = single_letters

    @classmethod
    def whitespace(cls, *, lowercase: bool = False) -> Self:
        analyzer = cls(lowercase=lowercase)
        analyzer.mode = "whitespace"
        return analyzer

    @classmethod
    def characters(cls, *, lowercase: bool = False) -> Self:
        analyzer = cls(lowercase=lowercase)
        analyzer.mode = "characters"
        return analyzer

    def __call__(self, text: str) -> list[str]:
        text = without_surrogates(text)
        if self.mode == "whitespace":
            return [self._lower(token) for token in text.split()]
        if self.mode == "characters":
            return list(unicodedata.normalize("NFC", self._lower(text)))
        tokens = find_tokens(unicodedata.normalize("NFC", text), self.punctuation)
        # Lower-casing, or taking a character out, can let a letter and an accent compose.
        words = [unicodedata.normalize("NFC", self._lower(INVISIBLE.sub("", token))) for token in tokens]
        return [word for word in words if word and (self.single_letters or not is_single_letter(word))]

    def _lower(self, text: str) -> str:
        return text.lower() if self.lowercase else text


def is_single_letter(word: str) -> bool:
    """Wide characters are those of Chinese, Japanese and Korean, which stand for a syllable or a word."""
    return len(word) == 1 and unicodedata.east_asian_width(word) != "W"


def words_of(document: str | Sequence[str], analyzer: Cut) -> list[str]:
    """A token list is already cut."""
    return analyzer(document) if isinstance(document, str) else list(document)
