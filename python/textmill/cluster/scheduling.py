"""Running calls on a Dask cluster. Dask schedules the tasks, and runs them again if a worker dies."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial, reduce
from typing import Any, TypeVar
from urllib.parse import urlsplit

from textmill._base import check, extras
from textmill.cluster.replicas import DaskReplicas
from textmill.cluster.tasks import Outcome, Sealed, submit
from textmill.corpus import Corpus
from textmill.corpus.records import Skipped
from textmill.corpus.shards import Replica, Replicas, Shards, scheduler, unchanged
from textmill.corpus.source import SafeBoundary
from textmill.corpus.split import Split
from textmill.errors import InputError

T = TypeVar("T")

# A smaller shard costs more to schedule than to read, and a larger one costs too much to redo.
SMALLEST_SHARD, LARGEST_SHARD = 1 << 20, 1 << 28
SHARDS_PER_SLOT = 2


@contextmanager
def on_cluster(client: Any, *, shard_size: int | str | None = None) -> Iterator[None]:
    """Within this block, calls that read a Corpus run on a Dask cluster, with the same results.

    That holds for `Tokenizer.train` and `encode_to_file`, the vectorizers, `NgramCounts.count`,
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
    token = scheduler.set(partial(DaskShards, client, size))
    try:
        yield
    finally:
        scheduler.reset(token)


class DaskShards(Shards):
    def __init__(
        self, client: Any, shard_size: int | None, corpus: Corpus, is_safe_boundary: SafeBoundary | None
    ) -> None:
        if any(split.is_piped for split in corpus.splits):
            raise InputError("a cluster's workers cannot read standard input or a pipe; save it to a file")
        self._client, self._corpus = client, corpus
        slots = Counter[str | None]()
        for address, threads in client.nthreads().items():
            slots[urlsplit(address).hostname] += threads
        self._tasks_per_host = max(slots.values(), default=1)
        sizes = [os.path.getsize(path) for path in corpus.files]
        even = sum(sizes) // (SHARDS_PER_SLOT * max(slots.total(), 1))
        size = shard_size or min(max(even, SMALLEST_SHARD), LARGEST_SHARD)
        # A worker finds the split points of each large file.
        large = [
            (split, size, is_safe_boundary)
            for split, length in zip(corpus.splits, sizes, strict=True)
            if length > size
        ]
        divided = [outcome.value for outcome in self._gathered(self._submit(Split.divided, large))]
        self._shards = _grouped(corpus.splits, sizes, size, iter(divided))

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
            tasks_per_host = min(self._tasks_per_host, len(level) // 2)
            merged = [submit(self._client, "merge", Sealed(merge), tasks_per_host, *pair) for pair in pairs]
            level = merged + level[2 * len(merged) :]
        [result] = self._values([submit(self._client, "finish", Sealed(finish), 1, level.pop())])
        return result

    @contextmanager
    def replicas(
        self, make: Callable[[int, Corpus, Any], Replica], state: Any, merge: Callable[[T, T], T]
    ) -> Iterator[Replicas]:
        with closing(DaskReplicas(self._client, self._shards, make, state, merge)) as replicas:
            yield replicas

    def _submit(self, work: Callable[..., Any], rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        import dask

        # A model travels once, as a task's result. Unlike scattered data, that survives a worker's death.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            shared = self._client.submit(unchanged, Sealed(work), pure=False) if rows else None
        return [submit(self._client, "read", shared, self._tasks_per_host, *map(Sealed, row)) for row in rows]

    def _gathered(self, futures: list[Any]) -> list[Outcome]:
        try:
            return list(self._client.gather(futures))
        except BaseException:
            self._client.cancel(futures)
            raise

    def _values(self, futures: list[Any]) -> list[Any]:
        """The results of the last tasks of a pass over the corpus. It also reports what they skipped."""
        outcomes = self._gathered(futures)
        self._corpus.report_skipped(reduce(Skipped.merged, (outcome.skipped for outcome in outcomes)))
        return [outcome.value for outcome in outcomes]


def _grouped(
    splits: list[Split], sizes: list[int], size: int, divided: Iterator[list[Split]]
) -> list[Corpus]:
    """`divided` has the ranges of each file that is larger than `size`. Smaller files share shards."""
    shards: list[list[Split]] = []
    room = -1
    for split, length in zip(splits, sizes, strict=True):
        if length > size:
            shards += [[part] for part in next(divided)]
            room = -1
        elif length > room:
            shards.append([split])
            room = size - length
        else:
            shards[-1].append(split)
            room -= length
    return list(map(Corpus.from_splits, shards))
