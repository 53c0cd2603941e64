"""Running calls on a Dask cluster. Dask schedules the tasks, and runs them again if a worker dies."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from textmill import _check, _extras
from textmill.cluster import shards as planning
from textmill.cluster.shards import CanPart
from textmill.cluster.tasks import Sealed, run
from textmill.corpus import Corpus
from textmill.errors import InputError

T = TypeVar("T")

# Below the first, a task costs more than its work; above the second, losing one does.
SMALLEST_SHARD, LARGEST_SHARD = 1 << 20, 1 << 28
SHARDS_PER_SLOT = 2


@dataclass(frozen=True)
class _Cluster:
    client: Any
    shard_size: int | None


_current: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(client: Any, *, shard_size: int | str | None = None) -> Iterator[None]:
    """Within this block, calls that read a Corpus run on a Dask cluster, with the same results.

    That holds for `Tokenizer.train` and `encode_to_file`, the vectorizers, `NgramCounts.count`,
    `LanguageModel.train` and `TextClassifier.fit`. Every worker needs textmill, and the files at the same paths.

    Args:
        client: A `distributed.Client`.
        shard_size: About how much of the files one task reads, such as "64MB". By default each of the workers'
            threads gets two shards, of 1 MiB to 256 MiB.
    """
    if not isinstance(client, _extras.require("distributed", "cluster", "a cluster").Client):
        raise InputError(f"on_cluster takes a distributed.Client, not {type(client).__name__}")
    size = None if shard_size is None else _check.size("shard_size", shard_size, 1)
    token = _current.set(_Cluster(client, size))
    try:
        yield
    finally:
        _current.reset(token)


def shards_of(texts: object, can_part: CanPart | None = None) -> "Shards | None":
    """None if the call is to run here. A Tokenizer, which takes plain files whole, says where it `can_part` them."""
    if isinstance(texts, Shards):
        return texts
    cluster = _current.get()
    if cluster is None or not isinstance(texts, Corpus | os.PathLike):
        return None
    return Shards(cluster, texts if isinstance(texts, Corpus) else Corpus(texts), can_part)


def _same(value: T) -> T:
    return value


class Shards:
    """A corpus in consecutive parts, each a Corpus that one task reads. A call with several stages passes it on."""

    def __init__(self, cluster: _Cluster, corpus: Corpus, can_part: CanPart | None) -> None:
        if any(entry.is_piped for entry in corpus._entries):
            raise InputError("a cluster's workers cannot read standard input or a pipe; save it to a file")
        self._client, slots = cluster.client, Counter[str | None]()
        for address, threads in self._client.nthreads().items():
            slots[urlsplit(address).hostname] += threads
        self._crowd = max(slots.values(), default=1)
        sizes = [os.path.getsize(path) for path in corpus.files]
        even = sum(sizes) // (SHARDS_PER_SLOT * max(slots.total(), 1))
        size = cluster.shard_size or min(max(even, SMALLEST_SHARD), LARGEST_SHARD)
        large = [(entry,) for entry, length in zip(corpus._entries, sizes, strict=True) if length > size]
        divided = self._gathered(self._submit(partial(planning.divide, size, can_part), large))
        self._shards = planning.grouped(corpus._entries, sizes, size, iter(divided))
        self._documents: list[int] | None = None

    def __len__(self) -> int:
        return len(self._shards)

    def labels(self) -> list[Any]:
        parts = self.map(Corpus.labels)
        self._documents = list(map(len, parts))
        return [label for some in parts for label in some]

    def documents(self) -> list[int]:
        """How many each shard has."""
        return self._documents or self.map(lambda shard: sum(1 for _ in shard))

    def map(self, work: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
        """`work` takes a shard, and its item of each column."""
        return self._gathered(self._submit(work, list(zip(self._shards, *columns, strict=True))))

    def reduce(
        self,
        work: Callable[..., T],
        merge: Callable[[T, T], T],
        finish: Callable[[T], Any] = _same,
        columns: Sequence[Sequence[Any]] = (),
    ) -> Any:
        """Merges the results of `work` in a tree, neighbour with neighbour. Only what `finish` makes comes back."""
        level = self._submit(work, list(zip(self._shards, *columns, strict=True)))
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            # The fewer the merges, the more threads each can have.
            crowd = min(self._crowd, len(level) // 2)
            merged = [self._task("merge", Sealed(merge), crowd, *pair) for pair in pairs]
            level = merged + level[2 * len(merged) :]
        return self._gathered([self._task("finish", Sealed(finish), 1, level.pop())])[0]

    def _task(self, stage: str, work: Any, crowd: int, *arguments: Any) -> Any:
        return self._client.submit(
            run, work, crowd, *arguments, key=f"textmill-{stage}-{os.urandom(16).hex()}"
        )

    def _submit(self, work: Callable[..., Any], rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        import dask

        # A model travels once, as a task's result. Unlike scattered data, that survives a worker's death.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            shared = self._client.submit(_same, Sealed(work), pure=False) if rows else None
            return [self._task("read", shared, self._crowd, *map(Sealed, row)) for row in rows]

    def _gathered(self, futures: list[Any]) -> list[Any]:
        try:
            return list(self._client.gather(futures))
        except BaseException:
            self._client.cancel(futures)
            raise
