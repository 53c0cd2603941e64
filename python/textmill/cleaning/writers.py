"""Kept documents as a file's bytes, in a format that loses nothing of them."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from textmill._outputs import COMPRESSED
from textmill.cleaning.piles import Pile
from textmill.corpus import files, parquet
from textmill.corpus.entry import Entry
from textmill.errors import InputError

USE_JSON_LINES = "give the output a name in .jsonl"
ENDINGS = (*files.FORMATS, ".txt", *COMPRESSED)
REPORT_ENDINGS = (".jsonl", ".ndjson", ".json", ".txt", *COMPRESSED)


class Writer(NamedTuple):
    write: Callable[[Iterable[Pile]], Iterator[bytes]]
    reading: dict[str, Any]
    """The options with which a Corpus reads the result."""


def writer_for(path: str, entries: list[Entry]) -> Writer:
    """Without `entries`, the documents are strings."""
    for entry in entries:
        if entry.format in (None, "text") and entry.field is None and entry.unit is None:
            raise InputError(
                f"say what a document of {entry.path} is: unit='line', unit='paragraph' or unit='file'. "
                "Dropping repeated lines would ruin source code"
            )
    kinds = {(tuple(entry.options["fields"]), entry.unit) for entry in entries} or {((None,) * 3, "line")}
    if len(kinds) > 1:
        raise InputError("the corpus's files differ in their fields or unit; clean each kind apart")
    [(fields, unit)] = kinds
    is_text = unit in ("line", "paragraph")
    format = files.format_of(path) or ("text" if is_text or files.extension(path) == ".txt" else "jsonl")
    reading = dict(zip(parquet.FIELD_OPTIONS, fields, strict=True)) | {"format": format}
    if any(entry.options["missing"] == "empty" for entry in entries):
        reading["missing"] = "empty"
    formats = {entry.format for entry in entries}
    if format == "jsonl":
        names = [files.printable(entry.path) for entry in entries] if unit == "file" else None
        return Writer(partial(_json_lines, names), reading | {"field": fields[0] or "text"})
    if format == "text" and is_text:
        return Writer(partial(_text, unit == "line"), {"unit": unit, "format": format})
    if format in ("csv", "tsv") and formats and formats <= {"csv", "tsv"}:
        return Writer(partial(_csv, "," if format == "csv" else "\t"), reading | {"quotes": True})
    if format == "parquet" and formats == {"parquet"} and path.lower().endswith((".parquet", ".pq")):
        return Writer(_parquet, reading)
    raise InputError(f"{path} cannot hold these documents and their fields unchanged; {USE_JSON_LINES}")


def _as_text(value: object) -> str:
    """For Parquet's dates, decimals and bytes."""
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError:
        raise InputError(
            "a column holds bytes that JSON cannot; give the output a name in .parquet"
        ) from None


def _json_lines(names: list[str] | None, piles: Iterable[Pile]) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False, default=_as_text).encode

    def of_row(row: dict[str, Any]) -> str:
        line = encode(row)
        # JSON has neither.
        return (
            encode(json.loads(line, parse_constant=lambda _: None))
            if "NaN" in line or "Infinity" in line
            else line
        )

    for pile in piles:
        lines = pile.wholes
        if lines is None:
            origin = {} if names is None else {"path": names[pile.file]}
            lines = [encode({"text": text} | origin) for text in pile.texts]
        elif not isinstance(lines, list):
            lines = list(map(of_row, lines.to_pylist()))
        yield "\n".join([*lines, ""]).encode()


def _text(by_line: bool, piles: Iterable[Pile]) -> Iterator[bytes]:
    for pile in piles:
        for text, row in zip(pile.texts, pile.lines, strict=True) if by_line else ():
            if "\n" in text or "\r" in text or not text.strip():
                raise InputError(
                    f"row {row} is blank or has a line break, so it is no line; {USE_JSON_LINES}"
                )
        yield ("\n" if by_line else "\n\n").join([*pile.texts, ""]).encode()


def _csv(delimiter: str, piles: Iterable[Pile]) -> Iterator[bytes]:
    header = None
    for pile in piles:
        text = io.StringIO()
        rows = csv.writer(text, delimiter=delimiter)
        for record in map(json.loads, pile.wholes):
            if header is None:
                rows.writerow(header := list(record))
            if record.keys() != set(header):
                raise InputError(f"the corpus's files differ in their columns; {USE_JSON_LINES}")
            rows.writerow(record[name] for name in header)
        yield text.getvalue().encode()


class _Outlet(io.RawIOBase):
    """A file whose bytes are taken away as they come."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, part: Any) -> int:
        self._parts.append(bytes(part))
        return len(part)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _parquet(piles: Iterable[Pile]) -> Iterator[bytes]:
    outlet, file = _Outlet(), None
    for pile in piles:
        file = file or parquet.library().ParquetWriter(outlet, pile.wholes.schema)
        if pile.wholes.schema != file.schema:
            raise InputError(f"the corpus's files differ in their columns; {USE_JSON_LINES}")
        file.write_batch(pile.wholes)
        yield outlet.take()
    if file is None:
        raise InputError("the corpus is empty: it has no rows")
    file.close()
    yield outlet.take()
