"""Cleaning in steps that each leave files, for a folder of shards, a cluster, or both.

Each file of the corpus is surveyed: filtered, and its hashes saved. Then duplicates are found across the surveys.
Then each file is read again, and what is left of it is written. A step whose file is there is not done again.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

from textmill import _core
from textmill._base.folders import read_json, write_json
from textmill.cleaning import across_shards
from textmill.cleaning.chain import Totals, added
from textmill.cleaning.plan import Plan
from textmill.cleaning.writers import Writer
from textmill.corpus.records import SkipCounter, Skipped
from textmill.corpus.source import Source
from textmill.corpus.split import Split
from textmill.corpus.tasks import run_each


def skipped_from_json(saved: list[Any]) -> Skipped:
    return Skipped(saved[0], tuple(saved[1]))


@dataclass(frozen=True)
class Output:
    """One file to write, from consecutive splits."""

    shards: range
    writer: Writer
    path: str
    report: str | None


@dataclass(frozen=True)
class Steps:
    plan: Plan
    splits: list[Split]
    folder: str
    """For the steps' files."""

    def run(self, outputs: list[Output]) -> tuple[list["_core._Summary"], Skipped]:
        """Gives a summary for each output."""
        sizes = [os.path.getsize(split.path) for split in self.splits]
        left = [shard for shard in range(len(sizes)) if not os.path.exists(f"{self._stem(shard)}.surveyed")]
        # The user's own code need not be safe for threads.
        in_turn = any(each.is_users_own for each in self.plan.chain.filters.values())
        rows = [(shard,) for shard in left]
        run_each("filtering", self._survey, rows, [sizes[shard] for shard in left], in_turn=in_turn)
        surveys = [self._surveyed(shard) for shard in range(len(sizes))]
        self.plan.chain.review(reduce(added, (survey["totals"] for survey in surveys)))
        if self.plan.dedup is not None:
            stems = list(map(self._stem, range(len(sizes))))
            across_shards.find(self.folder, stems, self.plan.without_filters().likeness)
        unwritten = [each for each in outputs if not os.path.exists(self._receipt(each))]
        output_sizes = [sum(sizes[shard] for shard in each.shards) for each in unwritten]
        run_each("writing", self._write, [(each,) for each in unwritten], output_sizes)
        skipped = (skipped_from_json(survey["skipped"]) for survey in surveys)
        return [read_json(self._receipt(each)) for each in outputs], reduce(Skipped.merged, skipped)

    def _stem(self, shard: int) -> str:
        return os.path.join(self.folder, f"survey-{shard}")

    def _surveyed(self, shard: int) -> dict[str, Any]:
        summary: dict[str, Any] = read_json(f"{self._stem(shard)}.surveyed")
        return summary

    def _receipt(self, output: Output) -> str:
        return f"{self._stem(output.shards[0])}.written"

    def _source(self, shards: Sequence[int], skipped: list[Skipped]) -> Source:
        parts = (part for shard in shards for part in self.splits[shard].parts("raw records"))
        size = sum(self.splits[shard].size() or 0 for shard in shards)
        return Source(parts, size or None, receiver=SkipCounter(skipped.append))

    def _survey(self, shard: int) -> None:
        skipped: list[Skipped] = []
        totals: Totals = {}
        # A survey writes no documents, so any format will do.
        reading = self.plan.pass_over(self._source([shard], skipped), Writer({"name": "line"}, {}), totals)
        summary = _core.survey(reading, self.plan.likeness(), self._stem(shard))
        write_json(f"{self._stem(shard)}.surveyed", {**summary, "totals": totals, "skipped": skipped[0]})

    def _write(self, output: Output) -> None:
        reading = self.plan.pass_over(self._source(output.shards, []), output.writer, {})
        stems = list(map(self._stem, output.shards))
        with self.plan.staged(output.writer, output.path, output.report) as files:
            summary = _core.write_surveyed(reading, stems, self._duplicates(output.shards), *files)
        write_json(self._receipt(output), summary)

    def _duplicates(self, shards: range) -> Iterator[list[tuple[int, float, str, int]]]:
        """As the core takes them: numbered through all these shards, and with their originals' paths."""
        if self.plan.dedup is None:
            return
        paths_of, first = cache(lambda shard: self._surveyed(shard)["paths"]), 0
        for shard in shards:
            for some in across_shards.duplicates_in(self.folder, shard):
                yield [
                    (first + number, similarity, paths_of(its_shard)[file], line)
                    for number, its_shard, file, line, similarity in some
                ]
            first += self._surveyed(shard)["read"]
