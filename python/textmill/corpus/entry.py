"""One file of a corpus, or a range of one."""

import json
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from textmill import _core
from textmill.corpus import columns, files, parquet
from textmill.corpus.source import File, Part, Source
from textmill.errors import InputError


class Record(NamedTuple):
    """A document, and where it comes from."""

    text: str
    label: Any
    """None without a `label_field`."""
    id: Any
    """None without an `id_field`."""
    path: str
    line: int
    """Where the document starts, from 1; in Parquet, its row, from 0."""


@dataclass
class Entry:
    path: str
    format: str | None
    unit: str | None
    options: dict[str, Any]
    start: int = 0
    end: int | None = None
    """Bytes; in Parquet, row groups."""
    was_read: bool = False

    @property
    def field(self) -> str | None:
        name: str | None = self.options["fields"][0]
        return name

    @property
    def is_piped(self) -> bool:
        return self.path == files.STANDARD_INPUT or stat.S_ISFIFO(os.stat(self.path).st_mode)

    @property
    def is_whole_for_tokenizer(self) -> bool:
        return self.unit in (None, "file") and self.field is None

    def file(self, **wishes: object) -> File:
        """`wishes` are more of the core's `FileOptions`."""
        usual = {"format": self.format, "unit": self.unit or "line", "start": self.start, "end": self.end}
        options = self.options | usual | {"keep_line_ends": False, "records": False} | wishes
        return File(None if self.path == files.STANDARD_INPUT else self.path, json.dumps(options))

    def parts(self, *, for_tokenizer: bool = False, **wishes: object) -> Iterator[Part]:
        if self.format == "parquet":
            yield from (columns.part_of(rows.texts) for rows in self.parquet_rows())
            return
        if self.was_read and self.is_piped:
            raise InputError(
                "standard input or a pipe can be read only once; save it to a file, or keep list(corpus)"
            )
        self.was_read = True
        if for_tokenizer and self.is_whole_for_tokenizer:
            wishes |= {"unit": "file", "keep_line_ends": True}
        yield self.file(**wishes)

    def parquet_rows(self, *, whole: bool = False) -> Iterator[parquet.Rows]:
        groups = slice(self.start, self.end)
        return parquet.read(self.path, self.options["fields"], self.options["missing"], groups, whole)

    def batches(self, **wishes: Any) -> Iterator[tuple[list[str], list["_core._Record"]]]:
        """Of any format but Parquet."""
        return iter(_core.Documents(Source(self.parts(records=True, **wishes), None)).next_batch, None)

    def records(self) -> Iterator[Record]:
        if self.format == "parquet":
            for rows in self.parquet_rows():
                wanted = (rows.numbers, rows.texts, rows.labels, rows.ids)
                lists = ([None] * len(rows.texts) if each is None else each.to_pylist() for each in wanted)
                for row, text, label, id in zip(*lists, strict=True):
                    yield Record(text, label, id, self.path, row)
            return
        for batch in self.batches():
            for text, (line, label, id, _) in zip(*batch, strict=True):
                try:
                    values = [label and json.loads(label), id and json.loads(id)]
                except (RecursionError, ValueError):
                    raise InputError(
                        f"{self.path}, line {line}: the label or id is too deeply nested or too long"
                    ) from None
                yield Record(text, values[0], values[1], self.path, line)

    def size(self) -> int | None:
        """What reading reports to the progress display, where that is known."""
        if self.path == files.STANDARD_INPUT or self.format == "parquet":
            return None
        info = os.stat(self.path)
        return (self.end or info.st_size) - self.start if stat.S_ISREG(info.st_mode) else None
