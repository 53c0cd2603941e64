"""Runs rounds of training on copies of a model, one on each worker.

Dask would recover a lost result by computing every round again from the first. So each task is pinned to a worker, and
the client watches for lost ones. It then makes new copies from one that is left, and goes on from that one's round.
"""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any
from urllib.parse import urlsplit

from textmill.cluster import resident
from textmill.cluster.resident import Lost
from textmill.cluster.tasks import Sealed, submit
from textmill.corpus import Corpus
from textmill.corpus.shards import Replica

WATCH_SECONDS = 0.5
# A round that kills its workers each time, as one that is too large for their memory does, is not tried for ever.
MOST_LOSSES_IN_A_ROW = 4
SECONDS_TO_WAIT_FOR_A_WORKER = 120


class DaskReplicas:
    def __init__(
        self,
        client: Any,
        shards: list[Corpus],
        make: Callable[..., Replica],
        state: Any,
        merge: Callable[..., Any],
    ) -> None:
        self._client, self._shards, self._make, self._merge = client, shards, make, merge
        self._work: list[Any] = []
        """Every round that has been asked for."""
        self._saved = (0, state)
        """The latest state that this process has, with its number of rounds. It serves if every copy is lost."""
        self._keys: dict[str, str] = {}
        """Each worker's copy."""
        self._rounds = 0
        self._changes: list[Any] = []
        """The future of the last round's changes, which the copies take as their next task begins."""
        self._futures: list[Any] = []
        self._client.wait_for_workers(1, SECONDS_TO_WAIT_FOR_A_WORKER)
        self._count = min(len(shards), len(client.nthreads()))

    def __len__(self) -> int:
        return self._count

    def run(self, work: Any) -> list[Any]:
        self._work.append(work)
        return list(self._despite_losses(lambda: self._catch_up()[-1]))

    def state(self) -> Any:
        def fetch() -> Any:
            self._catch_up()
            [(_, state)] = self._results([self._use(next(iter(self._keys)), methodcaller("state"))])
            self._saved = (self._rounds, state)
            return state

        return self._despite_losses(fetch)

    def close(self) -> None:
        self._client.cancel(self._futures)
        keys, self._keys, self._futures = list(self._keys.values()), {}, []
        self._client.run(resident.stop, keys, on_error="ignore")

    def _despite_losses(self, attempt: Callable[[], Any]) -> Any:
        import distributed

        for losses in range(MOST_LOSSES_IN_A_ROW):
            with suppress(Lost, distributed.KilledWorker):
                if losses or not self._keys:
                    self._start()
                return attempt()
        raise RuntimeError(
            f"workers were lost {MOST_LOSSES_IN_A_ROW} times in one round; each needs memory for about four copies of "
            "the model's tables"
        )

    def _start(self) -> None:
        """Deals the shards out to the workers that there are now, and makes a copy on each."""
        self._client.cancel(self._futures)
        self._client.wait_for_workers(1, SECONDS_TO_WAIT_FOR_A_WORKER)
        workers = sorted(self._client.nthreads())
        self._keys = {worker: key for worker, key in self._keys.items() if worker in workers}
        for survivor in self._keys:
            with suppress(Lost):
                work = partial(resident.use, self._keys[survivor], methodcaller("state"))
                self._saved = max(
                    self._saved, *self._results([self._task(survivor, work)]), key=itemgetter(0)
                )
                break
        self.close()
        self._keys = {worker: os.urandom(16).hex() for worker in workers[: len(self._shards)]}
        (self._rounds, state), self._changes = self._saved, []
        shares = _dealt(self._shards, len(self._keys))
        starts = [
            self._task(
                worker, partial(resident.start, key, self._make, self._rounds, number, shares[number], state)
            )
            for number, (worker, key) in enumerate(self._keys.items())
        ]
        self._results(starts)

    def _catch_up(self) -> list[list[Any]]:
        """Runs the rounds that are not done, and returns the reports of each."""
        return [self._run_round(work) for work in self._work[self._rounds :]]

    def _run_round(self, work: Any) -> list[Any]:
        proposals = [(worker, self._use(worker, methodcaller("propose", work))) for worker in self._keys]
        reports = [self._task(worker, _report, proposal) for worker, proposal in proposals]
        level = [(worker, self._task(worker, _changes, proposal)) for worker, proposal in proposals]
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            merged = [
                (worker, self._task(worker, self._merge, own, other)) for (worker, own), (_, other) in pairs
            ]
            level = merged + level[2 * len(merged) :]
        [(root, changes)] = level
        # Only what is still needed is kept, so that Dask can free the rest.
        del proposals
        self._futures = [changes, *reports]
        *found, _ = self._results([*reports, self._task(root, _nothing, changes)])
        self._rounds, self._changes = self._rounds + 1, [changes]
        return found

    def _use(self, worker: str, call: Callable[[Replica], Any]) -> Any:
        return self._task(
            worker, partial(resident.use, self._keys[worker], call, self._rounds), *self._changes
        )

    def _task(self, worker: str, work: Callable[..., Any], *futures: Any) -> Any:
        copies_on_host = Counter(urlsplit(address).hostname for address in self._keys)[
            urlsplit(worker).hostname
        ]
        future = submit(self._client, "train", Sealed(work), copies_on_host, *futures, worker=worker)
        self._futures.append(future)
        return future

    def _results(self, futures: list[Any]) -> list[Any]:
        """Dask's own gathering cannot be given up, so it runs as a coroutine while this thread watches the workers."""
        gathering = asyncio.run_coroutine_threadsafe(self._gather(futures), self._client.loop.asyncio_loop)
        try:
            while not wait([gathering], WATCH_SECONDS).done:
                # A task that is pinned to a worker which has gone never runs.
                if not self._keys.keys() <= self._client.nthreads().keys():
                    raise Lost
            return [outcome.value for outcome in gathering.result()]
        finally:
            gathering.cancel()

    async def _gather(self, futures: list[Any]) -> Any:
        return await self._client.gather(futures, asynchronous=True)


def _nothing(changes: Any) -> None:
    """Its end tells the client that the changes are merged, without sending them."""


def _report(proposal: tuple[int, tuple[Any, Any]]) -> Any:
    return proposal[1][0]


def _changes(proposal: tuple[int, tuple[Any, Any]]) -> Any:
    return proposal[1][1]


def _dealt(shards: list[Corpus], count: int) -> list[Corpus]:
    """Shares of about one size: the largest shard that is left goes to the smallest share."""
    sizes = [sum(split.size() or 1 for split in shard.splits) for shard in shards]
    shares: list[list[int]] = [[] for _ in range(count)]
    for shard in sorted(range(len(shards)), key=sizes.__getitem__, reverse=True):
        min(shares, key=lambda share: sum(sizes[each] for each in share)).append(shard)
    return [
        Corpus.from_splits([split for shard in share for split in shards[shard].splits]) for share in shares
    ]
