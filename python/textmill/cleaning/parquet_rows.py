"""The kept rows of Parquet files as the output's bytes."""

import io
import json
from typing import Any

from textmill.corpus import parquet
from textmill.corpus.parquet import Rows
from textmill.errors import InputError

USE_JSON_LINES = "give the output a name in .jsonl, or for a folder format='jsonl'"
# Smaller row groups compress badly, and are slow to read.
ROW_GROUP_BYTES = 1 << 24


def _taken(rows: Rows, kept: list[int], fields: dict[str, str], annotations: list[str]) -> Any:
    """`annotations` has a JSON array for each row, with the values of `fields`."""
    import pyarrow

    batch = rows.batch.take(kept) if kept else rows.batch.slice(0, 0)
    values = json.loads(f"[{','.join(annotations)}]")
    for column, (name, kind) in enumerate(fields.items()):
        if name in batch.schema.names:
            raise InputError(f'annotating would add the field "{name}", which the records have already')
        new = pyarrow.array([row[column] for row in values], kind)
        batch = pyarrow.RecordBatch.from_arrays(
            [*batch.columns, new], schema=batch.schema.append(pyarrow.field(name, kind))
        )
    return batch


class RowsAsJson:
    def __init__(self, fields: dict[str, str]) -> None:
        self._fields = fields

    def write(self, rows: Rows, kept: list[int], annotations: list[str]) -> bytes:
        batch = _taken(rows, kept, self._fields, annotations)
        return "".join(f"{_json_line(row)}\n" for row in batch.to_pylist()).encode()

    def finish(self) -> bytes:
        return b""


def _as_text(value: object) -> str:
    """For Parquet's dates, decimals and bytes."""
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError:
        raise InputError(
            "a column holds bytes that JSON cannot; give the output a name in .parquet"
        ) from None


_encode = json.JSONEncoder(ensure_ascii=False, default=_as_text).encode


def _json_line(row: dict[str, Any]) -> str:
    line = _encode(row)
    if "NaN" in line or "Infinity" in line:
        # JSON has neither NaN nor infinity, so they become null.
        return _encode(json.loads(line, parse_constant=lambda _: None))
    return line


class Outlet(io.RawIOBase):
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


class RowsAsParquet:
    """The output has the first file's schema. Others may order its columns, or store its strings, differently."""

    def __init__(self, fields: dict[str, str], like: str) -> None:
        self._fields, self._like, self._outlet = fields, like, Outlet()
        self._file: Any = None
        self._waiting: list[Any] = []

    def write(self, rows: Rows, kept: list[int], annotations: list[str]) -> bytes:
        batch = _taken(rows, kept, self._fields, annotations)
        self._file = self._file or parquet.library().ParquetWriter(self._outlet, batch.schema)
        schema = self._file.schema
        if batch.schema != schema:
            if _plain_types(batch.schema) != _plain_types(schema):
                raise InputError(f"the corpus's files differ in their columns; {USE_JSON_LINES}")
            batch = batch.select(schema.names).cast(schema)
        self._waiting.append(batch)
        if sum(each.nbytes for each in self._waiting) >= ROW_GROUP_BYTES:
            self._write_row_group()
        return self._outlet.take()

    def finish(self) -> bytes:
        if self._file is None:
            import pyarrow

            empty = pyarrow.RecordBatch.from_pylist([], parquet.library().read_schema(self._like))
            return self.write(Rows(None, None, [], empty), [], []) + self.finish()
        self._write_row_group()
        self._file.close()
        return self._outlet.take()

    def _write_row_group(self) -> None:
        import pyarrow

        if self._waiting:
            self._file.write_table(pyarrow.Table.from_batches(self._waiting))
        self._waiting = []


def _plain_types(schema: Any) -> dict[str, Any]:
    return {field.name: parquet.widened(field.type, ("string", "binary")) for field in schema}
