"""Running calls on a Dask cluster. Dask schedules the tasks, and runs them again if a worker dies."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from textmill._base import check, extras
from textmill.cluster import parcels
from textmill.cluster.replicas import DaskReplicas
from textmill.cluster.tasks import Sealed, gathered, most_tasks_on_a_host, spread, submit
from textmill.corpus import Corpus
from textmill.corpus.records import Skipped
from textmill.corpus.shards import Replica, Replicas, Shards, current_cluster, unchanged
from textmill.corpus.source import SafeBoundary
from textmill.corpus.split import Split
from textmill.corpus.tasks import rereadable_splits
from textmill.errors import InputError

T = TypeVar("T")

# A smaller shard costs more to schedule than to read, and a larger one costs too much to redo.
SMALLEST_SHARD, LARGEST_SHARD = 1 << 20, 1 << 28
SHARDS_PER_SLOT = 2


@contextmanager
def on_cluster(client: Any, *, shard_size: int | str | None = None) -> Iterator[None]:
    """Within this block, calls that read a Corpus run on a Dask cluster, with the same results.

    That holds for `clean`, `Tokenizer.train` and `encode_to_file`, the vectorizers, `NgramCounts.count`,
    `LanguageModel.train` and `TextClassifier(model="bayes").fit`. `Word2Vec` and `FastText` train there too, to
    vectors that are about as good. Every worker needs textmill, and the files at the same paths.

    Args:
        client: A `distributed.Client`.
        shard_size: About how much of the files one task reads, such as "64MB". By default each of the workers'
            threads gets two shards, of 1 MiB to 256 MiB.
    """
    if not isinstance(client, extras.require("distributed", "cluster", "a cluster").Client):
        raise InputError(f"on_cluster takes a distributed.Client, not {type(client).__name__}")
    size = None if shard_size is None else check.size("shard_size", shard_size, 1)
    token = current_cluster.set(DaskCluster(client, size))
    try:
        yield
    finally:
        current_cluster.reset(token)


@dataclass(frozen=True)
class DaskCluster:
    client: Any
    shard_size: int | None

    def divide(self, corpus: Corpus, is_safe_boundary: SafeBoundary | None) -> Shards:
        return DaskShards(self.client, self.shard_size, corpus, is_safe_boundary)

    def map(self, work: Callable[..., T], rows: Sequence[tuple[Any, ...]], sizes: Sequence[int]) -> list[T]:
        return [outcome.value for outcome in gathered(self.client, spread(self.client, work, rows, sizes))]


class DaskShards(Shards):
    def __init__(
        self, client: Any, shard_size: int | None, corpus: Corpus, is_safe_boundary: SafeBoundary | None
    ) -> None:
        splits = rereadable_splits(corpus, "a cluster's worker")
        self._client, self._corpus = client, corpus
        sizes = [os.path.getsize(split.path) for split in splits]
        even = sum(sizes) // (SHARDS_PER_SLOT * max(sum(client.nthreads().values()), 1))
        size = shard_size or min(max(even, SMALLEST_SHARD), LARGEST_SHARD)
        # A worker finds the split points of each large file.
        large = [
            (split, size, is_safe_boundary)
            for split, length in zip(splits, sizes, strict=True)
            if length > size
        ]
        divided = DaskCluster(client, size).map(
            Split.divided, large, [length for length in sizes if length > size]
        )
        self._shards, self._sizes = _grouped(splits, sizes, size, iter(divided))

    def __len__(self) -> int:
        return len(self._shards)

    def map(self, work: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
        return self._values(self._submit(work, list(zip(self._shards, *columns, strict=True))))

    def reduce(
        self,
        work: Callable[..., T],
        merge: Callable[[T, T], T],
        finish: Callable[[T], Any] = unchanged,
        columns: Sequence[Sequence[Any]] = (),
    ) -> Any:
        level = self._submit(work, list(zip(self._shards, *columns, strict=True)))
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            # The fewer the merges, the more threads each can have.
            tasks_per_host = min(most_tasks_on_a_host(self._client), len(level) // 2)
            merged = [submit(self._client, "merge", Sealed(merge), tasks_per_host, *pair) for pair in pairs]
            level = merged + level[2 * len(merged) :]
        finished = submit(self._client, "finish", Sealed(partial(_finished, finish)), 1, level.pop())
        [result] = self._values([submit(self._client, "fetch", Sealed(parcels.announced), 1, finished)])
        return self._fetched(result, finished) if isinstance(result, parcels.Notice) else result

    @contextmanager
    def replicas(
        self, make: Callable[[int, Corpus, Any], Replica], state: Any, merge: Callable[[T, T], T]
    ) -> Iterator[Replicas]:
        with closing(DaskReplicas(self._client, self._shards, make, state, merge)) as replicas:
            yield replicas

    def _submit(self, work: Callable[..., Any], rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        return spread(self._client, work, rows, self._sizes)

    def _fetched(self, notice: parcels.Notice, parcel: Any) -> Any:
        """Sending it whole would make all of it resident on its worker."""
        file = np.empty(notice.size, np.uint8)
        for start in range(0, notice.size, parcels.PIECE_BYTES):
            span = slice(start, start + parcels.PIECE_BYTES)
            future = submit(self._client, "fetch", Sealed(partial(parcels.piece, span)), 1, parcel)
            file[span] = gathered(self._client, [future])[0].value
        return parcels.Parcel(notice.kind, file).opened()

    def _values(self, futures: list[Any]) -> list[Any]:
        """The results of the last tasks of a pass over the corpus. It also reports what they skipped."""
        outcomes = gathered(self._client, futures)
        self._corpus.report_skipped(reduce(Skipped.merged, (outcome.skipped for outcome in outcomes)))
        return [outcome.value for outcome in outcomes]


def _finished(finish: Callable[[Any], Any], merged: Any) -> Any:
    return parcels.packed(finish(merged))


def _grouped(
    splits: list[Split], sizes: list[int], size: int, divided: Iterator[list[Split]]
) -> tuple[list[Corpus], list[int]]:
    """The shards and their sizes. `divided` has the ranges of each file over `size`. Smaller files share shards."""
    shards: list[list[Split]] = []
    shard_sizes: list[int] = []
    room = -1
    for split, length in zip(splits, sizes, strict=True):
        if length > size:
            parts = next(divided)
            shards += [[part] for part in parts]
            shard_sizes += [part.size() or length // len(parts) for part in parts]
            room = -1
        elif length > room:
            shards.append([split])
            shard_sizes.append(length)
            room = size - length
        else:
            shards[-1].append(split)
            shard_sizes[-1] += length
            room -= length
    return list(map(Corpus.from_splits, shards)), shard_sizes
