"""Parquet, through pyarrow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from textmill import _core
from textmill._base import extras
from textmill.corpus.options import ReadOptions
from textmill.corpus.source import RowGroups
from textmill.errors import InputError

# A thread reads BATCH_BYTES at a time, and opens the file once for about PART_BYTES.
BATCH_BYTES, PART_BYTES = 1 << 19, 1 << 22
MOST_ROWS = 1 << 14
TEXT_TYPES = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view", "null")


class Rows(NamedTuple):
    """Arrow's arrays; None for those not asked for."""

    labels: Any
    ids: Any
    others: list[Any]
    batch: Any


@dataclass
class ParquetBatch:
    """What the core takes from a `RowGroups`."""

    texts: _core.ArrowColumn | None
    row_numbers: list[int]
    rows: Rows | None
    skipped: list[str]


class Field(NamedTuple):
    name: str
    path: list[str]
    """A column, and the keys that lead into it."""

    def values_in(self, batch: Any) -> Any:
        values = batch[self.path[0]]
        for key in self.path[1:]:
            # Unlike `field`, `flatten` gives null where the struct itself is null.
            values = values.flatten()[values.type.get_field_index(key)]
        return values


class DamagedFile(InputError):
    pass


def library() -> Any:
    return extras.require("pyarrow.parquet", "parquet", "Parquet")


