"""Columns of pandas, Polars and Arrow. Those in Arrow's memory are read without making Python strings."""

import sys
from collections.abc import Iterable
from typing import Any, cast

from textmill import _core
from textmill.corpus.source import Part


def part_of(texts: Any) -> Part:
    """Works for any iterable."""
    library = type(texts).__module__.partition(".")[0]
    if library == "pandas":
        if getattr(texts.dtype, "storage", None) != "pyarrow":
            return iter(cast(Iterable[object], texts))
        texts, library = sys.modules["pyarrow"].array(texts), "pyarrow"
    if library == "pyarrow":
        pyarrow = sys.modules["pyarrow"]
        texts = pyarrow.chunked_array([texts]) if isinstance(texts, pyarrow.Array) else texts
    if hasattr(texts, "__arrow_c_stream__") and (
        column := _core.ArrowColumn.open(texts.__arrow_c_stream__())
    ):
        return column
    # Token lists, categories, or what will be refused with its row.
    return (value.as_py() for value in texts) if library == "pyarrow" else iter(texts)
