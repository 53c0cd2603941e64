"""What a task is on its worker."""

import copyreg
import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any
from urllib.parse import urlsplit

from textmill import _core
from textmill._base.model import Contents
from textmill.cluster.parcels import LARGE_MODELS, Parcel
from textmill.corpus import Corpus
from textmill.corpus.records import Skipped
from textmill.corpus.shards import unchanged

# A worker also holds Python, Dask, and the results of tasks; and Dask stops it at 80% of its limit.
BUDGET_SHARE, RESIDENT_SHARE = 0.25, 0.4


class Sealed:
    """Dask would look inside lists, tuples and dataclasses for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


class Outcome:
    """A task's result, with the bad records that were skipped on the way to it."""

    def __init__(self, value: Any, skipped: Skipped) -> None:
        self.value, self.skipped = value, skipped

    def __sizeof__(self) -> int:
        """Dask decides by this what to move, and what to spill."""
        return size_of(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        """A plain pickle would hold two more copies of these large models in memory, at each end."""
        if isinstance(self.value, LARGE_MODELS):
            return _unpacked, (Parcel.of(self.value), self.skipped)
        return Outcome, (self.value, self.skipped)


def _unpacked(parcel: Parcel, skipped: Skipped) -> Outcome:
    return Outcome(parcel.opened(), skipped)


def size_of(value: Any) -> int:
    """Dask's own estimate does not look into our tuples and dataclasses."""
    from dask.sizeof import sizeof

    if dataclasses.is_dataclass(value):
        return size_of(tuple(vars(value).values()))
    if isinstance(value, _core.Words):
        return _core.saved_size("words", Contents([value]))
    if isinstance(value, tuple):
        return sum(map(size_of, value))
    return int(sizeof(value))


def _keep_within_the_workers_memory() -> None:
    import distributed

    if limit := distributed.get_worker().memory_manager.memory_limit:
        _core.keep_within(int(limit * BUDGET_SHARE), int(limit * RESIDENT_SHARE))


def run(work: Sealed, tasks_per_host: int, *arguments: Sealed | Outcome) -> Outcome:
    """Dask does not limit the threads of the tasks that share a machine, so each takes only its share."""
    values = [each.contents if isinstance(each, Sealed) else each.value for each in arguments]
    _keep_within_the_workers_memory()
    _core.set_threads_here(max(1, _core.threads() // tasks_per_host))
    try:
        value = work.contents(*values)
    finally:
        _core.set_threads_here(None)
    skipped = Skipped()
    for each in [*arguments, *values]:
        if isinstance(each, Outcome | Corpus):
            skipped = skipped.merged(each.skipped)
    return Outcome(value, skipped)


def submit(
    client: Any,
    stage: str,
    work: Any,
    tasks_per_host: int,
    *arguments: Any,
    worker: str | None = None,
    **options: Any,
) -> Any:
    """A future of the `Outcome` of `run`."""
    import dask

    key = f"textmill-{stage}-{os.urandom(16).hex()}"
    # The work may hold a whole model.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return client.submit(run, work, tasks_per_host, *arguments, key=key, workers=worker, **options)


def most_tasks_on_a_host(client: Any) -> int:
    slots = Counter[str | None]()
    for address, threads in client.nthreads().items():
        slots[urlsplit(address).hostname] += threads
    return max(slots.values(), default=1)


def spread(
    client: Any, work: Callable[..., Any], rows: Sequence[tuple[Any, ...]], sizes: Sequence[int]
) -> list[Any]:
    """Submits a task for each row of arguments.

    Dask would send them all to the worker that has `work`. So each worker is named for a run of neighbouring tasks,
    with its share of the `sizes`. Dask overrules that if the worker is lost, or falls behind.
    """
    import dask

    if not rows:
        return []
    # A model travels once, as a task's result. Unlike scattered data, that survives a worker's death.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        shared = client.submit(unchanged, Sealed(work), pure=False)
    slots = [address for address, threads in sorted(client.nthreads().items()) for _ in range(threads)]
    weights, tasks_per_host = [size + 1 for size in sizes], most_tasks_on_a_host(client)
    total, futures = sum(weights), []
    for row, weight, end in zip(rows, weights, accumulate(weights), strict=True):
        worker = slots[int((end - weight / 2) / total * len(slots))] if slots else None
        # Merging goes first, which frees memory.
        options: dict[str, Any] = {
            "worker": worker,
            "allow_other_workers": worker is not None,
            "priority": -1,
        }
        futures.append(submit(client, "read", shared, tasks_per_host, *map(Sealed, row), **options))
    return futures


def gathered(client: Any, futures: list[Any]) -> list[Outcome]:
    try:
        return list(client.gather(futures))
    except BaseException:
        client.cancel(futures)
        raise


copyreg.pickle(_core.Words, lambda words: (_core.Words, (words.to_list(),)))
copyreg.pickle(_core.Tokenizer, lambda core: (_core.Tokenizer, (*core.file(), "the pickled tokenizer")))