@dataclass(frozen=True)
class Reader:
    path: str
    options: ReadOptions
    with_records: bool = False
    with_all_columns: bool = False
    other_fields: tuple[str, ...] = ()

    def parts(self, groups: slice) -> Iterator[RowGroups]:
        try:
            with self._opened() as file:
                metadata, fields = file.metadata, self._fields(file.schema_arrow)
        except DamagedFile as error:
            yield RowGroups(self.path, iter([self._skipped(error)]))
            return
        first_row = sum(metadata.row_group(group).num_rows for group in range(groups.start))
        for some in _runs(metadata, range(metadata.num_row_groups)[groups], PART_BYTES):
            yield RowGroups(self.path, self._batches(metadata, some, first_row, fields))
            first_row += sum(metadata.row_group(group).num_rows for group in some)

    def group_starts(self, size: int) -> list[int]:
        """The first row group of each split but the first, if they are to have about `size` bytes."""
        try:
            with self._opened() as file:
                return [some[0] for some in _runs(file.metadata, range(file.num_row_groups), size)][1:]
        except DamagedFile:
            # The damage is reported when the file is read.
            return []

    @contextmanager
    def _opened(self, metadata: Any = None) -> Iterator[Any]:
        parquet = library()
        import pyarrow

        # Opening it here raises Python's own error if there is no such file.
        open(self.path, "rb").close()
        try:
            with parquet.ParquetFile(self.path, metadata=metadata) as file:
                yield file
        except (pyarrow.ArrowException, OSError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            cause = str(error).partition("\n")[0]
            raise DamagedFile(f"{self.path} is not Parquet, or is cut off or damaged ({cause})") from None

    def _skipped(self, error: InputError) -> ParquetBatch:
        if self.options.on_error != "skip":
            raise InputError(str(error)) from None
        return ParquetBatch(None, [], None, [str(error)])

    def _fields(self, schema: Any) -> list[Field]:
        """The fields of the text, and then the label's, the id's and the others, if they were given."""
        options, listed = self.options, ", ".join(f'"{name}"' for name in schema.names)
        if not options.text_fields:
            raise InputError(
                f"{self.path}: the file has the fields {listed}; name the one with the text in field="
            )
        given = [("field", name) for name in options.text_fields]
        given += [
            (option, getattr(options, option))
            for option in ("label_field", "id_field")
            if getattr(options, option) is not None
        ]
        given += [("metadata", name) for name in self.other_fields]
        fields = []
        for option, name in given:
            paths = _paths_to(name, list(schema))
            if len(paths) != 1:
                verdict = "fits several of" if paths else "is not among"
                raise InputError(f'{self.path}: {option}="{name}" {verdict} the fields, which are {listed}')
            fields.append(Field(name, paths[0]))
        return fields

    def _batches(
        self, metadata: Any, groups: list[int], first_row: int, fields: list[Field]
    ) -> Iterator[ParquetBatch]:
        columns = None if self.with_all_columns else list(dict.fromkeys(field.path[0] for field in fields))
        rows = sum(metadata.row_group(group).num_rows for group in groups)
        size = sum(metadata.row_group(group).total_byte_size for group in groups)
        rows_at_a_time = min(max(1, rows * BATCH_BYTES // max(size, 1)), MOST_ROWS)
        try:
            with self._opened(metadata) as file:
                for batch in file.iter_batches(rows_at_a_time, groups, columns, use_threads=False):
                    yield self._batch(without_views(batch), first_row, fields)
                    first_row += len(batch)
        except DamagedFile as error:
            yield self._skipped(error)

    def _batch(self, batch: Any, first_row: int, fields: list[Field]) -> ParquetBatch:
        import numpy as np
        import pyarrow
        import pyarrow.compute

        options = self.options
        numbers = np.arange(first_row, first_row + len(batch))
        skipped = []
        required_count = len(fields) - len(self.other_fields)
        fields, optional = fields[:required_count], fields[required_count:]
        for field in fields:
            values = field.values_in(batch)
            if options.missing == "empty" or not values.null_count:
                continue
            is_present = values.is_valid().to_numpy(zero_copy_only=False)
            if options.missing == "error":
                cause = f"the field \"{field.name}\" is missing; pass missing='skip' or missing='empty'"
                for row in numbers[~is_present].tolist():
                    skipped += self._skipped(InputError(f"{self.path}, row {row}: {cause}")).skipped
            batch, numbers = batch.filter(is_present), numbers[is_present]
        count = len(options.text_fields)
        texts = [self._texts(field, batch) for field in fields[:count]]
        newline = pyarrow.scalar("\n", pyarrow.large_string())
        joined = texts[0] if count == 1 else pyarrow.compute.binary_join_element_wise(*texts, newline)
        column = _core.ArrowColumn.open(pyarrow.chunked_array([joined]).__arrow_c_stream__())
        if not self.with_records:
            return ParquetBatch(column, [], None, skipped)
        labels = None if options.label_field is None else fields[count].values_in(batch)
        ids = None if options.id_field is None else fields[-1].values_in(batch)
        others = [field.values_in(batch) for field in optional]
        return ParquetBatch(column, numbers.tolist(), Rows(labels, ids, others, batch), skipped)

    def _texts(self, field: Field, batch: Any) -> Any:
        import pyarrow

        values = field.values_in(batch)
        kind = values.type.value_type if pyarrow.types.is_dictionary(values.type) else values.type
        if str(kind) not in TEXT_TYPES:
            raise InputError(
                f'{self.path}: the field "{field.name}" holds {kind}, not strings; name another field'
            )
        return values.cast(pyarrow.large_string()).fill_null("")


def _runs(metadata: Any, groups: range, size: int) -> Iterator[list[int]]:
    """Consecutive row groups that have about `size` bytes together."""
    run, run_size = [], 0
    for group in groups:
        run.append(group)
        run_size += metadata.row_group(group).total_byte_size
        if run_size >= size or group == groups[-1]:
            yield run
            run, run_size = [], 0


def _paths_to(name: str, fields: list[Any]) -> list[list[str]]:
    """A dot reaches into a struct, unless a field has that dot."""
    import pyarrow

    names = [field.name for field in fields]
    if indices := _core.find_field(name, names):
        return [[names[index]] for index in indices]
    return [
        [names[index], *rest]
        for dot, character in enumerate(name)
        if character == "."
        for index in _core.find_field(name[:dot], names)
        if pyarrow.types.is_struct(fields[index].type)
        for rest in _paths_to(name[dot + 1 :], list(fields[index].type))
    ]


def retyped(kind: Any, change: Callable[[Any], Any]) -> Any:
    """An Arrow type in which every plain type, however deep, is what `change` makes of it."""
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(retyped(field.type, change)) for field in kind])
    if pyarrow.types.is_list(kind) or pyarrow.types.is_large_list(kind):
        make = pyarrow.list_ if pyarrow.types.is_list(kind) else pyarrow.large_list
        return make(kind.value_field.with_type(retyped(kind.value_type, change)))
    return change(kind)


def widened(kind: Any, narrow: tuple[str, ...]) -> Any:
    """An Arrow type in which the `narrow` types of strings and bytes are the large ones."""
    import pyarrow

    def large(plain: Any) -> Any:
        if str(plain) not in narrow:
            return plain
        return pyarrow.large_string() if str(plain).startswith("string") else pyarrow.large_binary()

    return retyped(kind, large)


def without_views(batch: Any) -> Any:
    """Arrow can neither filter its view types nor take rows of them."""
    import pyarrow

    fields = [field.with_type(widened(field.type, ("string_view", "binary_view"))) for field in batch.schema]
    schema = pyarrow.schema(fields, batch.schema.metadata)
    return batch if schema == batch.schema else batch.cast(schema)
