"""What comes with the texts as a corpus is read: labels, ids, locations, and the reports of what was skipped."""

import json
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

from textmill import _core
from textmill._base.columns import as_list
from textmill.errors import InputError

MOST_REPORTS = 1000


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


class Skipped(NamedTuple):
    """The bad records and files that `on_error="skip"` has passed over."""

    total: int = 0
    reports: tuple[str, ...] = ()
    """For each of the first 1,000: its file, its line and the cause."""

    def merged(self, later: "Skipped") -> "Skipped":
        """These, and then the `later` ones."""
        return Skipped(self.total + later.total, (self.reports + later.reports)[:MOST_REPORTS])


class SkipCounter:
    """A Source's receiver, which tells `report` at the end what was skipped."""

    def __init__(self, report: Callable[[Skipped], None]) -> None:
        self._report, self._skipped = report, Skipped()

    def receive(self, records: _core.Records) -> None:
        if reports := records.skipped:
            self._skipped = self._skipped.merged(Skipped(len(reports), tuple(reports)))

    def finish(self) -> None:
        self._report(self._skipped)


class Fields(SkipCounter):
    """Also gathers each document's label and id, which are None where it has none."""

    def __init__(self, report: Callable[[Skipped], None]) -> None:
        super().__init__(report)
        self.labels: list[Any] = []
        self.ids: list[Any] = []

    def receive(self, records: _core.Records) -> None:
        super().receive(records)
        if (rows := records.parquet_rows) is None:
            self.labels += _parsed(records.labels, records)
            self.ids += _parsed(records.ids, records)
        else:
            self.labels += [None] * len(records) if rows.labels is None else rows.labels.to_pylist()
            self.ids += [None] * len(records) if rows.ids is None else rows.ids.to_pylist()


class OtherFields(Fields):
    """Also gathers the values of more fields, which are None where a record has none."""

    def __init__(self, report: Callable[[Skipped], None], names: tuple[str, ...]) -> None:
        super().__init__(report)
        self.values: dict[str, list[Any]] = {name: [] for name in names}
        self.has_cells = False
        """Whether any come from CSV or TSV, where a number is a string too."""

    def receive(self, records: _core.Records) -> None:
        super().receive(records)
        self.has_cells |= records.are_cells
        if (rows := records.parquet_rows) is not None:
            columns = [as_list(column) for column in rows.others]
        else:
            flat, width = _parsed(records.others, records), len(self.values)
            columns = [flat[first::width] if records.others else flat for first in range(width)]
        for known, new in zip(self.values.values(), columns, strict=True):
            known += new


class ClassLabels(Fields):
    """For a classifier. A label that is an object is refused here, where its file and line are known."""

    def receive(self, records: _core.Records) -> None:
        known = len(self.labels)
        super().receive(records)
        labels = self.labels[known:]
        if dict not in set(map(type, labels)):
            return
        at = next(at for at, label in enumerate(labels) if isinstance(label, dict))
        unit = "line" if records.parquet_rows is None else "row"
        raise InputError(
            f"{records.path}, {unit} {records.lines[at]}: a text takes a label or a list of labels, but this one has "
            f"{reprlib.repr(labels[at])}; a dot in label_field reaches a key within it"
        )


class Locations(Fields):
    """Also gathers each document's file and line."""

    def __init__(self, report: Callable[[Skipped], None]) -> None:
        super().__init__(report)
        self._locations: list[tuple[str, int]] = []

    def receive(self, records: _core.Records) -> None:
        super().receive(records)
        path = "-" if records.path == "standard input" else records.path or ""
        self._locations += [(path, line) for line in records.lines]

    def take(self, texts: list[str]) -> list[Record]:
        """The records of the texts that have been read since the last call."""
        columns = zip(texts, self.labels, self.ids, self._locations, strict=True)
        self.labels, self.ids, self._locations = [], [], []
        return [Record(text, label, id, path, line) for text, label, id, (path, line) in columns]


def _parsed(json_lines: str, records: _core.Records) -> list[Any]:
    if not json_lines:
        return [None] * len(records)
    lines = json_lines.split("\n")[:-1]
    # Labels repeat, and a million of them can then share a few objects.
    distinct = list(dict.fromkeys(lines))
    try:
        values = dict(zip(distinct, json.loads(f"[{','.join(distinct)}]"), strict=True))
    except (RecursionError, ValueError):
        line = records.lines[lines.index(max(distinct, key=len)) * len(records) // len(lines)]
        raise InputError(
            f"{records.path}, line {line}: the label or id is too deeply nested or too long"
        ) from None
    return list(map(values.__getitem__, lines))
