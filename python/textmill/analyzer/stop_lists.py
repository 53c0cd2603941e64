"""Named lists of stop words. None has a negation, since dropping one reverses what a text says."""

import re
import warnings
from collections.abc import Iterable
from importlib.resources import files

from textmill._base import check
from textmill.errors import InputError

NAMES = ("english", "polish", "chinese")

StopWords = str | Iterable[str | Iterable[str]] | None


def stop_words(*names: str) -> frozenset[str]:
    """The words of the named lists: "english", "polish" or "chinese". Add to them with `|`, remove with `-`."""
    lists = (
        files(__package__) / "stop_words" / f"{check.choice('a stop list', name, *NAMES)}.txt"
        for name in names
    )
    return frozenset(word for path in lists for word in path.read_text(encoding="utf-8").split())


def resolve(given: StopWords, *, lowercase: bool) -> list[str]:
    """The words that an Analyzer's `stop_words` stands for, in order."""
    if given is None:
        return []
    if not isinstance(given, Iterable):
        raise InputError(f"stop_words must be a list's name or a list of words, not {given!r}")
    items = [given] if isinstance(given, str) else list(given)
    strings = [item for item in items if isinstance(item, str)]
    if isinstance(given, str):
        names = strings
    elif isinstance(given, set | frozenset):
        # In a set, "english" is always just a word.
        names = []
    else:
        names = [item for item in strings if item in NAMES]
    if names and len(names) < len(strings):
        raise InputError(
            f"stop_words has {names[0]!r} among plain words; to add words to that list write "
            f"[{names[0]!r}, [words]], and to drop the word itself give a set"
        )
    named = stop_words(*names)
    own = {word for item in items if not isinstance(item, str) for word in check.strings("stop_words", item)}
    if not names:
        own.update(strings)
    # Lists that were read from a file still have their line ends.
    own = {word.strip() for word in own} - {""}
    return sorted(named | own | {word.capitalize() for word in named if not lowercase and word.isalpha()})


def warn_of_phrases(words: list[str], keep_words: list[str]) -> None:
    phrases = [word for word in words if re.search(r"\w[\s'’.-]\w", word) and word not in keep_words]
    if phrases:
        warnings.warn(
            f"stop words such as {phrases[0]!r} split into several words, so they never match; list their parts",
            stacklevel=3,
        )
