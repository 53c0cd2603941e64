"""Users' text in a form that neither a terminal nor a spreadsheet acts on."""

import re

# This matches control characters, line separators, direction overrides and surrogates.
_OBEYED = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*(?![-+][\d.]+$)[-+=@].")


def escaped(text: str, keep: str = "") -> str:
    """The text with what `_OBEYED` matches as Python's escapes, except for the characters in `keep`."""
    return _OBEYED.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def cell(text: str) -> str:
    """The text as a cell of a TSV file. A leading apostrophe keeps a spreadsheet from seeing a formula."""
    text = escaped(text)
    if text.lstrip().startswith('"') or _FORMULA.match(text):
        return f"'{text}"
    return text
