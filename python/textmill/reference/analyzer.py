"""Text to words.

Each character is replaced by a letter for its kind, and a small pattern over those letters finds the words.
"""

import copy
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

Cut = Callable[[str], list[str]]

# Layout hints that spell nothing: they do not end a word, and are taken out of it.
INVISIBLE = re.compile("[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")

UNSPACED_NAME = re.compile("CJK|IDEOGRAPHIC|HIRAGANA|(HALFWIDTH )?KATAKANA|THAI|KHMER|LAO|MYANMAR")
# A Latin or Greek letter with any accent; or a Cyrillic one with a stress mark, or ё.
ACCENTED = re.compile(
    "[\0-\u03ff\u1d00-\u1fff\u2c60-\u2c7f\ua720-\ua7ff][\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]"
    "|[\u0400-\u052f][\u0300\u0301]|[еЕ]\u0308"
)
UNDECOMPOSED = dict(
    zip("łŁøØđĐðÐħĦŧŦıȷŀĿƀɃƶƵǥǤɨƗʉɄɓƁɗƊɖƉƙƘƴƳ", "lLoOdDdDhHtTijlLbBzZgGiIuUbBdDdDkKyY", strict=True)
)
UNDECOMPOSED |= {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "TH"}

# w: letter, digit or _    m: mark    j: zero-width joiner    ': apostrophe
# u: letter of a script without spaces, whose runs the fast Analyzer goes on to cut by dictionary
# f: half of a flag        t: skin tone    s: any other symbol or punctuation    space: between tokens
WORD = "w[wmj]*"
UNSPACED = "u[umj]*"
CLITIC = f"'{WORD}"
SYMBOL = "(?:ff|[s'ftmj])(?:[mjt]|(?<=j)[s'f])*"


def kind(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Lo", "Lm", "Nl") and UNSPACED_NAME.match(unicodedata.name(character, "")):
        return "u"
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
        found = word or re.compile(f"{UNSPACED}|{SYMBOL}" if punctuation else UNSPACED).match(kinds, at)
        if found:
            tokens.append(text[at : found.end()])
        at = found.end() if found else at + 1
        word_end = at if word else -1
    return tokens


def without_accents(word: str) -> str:
    kept, letter = "", " "
    for character in unicodedata.normalize("NFD", word):
        letter = letter if kind(character) in "mj" else character
        if not (letter.isalpha() and ACCENTED.match(letter + character)):
            kept += UNDECOMPOSED.get(character, character)
    return unicodedata.normalize("NFC", kept)


def without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(kw_only=True)
class Analyzer:
    """Without dictionaries, stemmers or named stop lists."""

    lowercase: bool = True
    normalize: Literal["nfc", "nfkc"] = "nfc"
    strip_accents: bool = False
    punctuation: bool = False
    min_length: int = 1
    stop_words: Collection[str] | None = None
    stemmer: None = None
    keep_words: Collection[str] = ()
    compounds: bool = False
    language: None = None
    mode: str = field(default="words", init=False)
    passes: tuple[set[tuple[str, str]], ...] = field(default=(), init=False)

    @classmethod
    def whitespace(cls, *, lowercase: bool = False, ascii: bool = False) -> Self:
        analyzer = cls(lowercase=lowercase)
        analyzer.mode = "ascii-whitespace" if ascii else "whitespace"
        return analyzer

    @classmethod
    def characters(cls, *, lowercase: bool = False) -> Self:
        analyzer = cls(lowercase=lowercase)
        analyzer.mode = "characters"
        return analyzer

    def with_phrases(self, pairs: Iterable[tuple[str, str]]) -> Self:
        analyzer = copy.copy(self)
        analyzer.passes += (set(pairs),)
        return analyzer

    def __call__(self, text: str) -> list[str]:
        return self.joined(self._words(text))

    def joined(self, words: list[str]) -> list[str]:
        for pairs in self.passes:
            at = 0
            while at < len(words):
                if tuple(words[at : at + 2]) in pairs:
                    words[at : at + 2] = ["_".join(words[at : at + 2])]
                at += 1
        return words

    def _words(self, text: str) -> list[str]:
        text = without_surrogates(text)
        if self.mode == "whitespace":
            return [self._lower(token) for token in text.split()]
        if self.mode == "ascii-whitespace":
            return [self._lower(token.decode()) for token in text.encode().split()]
        if self.mode == "characters":
            return [self._lower(character) for character in unicodedata.normalize("NFC", text)]
        kept, dropped = (
            {self._plain(self._spell(self._normalized(word))) for word in words or ()}
            for words in (self.keep_words, self.stop_words)
        )
        words = [
            self._spell(piece)
            for token in self._tokens(self._normalized(text))
            for piece in self._with_parts(token)
        ]
        return [
            self._plain(word)
            for word in words
            if self._plain(word) in kept or not (self._plain(word) in dropped or self._is_short(word))
        ]

    def _tokens(self, text: str) -> list[str]:
        """The user's terms come out first, the leftmost and then the longest; the rest is cut as usual."""
        terms = [self._normalized(term) for term in self.keep_words]
        terms = sorted({*terms, *map(self._plain, terms)}, key=len, reverse=True)
        kinds = "".join(map(kind, text))

        def is_edge(at: int) -> bool:
            return not (
                kinds.startswith(("m", "j"), at)
                or (kinds.startswith("w", at) and kinds[:at].rstrip("mj").endswith("w"))
            )

        tokens, start, at = [], 0, 0
        while at < len(text):
            ends = [
                at + len(term)
                for term in terms
                if self._lower(text[at : at + len(term)]) == self._lower(term)
            ]
            end = next((end for end in ends if is_edge(at) and is_edge(end)), None)
            if end:
                tokens += [*find_tokens(text[start:at], self.punctuation), text[at:end]]
                start = end
            at = end or at + 1
        return tokens + find_tokens(text[start:], self.punctuation)

    def _with_parts(self, token: str) -> list[str]:
        if not self.compounds:
            return [token]
        whole = re.sub("^['’]", "", token)
        return [token, *(part for part in find_tokens(whole.replace("_", " "), False) if part != whole)]

    def _normalized(self, text: str) -> str:
        return unicodedata.normalize("NFKC" if self.normalize == "nfkc" else "NFC", text)

    def _lower(self, text: str) -> str:
        return text.lower() if self.lowercase else text

    def _spell(self, token: str) -> str:
        # Lower-casing, or taking a character out, can let a letter and an accent compose.
        return unicodedata.normalize("NFC", self._lower(INVISIBLE.sub("", token)))

    def _plain(self, word: str) -> str:
        return without_accents(word) if self.strip_accents else word

    def _is_short(self, word: str) -> bool:
        if not word:
            return True
        is_symbol = not re.match("'?w|u", "".join(map(kind, word[:2])))
        # Wide characters are those of Chinese, Japanese and Korean, which stand for a syllable or a word.
        return len(word) < self.min_length and not is_symbol and unicodedata.east_asian_width(word[0]) != "W"


def words_of(document: str | Sequence[str], analyzer: Cut) -> list[str]:
    """A token list is already cut, and only has its phrases joined."""
    if isinstance(document, str):
        return analyzer(document)
    return analyzer.joined(list(document)) if isinstance(analyzer, Analyzer) else list(document)
