"""Prose to sentences."""

from textmill import _core
from textmill.analyzer import languages


def sentences(text: str, language: str | None = None) -> list[str]:
    """The sentences of a text. A blank line ends one, and any other line end is a space.

    >>> sentences("Dr. Nowak came at 5 p.m. on Monday.\\nWhy? 他来了。")
    ['Dr. Nowak came at 5 p.m. on Monday.', 'Why?', '他来了。']

    Args:
        text: One string.
        language: Such as "pl" or "polish", to know only its abbreviations, with English's. By default all are known.
    """
    return _core.sentences(text, None if language is None else languages.code(language))
