"""How a corpus's files are read."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass

from textmill._base import check
from textmill.errors import InputError

FOLDER = "folder"

# This maps Python's names of encodings to the Encoding Standard's, where they differ.
_ENCODING_LABELS = {
    "utf-8-sig": "utf-8",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "cp950": "big5",
    "cp874": "windows-874",
    "mac-roman": "macintosh",
    "mac-cyrillic": "x-mac-cyrillic",
    "big5hkscs": "big5",
    "iso2022_jp": "iso-2022-jp",
    "iso8859-16": "iso-8859-16",
}


@dataclass(frozen=True)
class ReadOptions:
    """Corpus's parameters, checked."""

    text_fields: tuple[str, ...] = ()
    label_field: str | None = None
    id_field: str | None = None
    columns: tuple[str, ...] | None = None
    unit: str | None = None
    encoding: str | None = None
    errors: str = "strict"
    missing: str = "error"
    quotes: bool | None = None
    on_error: str = "error"

    def refuse_conflicts(self, format: str | None) -> None:
        if self.text_fields and (self.unit is not None or format == "text"):
            raise InputError(
                "field= is for CSV, JSON Lines and Parquet, but unit= and format='text' are for plain text"
            )
        if format == "fasttext":
            given = {"field": self.text_fields, "label_field": self.label_field, "id_field": self.id_field}
            check.unused("fastText's format has a labelled text on each line", unit=self.unit, **given)
        if not self.text_fields:
            if self.label_field not in (None, FOLDER):
                raise InputError(f"label_field= needs field= too, unless it is {FOLDER!r}")
            for option in ("id_field", "columns"):
                if getattr(self, option) is not None:
                    raise InputError(f"{option}= needs field= too")

    def refuse_unused(self, formats: set[str | None]) -> None:
        """An option must apply to at least one of the files. None is a format that a file's name does not say."""
        has_quotes = self.quotes is not None
        # With no field, a file of records is refused when it is read, with its fields listed.
        if formats <= {None, "text"} and not self.text_fields:
            has_missing = self.missing != "error" and self.label_field is None
            check.unused("plain text has no fields", missing=has_missing, quotes=has_quotes)
        if formats <= {"jsonl", "parquet", "fasttext"}:
            check.unused("it is for CSV and TSV", quotes=has_quotes, columns=self.columns)
        if formats == {"parquet"}:
            is_lenient = self.errors != "strict"
            check.unused("Parquet's text is always UTF-8", encoding=self.encoding, errors=is_lenient)


def name(option: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    advice = "; name the columns of a table without a header in columns=" if isinstance(value, int) else ""
    raise InputError(f"{option} must be the name of a column or key, not {value!r}{advice}")


def names(option: str, value: object) -> tuple[str, ...]:
    """One name, or several in order."""
    if not isinstance(value, Iterable) or isinstance(value, str):
        only = name(option, value)
        return () if only is None else (only,)
    if isinstance(value, set | frozenset) or not (listed := check.strings(option, value)):
        raise InputError(f"{option} must be a list of one or more names, in order, not {value!r}")
    return tuple(listed)


def encoding_label(encoding: str | None) -> str | None:
    if encoding is None:
        return None
    try:
        codec = codecs.lookup(encoding).name
    except (LookupError, TypeError):
        raise InputError(
            f"encoding={encoding!r} is unknown; use a name such as 'cp1250' or 'gb18030'"
        ) from None
    return _ENCODING_LABELS.get(codec, codec)
