"""Documents in files."""

import codecs
import os
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from textmill import _check
from textmill.corpus import files, parquet
from textmill.corpus.entry import Entry, Record
from textmill.corpus.source import File, Source
from textmill.errors import InputError

__all__ = ["Corpus", "Path", "Record", "model_file"]

Path = str | os.PathLike[str]

# Python's names for what the Encoding Standard calls otherwise.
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


class Corpus:
    """Files of documents, plain or compressed (gz, zst, xz, bz2), which are streamed each time they are used.

    Args:
        source: A file, a folder, a glob or "-" for standard input; or a list of these, or of corpora, which keep
            their own options. A folder's or a glob's files come in order of their paths, without hidden ones.
        field: The column or key that holds the text. CSV, TSV, JSON Lines and Parquet need it.
        label_field: The one that holds each document's label.
        id_field: The one that holds its id.
        encoding: By default UTF-8. A BOM overrules it.
        errors: What to do about bytes that are not valid in the encoding.
        missing: What to do about a record that lacks a field, or has null there. An empty text is not missing.
        unit: What makes a document of a plain file. By default a line does, but a Tokenizer takes files whole.
        format: By default a file's name says.
        quotes: Whether `"` quotes a cell of CSV or TSV. By default it does, and a TSV file in which that is in
            doubt is refused.
    """

    def __init__(
        self,
        source: "Path | Corpus | Iterable[Path | Corpus]",
        field: str | None = None,
        *,
        label_field: str | None = None,
        id_field: str | None = None,
        encoding: str | None = None,
        errors: Literal["strict", "replace", "ignore"] = "strict",
        missing: Literal["error", "empty", "skip"] = "error",
        unit: Literal["line", "paragraph", "file"] | None = None,
        format: Literal["text", "jsonl", "csv", "tsv", "parquet"] | None = None,
        quotes: bool | None = None,
    ) -> None:
        options = {
            "fields": _fields(field, label_field, id_field),
            "encoding": None if encoding is None else _encoding_label(encoding),
            "errors": _check.choice("errors", errors, "strict", "replace", "ignore"),
            "missing": _check.choice("missing", missing, "error", "empty", "skip"),
            "quotes": _check.choice("quotes", quotes, None, True, False),
        }
        _check.choice("unit", unit, None, "line", "paragraph", "file")
        _check.choice("format", format, None, "text", "jsonl", "csv", "tsv", "parquet")
        if field is not None and (unit is not None or format == "text"):
            raise InputError(
                "field= is for CSV, JSON Lines and Parquet, but unit= and format='text' are for plain text"
            )
        is_list = isinstance(source, Iterable) and not isinstance(source, str | Corpus)
        sources: list[Any] = list(source) if is_list else [source]  # type: ignore[arg-type]
        if isinstance(source, set | frozenset):
            sources.sort(key=str)
        if not sources:
            raise InputError("the corpus is empty: it has no files")
        has_options = any(
            [field, encoding, unit, format, quotes is not None, errors != "strict", missing != "error"]
        )
        if has_options and all(isinstance(each, Corpus) for each in sources):
            raise InputError("a Corpus keeps its own options; give these where it is made")
        self._entries: list[Entry] = []
        for each in sources:
            if isinstance(each, Corpus):
                self._entries += each._entries
            else:
                self._entries += [
                    Entry(path, format or files.format_of(path), unit, options)
                    for path in files.expand(_check.path(each))
                ]
        self._refuse_unused(options)

    def _refuse_unused(self, options: dict[str, Any]) -> None:
        """An option must apply to at least one of the files."""
        formats = {entry.format for entry in self._entries if entry.options is options}
        has_quotes = options["quotes"] is not None
        # With no field, a file of records is refused when it is read, with its fields listed.
        if formats and formats <= {None, "text"} and options["fields"][0] is None:
            _check.unused(
                "plain text has no fields", missing=options["missing"] != "error", quotes=has_quotes
            )
        if formats and formats <= {"jsonl", "parquet"}:
            _check.unused("it is for CSV and TSV", quotes=has_quotes)
        if formats == {"parquet"}:
            is_lenient = options["errors"] != "strict"
            _check.unused("Parquet's text is always UTF-8", encoding=options["encoding"], errors=is_lenient)

    @staticmethod
    def _of(entries: list[Entry]) -> "Corpus":
        corpus = object.__new__(Corpus)
        corpus._entries = entries
        return corpus

    @property
    def files(self) -> list[str]:
        """The files' paths, in the order that they are read."""
        return [entry.path for entry in self._entries]

    def __iter__(self) -> Iterator[str]:
        """The documents' texts."""
        return self._source(for_tokenizer=False).texts()

    def records(self) -> Iterator[Record]:
        """Each document with its label, id, file and line. Labels and ids from CSV are strings."""
        for entry in self._entries:
            yield from entry.records()

    def labels(self) -> list[Any]:
        """Each document's `label_field`."""
        self._require(1, "label_field")
        return [record.label for record in self.records()]

    def ids(self) -> list[Any]:
        """Each document's `id_field`."""
        self._require(2, "id_field")
        return [record.id for record in self.records()]

    def __repr__(self) -> str:
        more = len(self._entries) - 1
        return f"Corpus({self._entries[0].path!r}{f' and {more} more' if more else ''})"

    def _files_without_unit(self) -> list[str]:
        """Those that a Tokenizer would take whole without the user having said so."""
        return [entry.path for entry in self._entries if entry.unit is None and entry.field is None]

    def _has_ids(self) -> bool:
        return any(entry.options["fields"][2] is not None for entry in self._entries)

    def _require(self, which: int, option: str) -> None:
        for entry in self._entries:
            if entry.options["fields"][which] is None:
                raise InputError(f"{entry.path} was opened without {option}=")

    def _source(self, for_tokenizer: bool) -> Source:
        sizes = [entry.size() for entry in self._entries]
        parts = (part for entry in self._entries for part in entry.parts(for_tokenizer=for_tokenizer))
        return Source(parts, None if None in sizes else sum(filter(None, sizes)))


def model_file(path: Path, encoding: str | None, errors: str) -> File:
    """Another tool's model, to be decompressed and decoded as a corpus is."""
    options = {
        "fields": [None] * 3,
        "missing": "error",
        "encoding": None if encoding is None else _encoding_label(encoding),
        "errors": _check.choice("errors", errors, "strict", "replace", "ignore"),
    }
    return Entry(
        os.path.join(os.curdir, "-") if path == "-" else _check.path(path), "text", None, options
    ).file()


def _fields(*names: object) -> list[object]:
    for option, name in zip(parquet.FIELD_OPTIONS, names, strict=True):
        if name is not None and not isinstance(name, str):
            raise InputError(f"{option} must be the name of a column or key, not {name!r}")
        if name is not None and names[0] is None:
            raise InputError(f"{option}= needs field= too")
    return list(names)


def _encoding_label(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except (LookupError, TypeError):
        raise InputError(
            f"encoding={encoding!r} is unknown; use a name such as 'cp1250' or 'gb18030'"
        ) from None
    return _ENCODING_LABELS.get(name, name)
