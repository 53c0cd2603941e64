"""Filters in their order, as the core calls them for each round of documents."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from textmill import _core
from textmill.errors import InputError
from textmill.filters import Filter, Verdicts

# The core gives these reasons itself.
OWN_REASONS = ("too short", "too long", "duplicate")
REASON_FIELD = "drop_reason"

Outcome = tuple[int, str | None, str, str]
"""A text's row; why it is dropped; the report's evidence, as a JSON object; and its scores, as a JSON array."""
Totals = dict[str, list[float]]
"""For each filter by name, the sums of its `Verdicts.totals`."""

_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def added(first: Totals, second: Totals) -> Totals:
    return {
        name: [a + b for a, b in zip_longest(first.get(name, ()), second.get(name, ()), fillvalue=0.0)]
        for name in first | second
    }


@dataclass(frozen=True)
class Chain:
    filters: dict[str, Filter]
    annotates: bool

    @classmethod
    def of(cls, filters: list[Filter], annotates: bool) -> "Chain":
        """A name that is taken gets a number: "keep", "keep_2"."""
        named: dict[str, Filter] = {}
        uses = Counter[str]()
        for each in filters:
            name = each.name
            while name in named or name in OWN_REASONS:
                uses[each.name] += 1
                name = f"{each.name}_{uses[each.name] + 1}"
            named[name] = each
        return cls(named, annotates)

    def reasons(self) -> list[str]:
        """In the order of the steps."""
        *by_length, duplicate = OWN_REASONS
        return [*by_length, *self.filters, duplicate]

    def fields(self) -> dict[str, str]:
        """What annotating adds to each record, with Arrow's name for each type."""
        if not self.annotates:
            return {}
        fields = {}
        for name, each in self.filters.items():
            fields[f"{name}_passed"] = "bool"
            if each.score_name is not None:
                fields[f"{name}_score"] = "double"
            if each.detail_name is not None:
                fields[f"{name}_{each.detail_name}"] = "string"
        return fields | {REASON_FIELD: "string"}

    def judge(self, texts: _core.Selection, totals: Totals) -> list[Outcome]:
        """Adds to `totals`. A filter sees only the texts that those before it have passed, unless annotating."""
        rows = np.arange(len(texts))
        dropped: dict[int, tuple[str | None, str]] = {}
        columns: list[list[Any]] = []
        for name, each in self.filters.items():
            if not len(rows):
                break
            verdicts = _checked(name, each, each(list(texts) if each.is_users_own else texts), len(rows))
            if verdicts.totals:
                totals |= added(totals, {name: list(verdicts.totals)})
            failed = np.flatnonzero(~verdicts.passed)
            for row, evidence in zip(rows[failed].tolist(), _evidence(each, verdicts, failed), strict=True):
                dropped.setdefault(row, (name, evidence))
            if self.annotates:
                columns += _columns(verdicts)
            elif len(failed):
                rows, texts = rows[verdicts.passed], texts.take(np.flatnonzero(verdicts.passed).tolist())
        if not columns:
            return [(row, reason, evidence, "") for row, (reason, evidence) in dropped.items()]
        scores = map(_encode, zip(*columns, strict=True))
        found = (dropped.get(row, (None, "")) for row in range(len(rows)))
        return [(row, reason, evidence, next(scores)) for row, (reason, evidence) in enumerate(found)]

    def review(self, totals: Totals) -> None:
        for name, sums in totals.items():
            self.filters[name].review(*sums)


def _checked(name: str, filter: Filter, verdicts: object, count: int) -> Verdicts:
    """A user's own filter may give lists, or columns that would not line up."""
    if not isinstance(verdicts, Verdicts):
        raise InputError(f"the filter {name!r} must return Verdicts, not {type(verdicts).__name__}")
    passed, scores, details = (None if column is None else np.asarray(column) for column in verdicts[:3])
    if passed is None or passed.dtype != bool:
        raise InputError(f"the filter {name!r} must give True or False for each text as `passed`")
    if any(column is not None and column.shape != (count,) for column in (passed, scores, details)):
        raise InputError(
            f"the filter {name!r} got {count} texts, and must give as many of each of its findings"
        )
    if (scores is None, details is None) != (filter.score_name is None, filter.detail_name is None):
        raise InputError(
            f"the filter {name!r} must have a score_name just if it gives scores, and likewise details"
        )
    return Verdicts(passed, scores, details, verdicts.totals)


def _finite(scores: Any) -> list[float | None]:
    """JSON has no infinity."""
    return [score if math.isfinite(score) else None for score in scores.tolist()]


def _evidence(filter: Filter, verdicts: Verdicts, rows: Any) -> Iterator[str]:
    columns = {}
    if verdicts.details is not None:
        columns[filter.detail_name] = verdicts.details[rows].tolist()
    if verdicts.scores is not None:
        columns[filter.score_name] = _finite(verdicts.scores[rows])
    for at in range(len(rows)):
        yield _encode({name: values[at] for name, values in columns.items()}) if columns else ""


def _columns(verdicts: Verdicts) -> Iterator[list[Any]]:
    yield verdicts.passed.tolist()
    if verdicts.scores is not None:
        yield _finite(verdicts.scores)
    if verdicts.details is not None:
        yield [None if detail is None else str(detail) for detail in verdicts.details.tolist()]
