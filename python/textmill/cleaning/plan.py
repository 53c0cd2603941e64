"""What a call of `clean` is to do, in a form that can go to a cluster's workers."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from textmill import _core, segmenters
from textmill._base import fingerprints, outputs
from textmill.cleaning import json_to_parquet
from textmill.cleaning.chain import Chain, Outcome, Totals
from textmill.cleaning.duplicates import likeness
from textmill.cleaning.parquet_rows import RowsAsJson, RowsAsParquet
from textmill.cleaning.writers import Writer
from textmill.corpus.parquet import Rows
from textmill.corpus.source import Source


@dataclass(frozen=True)
class Callbacks:
    """The steps that the core leaves to Python."""

    filter: Callable[[_core.Selection], list[Outcome]]
    write_parquet: Callable[[Rows, list[int], list[str]], bytes]
    finish: Callable[[], bytes]


class Pass(NamedTuple):
    """One reading of some documents."""

    source: Source
    options: "_core._Cleaning"
    callbacks: Callbacks


@dataclass(frozen=True)
class Plan:
    min_length: int
    max_length: int
    chain: Chain
    dedup: float | str | None
    analyzer: segmenters.Segmenter | None
    permutations: int
    seed: int

    def likeness(self) -> _core.Likeness | None:
        threshold = "exact" if self.dedup is None else self.dedup
        checked = likeness("dedup", threshold, self.analyzer, self.permutations, self.seed)
        return None if self.dedup is None else checked

    def without_filters(self) -> "Plan":
        """It is much smaller to send."""
        return replace(self, chain=Chain({}, False))

    def settings(self) -> dict[str, Any]:
        """All that the result depends on, as plain values."""
        return {
            "min_length": self.min_length,
            "max_length": self.max_length,
            "filters": [
                [name, fingerprints.of_settings(each.settings())] for name, each in self.chain.filters.items()
            ],
            "annotate": self.chain.annotates,
            "dedup": self.dedup if isinstance(self.dedup, str | None) else float(self.dedup),
            "analyzer": None if self.analyzer is None else fingerprints.of_value(self.analyzer),
            "permutations": int(self.permutations),
            "seed": int(self.seed),
        }

    def pass_over(
        self,
        source: Source,
        writer: Writer,
        totals: Totals,
        before_finishing: Callable[[], None] = lambda: None,
    ) -> Pass:
        """The filters add to `totals`."""
        fields = self.chain.fields()
        rows = RowsAsJson(fields) if writer.like is None else RowsAsParquet(fields, writer.like)

        def finish() -> bytes:
            before_finishing()
            return rows.finish()

        options: _core._Cleaning = {
            "min_length": self.min_length,
            "max_length": self.max_length,
            "format": writer.format,
            "annotations": list(fields),
        }
        return Pass(source, options, Callbacks(partial(self.chain.judge, totals=totals), rows.write, finish))

    @contextmanager
    def staged(self, writer: Writer, output: str, report: str | None) -> Iterator[tuple[str, str | None]]:
        """Where the core is to write the output and the report, which change together."""
        with outputs.together([output] if report is None else [output, report]) as staged:
            staged_report = None if report is None else staged[1]
            if not writer.is_converted:
                yield staged[0], staged_report
                return
            with outputs.scratch_beside(staged[0]) as folder:
                lines = os.path.join(folder, "records.jsonl")
                yield lines, staged_report
                json_to_parquet.convert(lines, staged[0], writer.text_fields, self.chain.fields())
