"""Text to words: normalize, tokenize, lower-case, strip accents, drop stop words and short words, join phrases.

`scanner` finds the tokens, `characters` has the facts about Unicode, and `folding` has the rules of `fold`.
"""

import copy
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from textmill.reference import folding
from textmill.reference.characters import INVISIBLE, Kind, kind, without_accents
from textmill.reference.scanner import find_tokens, is_boundary, is_word

# Any function from a text to its tokens, such as an Analyzer or `str.split`.
Tokenize = Callable[[str], list[str]]


@dataclass(kw_only=True)
class Analyzer:
    """Without dictionaries, stemmers or named stop lists."""

    fold: bool = False
    lowercase: bool = True
    normalize: Literal["nfc", "nfkc"] = "nfc"
    strip_accents: bool = False
    punctuation: bool = False
    fold_apostrophes: bool = False
    min_length: int = 1
    stop_words: Collection[str] | None = None
    keep_words: Collection[str] = ()
    compounds: bool | None = None
    mode: str = field(default="words", init=False)
    # A search index turns this off, for its own copy.
    folds_accents: bool = field(default=True, init=False)
    ngram_sizes: range | None = field(default=None, init=False)
    # The pairs of words to join, one set for each pass over the text. A later pass can extend an earlier phrase.
    phrase_passes: tuple[set[tuple[str, str]], ...] = field(default=(), init=False)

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

    @classmethod
    def char_ngrams(cls, shortest: int = 3, longest: int | None = None, *, fold: bool = True) -> Self:
        analyzer = cls(fold=fold, compounds=False)
        analyzer.ngram_sizes = range(shortest, (longest or shortest) + 1)
        return analyzer

    def with_phrases(self, pairs: Iterable[tuple[str, str]]) -> Self:
        analyzer = copy.copy(self)
        analyzer.phrase_passes += (set(pairs),)
        return analyzer

    def __call__(self, text: str) -> list[str]:
        text = without_surrogates(text)
        if self.mode == "whitespace":
            words = [self._lower(token) for token in text.split()]
        elif self.mode == "ascii-whitespace":
            # Unlike `str.split`, `bytes.split` knows only ASCII's white space.
            words = [self._lower(token.decode()) for token in text.encode().split()]
        elif self.mode == "characters":
            words = [self._lower(character) for character in unicodedata.normalize("NFC", text)]
        else:
            words = self._words(text)
        if self.ngram_sizes is not None:
            words = [ngram for word in words for ngram in character_ngrams(word, self.ngram_sizes)]
        return join_phrases(words, self.phrase_passes)

    def _words(self, text: str) -> list[str]:
        keep_words = self._as_output(self.keep_words)
        stop_words = self._as_output(self.stop_words or ())
        tokens = self._tokens(self._normalized(text))
        if self.compounds or (self.compounds is None and self.fold):
            tokens = with_compound_parts(tokens, splits_hangul=self.fold)

        words = []
        for token in tokens:
            cleaned = self._cleaned(token)
            word = self._unaccented(cleaned)
            is_dropped = word in stop_words or self._is_too_short(cleaned)
            if word in keep_words or not is_dropped:
                words.append(word if self.folds_accents or self.strip_accents else cleaned)
        return words

    def _tokens(self, text: str) -> list[str]:
        """Each of `keep_words`, such as "C++", is one token. The scanner tokenizes the text between them."""
        terms = {self._normalized(term) for term in self.keep_words}
        terms |= {self._unaccented(term) for term in terms}
        extend = folding.linked_end if self.fold and not self.punctuation else None
        tokens = []
        previous_term_end = 0
        position = 0
        while position < len(text):
            length = self._longest_term_at(text, position, terms)
            if length:
                tokens += find_tokens(text[previous_term_end:position], self.punctuation, extend)
                tokens.append(text[position : position + length])
                position += length
                previous_term_end = position
            else:
                position += 1
        return tokens + find_tokens(text[previous_term_end:], self.punctuation, extend)

    def _longest_term_at(self, text: str, start: int, terms: set[str]) -> int:
        """The length of the longest term that stands here and is not part of a longer word, or 0."""
        longest = 0
        for term in terms:
            end = start + len(term)
            matches = self._lower(text[start:end]) == self._lower(term)
            if matches and is_boundary(text, start) and is_boundary(text, end):
                longest = max(longest, len(term))
        return longest

    def _as_output(self, words: Iterable[str]) -> set[str]:
        """The user's words, spelled as they would come out of a text."""
        return {self._unaccented(self._cleaned(self._normalized(word))) for word in words}

    def _normalized(self, text: str) -> str:
        if self.fold:
            return folding.normalized(text)
        return unicodedata.normalize("NFKC" if self.normalize == "nfkc" else "NFC", text)

    def _lower(self, text: str) -> str:
        return text.lower() if self.lowercase else text

    def _cleaned(self, token: str) -> str:
        visible = INVISIBLE.sub("", token)
        if self.fold_apostrophes:
            visible = visible.replace("’", "'")
        # Lower-casing, or taking a character out, can let a letter and an accent compose.
        return unicodedata.normalize("NFC", folding.folded(visible) if self.fold else self._lower(visible))

    def _unaccented(self, word: str) -> str:
        return without_accents(word) if self.strip_accents or self.fold else word

    def _is_too_short(self, token: str) -> bool:
        if not token:
            return True
        # Wide characters are those of Chinese, Japanese and Korean, where one stands for a syllable or a word.
        is_wide = unicodedata.east_asian_width(token[0]) == "W"
        return is_word(token) and not is_wide and len(token) < self.min_length


def with_compound_parts(tokens: list[str], splits_hangul: bool) -> list[str]:
    """Each compound is followed by its parts: "max_length" gives max_length, max and length."""
    expanded = []
    for token in tokens:
        expanded.append(token)
        whole = token[1:] if kind(token[0]) is Kind.APOSTROPHE else token
        spaced = folding.with_hangul_apart(whole) if splits_hangul else whole
        for part in find_tokens(spaced.replace("_", " "), punctuation=False):
            if part != whole:
                expanded.append(part)
            if splits_hangul:
                expanded += folding.syllables(part)
    return expanded


def character_ngrams(word: str, sizes: range) -> list[str]:
    """The runs of characters of the word between two spaces. A word that is too short for any stays whole."""
    padded = f" {word} "
    ngrams = [padded[start : start + size] for size in sizes for start in range(len(padded) - size + 1)]
    return ngrams or [padded]


def join_phrases(words: list[str], passes: Iterable[set[tuple[str, str]]]) -> list[str]:
    """Joins the phrases, from left to right: "new", "york" becomes "new_york"."""
    for phrases in passes:
        position = 0
        while position < len(words):
            pair = tuple(words[position : position + 2])
            if pair in phrases:
                words[position : position + 2] = ["_".join(pair)]
            position += 1
    return words


def without_surrogates(text: str) -> str:
    """A `str` can hold UTF-16 surrogates, which UTF-8 cannot. A pair becomes its character, a lone one U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def words_of(document: str | Sequence[str], analyzer: Tokenize) -> list[str]:
    """A text is analyzed. A list of tokens only has its phrases joined."""
    if isinstance(document, str):
        return analyzer(document)
    if isinstance(analyzer, Analyzer):
        return join_phrases(list(document), analyzer.phrase_passes)
    return list(document)
