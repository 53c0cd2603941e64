"""A file of a corpus, or a range of one: what one thread or one worker of a cluster opens and reads."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from textmill import _core
from textmill._base import check
from textmill.corpus import files, parquet
from textmill.corpus.options import ReadOptions, encoding_label
from textmill.corpus.source import File, Part, SafeBoundary
from textmill.errors import InputError

Wanted = Literal["texts", "tokenizer's texts", "records", "raw records"]


@dataclass
class Split:
    path: str
    format: str | None
    """None where neither the user nor the file's name says."""
    options: ReadOptions
    member: str | None = None
    """Of an archive, only this file or folder."""
    folder: str | None = None
    """The class that its folder stands for."""
    start: int = 0
    end: int | None = None
    """Bytes; in Parquet, row groups."""
    was_read: bool = False

    @property
    def name(self) -> str:
        return self.path if self.member is None else os.path.join(self.path, self.member)

    @property
    def is_piped(self) -> bool:
        return self.path == files.STANDARD_INPUT or stat.S_ISFIFO(os.stat(self.path).st_mode)

    @property
    def is_plain(self) -> bool:
        return not self.options.text_fields and self.format != "fasttext"

    @property
    def lacks_unit(self) -> bool:
        """Whether a Tokenizer would take it whole without the user having said so."""
        return self.is_plain and self.options.unit is None

    def file(self, wanted: Wanted = "texts", other_fields: tuple[str, ...] = ()) -> File:
        options = self.options
        is_whole = wanted == "tokenizer's texts" and self.is_plain and options.unit in (None, "file")
        for_core: _core._FileOptions = {
            "format": self.format,
            "unit": "file" if is_whole else options.unit or "line",
            "keep_line_ends": is_whole,
            "encoding": options.encoding,
            "errors": options.errors,
            "on_error": options.on_error,
            "text_fields": options.text_fields,
            "label_field": options.label_field,
            "id_field": options.id_field,
            "other_fields": other_fields,
            "folder": self.folder,
            "columns": options.columns,
            "missing": options.missing,
            "quotes": options.quotes,
            "records": wanted in ("records", "raw records"),
            "raw_records": wanted == "raw records",
            "start": self.start,
            "end": self.end,
        }
        return File(None if self.path == files.STANDARD_INPUT else self.path, self.member, for_core)

    def parts(self, wanted: Wanted, other_fields: tuple[str, ...] = ()) -> Iterator[Part]:
        if self.format == "parquet" and self.member is None:
            with_records, with_all_columns = wanted in ("records", "raw records"), wanted == "raw records"
            reader = parquet.Reader(self.path, self.options, with_records, with_all_columns, other_fields)
            yield from reader.parts(slice(self.start, self.end))
            return
        if self.was_read and self.is_piped:
            raise InputError(
                "standard input or a pipe can be read only once; save it to a file, or keep list(corpus)"
            )
        self.was_read = True
        yield self.file(wanted, other_fields)

    def divided(self, size: int, is_safe_boundary: SafeBoundary | None) -> list["Split"]:
        """Into ranges of about `size` bytes. A Tokenizer, which takes plain files whole, says where it allows."""
        if self.format == "parquet":
            starts = parquet.Reader(self.path, self.options).group_starts(size)
        else:
            file = self.file("texts" if is_safe_boundary is None else "tokenizer's texts")
            starts = _core.divide(file, size, is_safe_boundary)
        return [
            replace(self, start=start, end=end)
            for start, end in zip([0, *starts], [*starts, None], strict=True)
        ]

    def size(self) -> int | None:
        """What reading reports to the progress display, where that is known."""
        if self.path == files.STANDARD_INPUT or self.format == "parquet":
            return None
        info = os.stat(self.path)
        return (self.end or info.st_size) - self.start if stat.S_ISREG(info.st_mode) else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"options": vars(self.options)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = dict(state["options"])
        # The first release kept the three fields in one list, and the unit apart.
        if "fields" in options:
            text, options["label_field"], options["id_field"] = options.pop("fields")
            options |= {"text_fields": () if text is None else (text,), "unit": state.pop("unit")}
        vars(self).update(state, options=ReadOptions(**options))


def model_file(path: files.Path, encoding: str | None, errors: str) -> File:
    """Another tool's model, to be decompressed and decoded as a corpus is."""
    options = ReadOptions(
        encoding=encoding_label(encoding),
        errors=check.choice("errors", errors, "strict", "replace", "ignore"),
    )
    file, member = files.locate(os.path.join(os.curdir, "-") if path == "-" else check.path(path))
    return Split(file, "text", options, member).file()
