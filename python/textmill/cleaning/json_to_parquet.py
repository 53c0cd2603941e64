"""Records of any format as Parquet. They come as JSON Lines, since the schema is known only once all are seen."""

import io
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from textmill import _core
from textmill.cleaning.parquet_rows import ROW_GROUP_BYTES, USE_JSON_LINES, Outlet
from textmill.corpus import parquet
from textmill.errors import InputError

_MANY_DIGITS = re.compile(rb":[ \[]*-?[0-9]{19}")


def convert(lines: str, output: str, text_fields: list[str], annotations: dict[str, str]) -> None:
    parquet.library()
    import pyarrow

    try:
        known = pyarrow.schema(list(annotations.items()))
        schemas = [_as_written(table.schema) for table in _tables(lines, known)]
        # A shard may have no records left.
        schemas = schemas or [pyarrow.schema([*((name, "string") for name in text_fields), *known])]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        in_order = pyarrow.schema(sorted(schema, key=lambda field: field.name in annotations))
        _core.write_file(output, _encoded(_tables(lines, in_order), in_order), False)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError, pyarrow.ArrowNotImplementedError) as error:
        raise InputError(f"Parquet cannot hold these records ({error}); {USE_JSON_LINES}") from None


def give_columns_to_empty(paths: list[str]) -> None:
    """Readers of a folder take the first shard's columns for all, and a shard with no records knows only the text's."""
    rows = {path: parquet.library().read_metadata(path).num_rows for path in paths if os.path.exists(path)}
    if any(rows.values()):
        schema = parquet.library().read_schema(max(rows, key=rows.__getitem__))
        for path in (path for path, count in rows.items() if not count):
            _core.write_file(path, _encoded(iter([]), schema), False)


def _refuse_wide_numbers(block: bytes) -> None:
    """Arrow would round them to floats."""

    def whole(digits: str) -> None:
        if not -(2**63) <= int(digits) < 2**63:
            raise InputError(f"Parquet cannot hold the whole number {digits[:40]}; {USE_JSON_LINES}")

    for line in filter(_MANY_DIGITS.search, block.splitlines()):
        json.loads(line, parse_int=whole)


def _tables(path: str, schema: Any) -> Iterator[Any]:
    import pyarrow.json

    parsing = pyarrow.json.ParseOptions(explicit_schema=schema)
    with open(path, "rb") as file:
        while block := file.read(ROW_GROUP_BYTES) + file.readline():
            _refuse_wide_numbers(block)
            reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block))
            yield pyarrow.json.read_json(io.BytesIO(block), reading, parsing)


def _as_written(schema: Any) -> Any:
    """Arrow would make timestamps of strings that look like dates."""
    import pyarrow

    def plain(kind: Any) -> Any:
        return pyarrow.string() if pyarrow.types.is_timestamp(kind) else kind

    return pyarrow.schema([field.with_type(parquet.retyped(field.type, plain)) for field in schema])


def _encoded(tables: Iterator[Any], schema: Any) -> Iterator[bytes]:
    outlet = Outlet()
    with parquet.library().ParquetWriter(outlet, schema) as writer:
        for table in tables:
            writer.write_table(table)
            yield outlet.take()
    yield outlet.take()
