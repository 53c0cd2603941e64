"""How a model spreads its work over a cluster, without knowing what schedules it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from textmill.corpus.corpus import Corpus
from textmill.corpus.source import SafeBoundary

T = TypeVar("T")


def unchanged(value: T) -> T:
    return value


class Replica(Protocol):
    """A copy of a model, with a share of the corpus, that stays on one worker."""

    def propose(self, work: Any, /) -> tuple[Any, Any]:
        """A small report, and the changes that this work would make. The copy itself stays as it was."""

    def apply(self, changes: Any, /) -> None: ...

    def state(self) -> Any:
        """What an equal copy can be made from."""


class Replicas(Protocol):
    """Copies of one model, which stay equal from round to round."""

    def __len__(self) -> int: ...

    def run(self, work: Any) -> list[Any]:
        """One round: every copy proposes, and takes the merged changes. Returns the copies' reports."""

    def state(self) -> Any: ...


class Shards(ABC):
    """A corpus in consecutive parts, each a Corpus that one task reads. A call with several stages passes it on."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map(self, work: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
        """`work` takes a shard, and its item of each column."""

    @abstractmethod
    def reduce(
        self,
        work: Callable[..., T],
        merge: Callable[[T, T], T],
        finish: Callable[[T], Any] = unchanged,
        columns: Sequence[Sequence[Any]] = (),
    ) -> Any:
        """Merges the results of `work` in a tree, neighbour with neighbour. Only what `finish` makes comes back."""

    @abstractmethod
    def replicas(
        self, make: Callable[[int, Corpus, Any], Replica], state: Any, merge: Callable[[T, T], T]
    ) -> AbstractContextManager[Replicas]:
        """A copy on each worker. `make` takes its number, its shards as one Corpus, and a state."""


class Cluster(Protocol):
    def divide(self, corpus: Corpus, is_safe_boundary: SafeBoundary | None) -> Shards: ...

    def map(self, work: Callable[..., T], rows: Sequence[tuple[Any, ...]], sizes: Sequence[int]) -> list[T]:
        """`work` for each row of arguments. The workers get about equal shares of the `sizes`."""


current_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
"""`on_cluster` sets it."""


def shards_of(texts: object, is_safe_boundary: SafeBoundary | None = None) -> Shards | None:
    """None if the call is to run here. A Tokenizer, which takes plain files whole, says where they may be split."""
    if isinstance(texts, Shards):
        return texts
    cluster = current_cluster.get()
    if cluster is None or not isinstance(texts, Corpus | os.PathLike):
        return None
    return cluster.divide(texts if isinstance(texts, Corpus) else Corpus(texts), is_safe_boundary)
