"""The steps from a document to its terms that run in Python. Each can be pickled."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS as SCIKIT_LEARNS_LIST

from textmill.errors import InputError

ENGLISH_STOP_WORDS: frozenset[str] = SCIKIT_LEARNS_LIST
TOKEN_PATTERN = r"(?u)\b\w\w+\b"

Step = Callable[[Any], Any]
Term = str | int | tuple[str, ...]

# The core's terms are strings. These noncharacters prefix encoded numbers and tuples, which keep their order.
_NUMBER, _TUPLE = "\ufdd0", "\ufdd1"


def strip_accents_unicode(s: str) -> str:
    """The NFKD form, without combining marks."""
    return (
        s
        if s.isascii()
        else "".join(c for c in unicodedata.normalize("NFKD", s) if not unicodedata.combining(c))
    )


def strip_accents_ascii(s: str) -> str:
    """What is ASCII in the NFKD form."""
    return unicodedata.normalize("NFKD", s).encode("ascii", "ignore").decode()


def strip_tags(s: str) -> str:
    """A space for each `<tag>`."""
    return re.sub("<[^>]+>", " ", s)


def in_turn(steps: Iterable[Step], document: Any) -> Any:
    for step in steps:
        document = step(document)
    return document


def without(stop_words: frozenset[str], tokens: Any) -> Any:
    is_list = isinstance(tokens, Iterable) and not isinstance(tokens, str | dict)
    return [token for token in tokens if token not in stop_words] if is_list else tokens


def word_ngrams(shortest: int, longest: int, tokens: Iterable[str]) -> list[str]:
    words = list(tokens)
    if longest == 1:
        return words
    return [
        " ".join(words[at : at + n]) for n in range(shortest, longest + 1) for at in range(len(words) - n + 1)
    ]


def spelled(terms: Iterable[Term]) -> list[str]:
    return [term if isinstance(term, str) else _spelling(term) for term in terms]


def _spelling(term: object) -> str:
    if isinstance(term, Integral) and abs(int(term)) < 10**20:
        return f"{_NUMBER}{int(term) + 2 * 10**20}"
    if isinstance(term, tuple) and all(isinstance(word, str) and "\0" not in word for word in term):
        return _TUPLE + "".join(f"{word}\0" for word in term)
    raise InputError(f"a term must be a str, an int or a tuple of str, not {term!r}")


def unspelled(word: str) -> Term:
    if word.startswith(_NUMBER) and word[1:].isdecimal():
        return int(word[1:]) - 2 * 10**20
    return tuple(word[1:].split("\0")[:-1]) if word.startswith(_TUPLE) else word
