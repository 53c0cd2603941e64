"""Independent tasks, such as one for each file: on the cluster if there is one, and else on this machine."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import Any, TypeVar

from textmill import _core
from textmill._base import progress
from textmill.corpus.corpus import Corpus
from textmill.corpus.shards import current_cluster
from textmill.corpus.split import Split
from textmill.errors import InputError

T = TypeVar("T")

# A task of fewer bytes cannot keep many threads busy, and ends soon enough after Ctrl-C.
SMALL_TASK = 4 << 20
# Each of the tasks that run at once needs about this much.
BYTES_PER_TASK = 128 << 20


def run_each(
    stage: str,
    work: Callable[..., T],
    rows: Sequence[tuple[Any, ...]],
    sizes: Sequence[int],
    *,
    in_turn: bool = False,
) -> list[T]:
    """`work` for each row of arguments. `sizes` are about how many bytes each task reads.

    On this machine, small tasks run side by side on a thread each, unless they must be `in_turn`. A large one has
    all the threads.
    """
    if (cluster := current_cluster.get()) is not None:
        return cluster.map(work, rows, sizes)
    threads = 1 if in_turn else min(_core.threads(), max(_core.memory() // BYTES_PER_TASK, 1))
    results: list[T] = []

    def on_one_thread(row: tuple[Any, ...]) -> T:
        _core.set_threads_here(1)
        return work(*row)

    pool = ThreadPoolExecutor(threads)
    with closing(progress.Display()) as display:
        try:
            for is_small, some in groupby(zip(rows, sizes, strict=True), lambda task: task[1] < SMALL_TASK):
                own = [row for row, _ in some]
                are_side_by_side = is_small and threads > 1 and len(own) > 1
                for result in (
                    pool.map(on_one_thread, own) if are_side_by_side else (work(*row) for row in own)
                ):
                    results.append(result)
                    display.update(stage, len(results), len(rows))
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def rereadable_splits(texts: object, purpose: str) -> list[Split]:
    """For tasks that each open a file of their own."""
    if not isinstance(texts, Corpus):
        raise InputError(f"{purpose} needs a tm.Corpus of files, not {type(texts).__name__}")
    if any(split.is_piped for split in texts.splits):
        raise InputError(f"{purpose} cannot read standard input or a pipe; save it to a file")
    return texts.splits
