"""Parquet, through pyarrow."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from textmill import _extras
from textmill.errors import InputError

FIELD_OPTIONS = ("field", "label_field", "id_field")
ROWS_AT_A_TIME = 4096


class Rows(NamedTuple):
    """Arrow columns; None for those not asked for."""

    numbers: Any
    texts: Any
    labels: Any
    ids: Any
    batch: Any


def library() -> Any:
    return _extras.require("pyarrow.parquet", "parquet", "Parquet")


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    parquet = library()
    import pyarrow

    with open(path, "rb") as stream:
        try:
            yield parquet.ParquetFile(stream)
        except (pyarrow.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} is not Parquet, or is cut off or damaged ({cause})") from None


def group_sizes(path: str) -> list[int]:
    with _opened(path) as file:
        return [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]


def read(path: str, fields: list[str | None], missing: str, groups: slice, whole: bool) -> Iterator[Rows]:
    """With `whole`, each batch has every column."""
    with _opened(path) as file:
        names = [
            _column(path, option, field, file.schema_arrow.names)
            for option, field in zip(FIELD_OPTIONS, fields, strict=True)
        ]
        wanted = None if whole else list(dict.fromkeys(filter(None, names)))
        done = sum(file.metadata.row_group(group).num_rows for group in range(groups.start))
        for batch in file.iter_batches(
            ROWS_AT_A_TIME, list(range(file.num_row_groups)[groups]), wanted, use_threads=False
        ):
            yield _columns(path, batch, done, names, missing)
            done += len(batch)


def _column(path: str, option: str, field: str | None, names: list[str]) -> str | None:
    listed = ", ".join(f'"{name}"' for name in names)
    if field is None:
        if option == "field":
            raise InputError(
                f"{path}: the file has the fields {listed}; name the one with the text in field="
            )
        return None
    found = [name for name in names if name == field] or [
        name for name in names if _folded(name) == _folded(field)
    ]
    if len(found) != 1:
        verdict = "fits several of" if found else "is not among"
        raise InputError(f'{path}: {option}="{field}" {verdict} the fields, which are {listed}')
    return found[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).lower()


def _columns(path: str, batch: Any, done: int, names: list[str | None], missing: str) -> Rows:
    import numpy as np
    import pyarrow

    rows = np.arange(done, done + len(batch))
    for name in filter(None, names):
        if missing != "empty" and batch[name].null_count:
            present = batch[name].is_valid().to_numpy(zero_copy_only=False)
            if missing == "error":
                fix = "pass missing='skip' or missing='empty'"
                raise InputError(
                    f'{path}, row {rows[present.argmin()]}: the field "{name}" is missing; {fix}'
                )
            batch, rows = batch.filter(present), rows[present]
    texts, labels, ids = (None if name is None else batch[name] for name in names)
    assert texts is not None
    kind = str(
        getattr(texts.type, "value_type", texts.type)
        if pyarrow.types.is_dictionary(texts.type)
        else texts.type
    )
    if kind not in ("string", "large_string", "string_view", "binary", "large_binary", "null"):
        raise InputError(f'{path}: the field "{names[0]}" holds {kind}, not strings; name another field')
    return Rows(pyarrow.array(rows), texts.cast(pyarrow.large_string()).fill_null(""), labels, ids, batch)
