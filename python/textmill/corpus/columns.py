"""Columns of pandas, Polars and Arrow. Those in Arrow's memory are read without making Python strings."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from textmill import _core
from textmill._base import extras
from textmill.corpus.source import Part
from textmill.errors import InputError


@dataclass(frozen=True)
class _Exported:
    """A stream that has been asked for already. Its owner may not be able to give another."""

    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


def part_of(texts: Any) -> Part:
    """Works for any iterable, and for anything that gives an Arrow stream."""
    if isinstance(texts, _core.Selection):
        return texts
    library = type(texts).__module__.partition(".")[0]
    if library == "pandas":
        if getattr(texts.dtype, "storage", None) != "pyarrow":
            return iter(cast(Iterable[object], texts))
        texts, library = sys.modules["pyarrow"].array(texts), "pyarrow"
    if library == "pyarrow":
        pyarrow = sys.modules["pyarrow"]
        texts = pyarrow.chunked_array([texts]) if isinstance(texts, pyarrow.Array) else texts
    if hasattr(texts, "__arrow_c_stream__"):
        capsule = texts.__arrow_c_stream__()
        if column := _core.ArrowColumn.open(capsule):
            return column
        if not isinstance(texts, Iterable) or hasattr(texts, "read_next_batch"):
            return part_of(_only_column(_Exported(capsule)))
    # The column holds token lists, categories, or values that will be refused with their row number.
    return (value.as_py() for value in texts) if library == "pyarrow" else iter(texts)


def _only_column(stream: _Exported) -> Any:
    pyarrow = extras.require("pyarrow", "parquet", "an Arrow stream that is not of strings")
    values = pyarrow.chunked_array(stream)
    if not pyarrow.types.is_struct(values.type):
        return values
    if values.type.num_fields != 1:
        raise InputError("got a whole table for texts; pass the one column that holds the text")
    return values.flatten()[0]
