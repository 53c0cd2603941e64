"""What is given to be indexed, as a source of texts for each field and a column for each key of metadata."""

import os
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from textmill import _core
from textmill._base import check
from textmill._base.columns import as_list
from textmill._base.rows import is_missing
from textmill.corpus import Corpus, inputs
from textmill.errors import InputError
from textmill.search.metadata import Value, from_cells, plain_column

Id = int | str
Table = Any
"""A mapping from names to columns, a data frame, or a list of records that are mappings."""
Fields = Mapping[str, float] | Sequence[str]
Metadata = Table | Sequence[str]

LIGHTEST, HEAVIEST = 1e-6, 1e6


class Documents(NamedTuple):
    additions: _core.Additions
    ids: list[Id] | None
    metadata: list[tuple[str, list[Value]]]


def listed(name: str, items: Any) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(
            f"{name} must be a list of {'ids' if name in ('ids', 'allowed') else 'values'}, not {items!r}"
        )
    return as_list(items)


def _in_order(name: str, items: Any) -> list[Any]:
    if isinstance(items, set | frozenset):
        raise InputError(f"{name} must be in the texts' order, and a set has none")
    return listed(name, items)


def _is_table(texts: Any) -> bool:
    return _names_in(texts) is not None


def _names_in(table: Any) -> list[Any] | None:
    """None for what is no table."""
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, list | tuple) and table and isinstance(table[0], Mapping):
        if not all(isinstance(record, Mapping) for record in table):
            raise InputError("some of the records are mappings and some are not")
        return list({name: None for record in table for name in record})
    if hasattr(type(table), "collect_schema") and not hasattr(type(table), "height"):
        raise InputError("got a lazy data frame; collect it first")
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def _require_columns(table: Any, wanted: Iterable[str]) -> None:
    names = _names_in(table) or []
    for name in wanted:
        if names.count(name) != 1:
            problem = "are several columns" if name in names else "is no column"
            raise InputError(f"there {problem} {name!r} among {reprlib.repr(names)}")


def _columns(table: Any, wanted: list[str]) -> dict[str, list[Any]]:
    if isinstance(table, list | tuple):
        # A record may lack any key, and so may all the few that are added at once.
        return {name: [record.get(name) for record in table] for name in wanted}
    _require_columns(table, wanted)
    return {name: _in_order(f"the column {name!r}", table[name]) for name in wanted}


def _keys_named(metadata: Metadata | None) -> list[str]:
    """If `metadata` only names columns of the documents."""
    if metadata is None or _is_table(metadata):
        return []
    if isinstance(metadata, Collection) and not isinstance(metadata, str):
        names = list(metadata)
        if all(isinstance(name, str) for name in names):
            return names
    raise InputError(
        f"metadata must be columns, such as {{'year': years}}, or a list of their names, not {reprlib.repr(metadata)}"
    )


def weights(
    fields: Fields | None, texts: Any, ids: Any, metadata: Metadata | None
) -> list[tuple[str, float]]:
    """By default, each column of a table is a field, unless it holds the ids or metadata."""
    if fields is None:
        others = [ids if isinstance(ids, str) else None, *_keys_named(metadata)]
        fields = [name for name in _names_in(texts) or [] if name not in others]
    elif not fields:
        raise InputError("fields must name at least one")
    given = fields if isinstance(fields, Mapping) else dict.fromkeys(check.strings("fields", fields), 1)
    if _is_table(texts):
        _require_columns(texts, [*given, *_keys_named(metadata)])
    return [
        (name, check.number(f"the weight of {name!r}", given[name], LIGHTEST, HEAVIEST))
        for name in check.strings("the names of fields", given)
    ]


def read(
    index: _core.SearchIndex, texts: Any, ids: Iterable[Id] | None, metadata: Metadata | None
) -> Documents:
    fields, keys = [name for name, _ in index.options["fields"]], _keys_named(metadata)
    texts = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    is_table = _is_table(texts)
    if metadata is None:
        keys = _usual_keys(index, texts)
    is_empty = isinstance(texts, list | tuple) and not texts
    if isinstance(ids, str) and isinstance(texts, Corpus):
        raise InputError(f"the ids are in the column {ids!r}, so open the Corpus with id_field={ids!r}")
    if isinstance(ids, str) and (is_table or is_empty):
        ids = _columns(texts, [ids])[ids]
    own_ids = None if ids is None else _in_order("ids", ids)
    columns = _columns(metadata, check.strings("the keys of metadata", _names_in(metadata) or []))
    if isinstance(texts, Corpus):
        return _read_corpus(index, texts, fields, keys, own_ids, columns)
    if is_table and fields:
        columns |= _columns(texts, keys)
        return Documents(_prepared(index, _columns(texts, fields)), own_ids, _plain(columns))
    if is_table:
        raise InputError("this index has no fields, so pass the one column that holds the text")
    if keys and not is_empty:
        raise InputError(f"metadata names the column {keys[0]!r}, but the texts have no columns")
    if fields and not is_empty:
        raise InputError(
            f"the index has the fields {fields}; pass a mapping of columns, a data frame or a Corpus"
        )
    sources = [inputs.source(texts) for _ in range(len(fields) or 1)]
    return Documents(index.prepare(sources), own_ids, _plain(columns))


def has_id_field(texts: Any) -> bool:
    return isinstance(texts, Corpus) and any(split.options.id_field for split in texts.splits)


def _usual_keys(index: _core.SearchIndex, texts: Any) -> list[str]:
    """Records that are added bring their values for the keys that the index has."""
    if isinstance(texts, Corpus):
        return index.metadata_keys if all(split.options.text_fields for split in texts.splits) else []
    return [key for key in index.metadata_keys if key in (_names_in(texts) or [])]


def _read_corpus(
    index: _core.SearchIndex,
    corpus: Corpus,
    fields: list[str],
    keys: list[str],
    ids: list[Id] | None,
    columns: dict[str, list[Any]],
) -> Documents:
    takes_ids = ids is None and has_id_field(corpus)
    if not (fields or keys or takes_ids):
        return Documents(index.prepare([inputs.source(corpus)]), ids, _plain(columns))
    source, others = corpus.source_with_others([*fields, *keys])
    if fields:
        _core.read_through(source)
        additions = _prepared(index, {name: others.values[name] for name in fields})
    else:
        additions = index.prepare([source])
    for key in keys:
        columns[key] = from_cells(others.values[key]) if others.has_cells else others.values[key]
    return Documents(additions, others.ids if takes_ids else ids, _plain(columns))


def _prepared(index: _core.SearchIndex, fields: dict[str, list[Any]]) -> _core.Additions:
    return index.prepare([inputs.source(_filled(name, texts)) for name, texts in fields.items()])


def _filled(name: str, texts: list[Any]) -> list[str]:
    if set(map(type, texts)) <= {str}:
        return texts
    return [_as_text(name, row, text) for row, text in enumerate(texts)]


def _as_text(name: str, row: int, value: Any) -> str:
    """A document may lack a field, or have a list there, as of tags."""
    if is_missing(value):
        return ""
    if isinstance(value, str):
        return value
    if (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1) and all(
        isinstance(each, str) for each in value
    ):
        return "\n".join(value)
    raise InputError(
        f"the field {name!r} holds {reprlib.repr(value)} in row {row}, which is no text; make it a string, "
        "or name only the texts' columns in fields="
    )


def _plain(columns: dict[str, list[Any]]) -> list[tuple[str, list[Value]]]:
    return [(key, plain_column(key, column)) for key, column in columns.items()]
