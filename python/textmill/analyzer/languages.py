"""Languages, by English name or ISO 639-1 code."""

import re

from textmill.errors import InputError

STEMMED = {
    "ar": "arabic",
    "cs": "czech",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}
NAMES = STEMMED | {
    "az": "azerbaijani",
    "hi": "hindi",
    "ja": "japanese",
    "km": "khmer",
    "ko": "korean",
    "lo": "lao",
    "my": "burmese",
    "th": "thai",
    "zh": "chinese",
}


def _find(given: object, names: dict[str, str]) -> str | None:
    """A region or a script, as in zh-TW, changes nothing."""
    main = re.sub("[-_](?!porter).*", "", given.lower()) if isinstance(given, str) else None
    return next((code for code, name in names.items() if main in (code, name)), None)


def code(language: object) -> str | None:
    found = _find(language, NAMES)
    if found is None and language is not None:
        listed = ", ".join(sorted(NAMES))
        raise InputError(
            f"language must be one of {listed}, not {language!r}; other languages need no language="
        )
    return found


def stemmer_name(stemmer: object) -> str | None:
    names = STEMMED | {"dutch_porter": "dutch_porter"}
    found = _find(stemmer, names)
    if found is None and stemmer is not None:
        raise InputError(f"stemmer must be one of {', '.join(sorted(names.values()))}, not {stemmer!r}")
    return None if found is None else names[found]


def turkish_casings(term: str) -> set[str]:
    """The usual ways to write a term. The core's search cannot fold `İ` and `ı`, as their other case is narrower."""

    def upper(text: str) -> str:
        return text.replace("i", "İ").upper()

    lower = term.replace("I", "ı").replace("İ", "i").lower()
    title = re.sub(r"\b\w", lambda first: upper(first[0]), lower)
    return {lower, upper(lower), upper(lower[:1]) + lower[1:], title}
