"""Finds the duplicates among surveyed shards, from their files of hashes alone.

1. The keys are divided into ranges. A task for each reads its range of every shard, and links the documents that
   share a key. Most documents have no link, and stay.
2. The links make groups. No document's fate depends on another group's.
3. Tasks take some groups each, and compare their documents in order, just as one pass over the corpus would.

Each step leaves a file, and is skipped if that is there. A document is known here by its shard's number in the high
half of 64 bits, and its row in the survey in the low half.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill.corpus.tasks import run_each

Numbers = NDArray[np.uint64]

KEY_BYTES_PER_TASK = 16 << 20
WORD_BYTES_PER_TASK = 8 << 20
# A `Row` of the survey and a `Duplicate` have this many numbers.
ROW_WIDTH, DUPLICATE_WIDTH = 7, 6
DUPLICATES_AT_A_TIME = 1 << 14


def find(folder: str, stems: list[str], likeness: Callable[[], Any]) -> None:
    """`stems` are those of the shards' surveys."""
    if os.path.exists(_path(folder, "duplicates")):
        return
    ranges = sum(os.path.getsize(f"{stem}.keys") for stem in stems) // KEY_BYTES_PER_TASK + 1
    _run(folder, "links", partial(_links, stems, ranges), ranges)
    _run(folder, "groups", partial(_groups, folder, stems, ranges), 1)
    groups = _read(_path(folder, "groups"), 2)
    tasks = int(groups[-1, 0]) + 1 if len(groups) else 0
    _run(folder, "settled", partial(_settled, folder, stems, likeness), tasks)
    _run(folder, "duplicates", partial(_sorted, folder, tasks), 1)


def duplicates_in(folder: str, shard: int) -> Iterator[list[list[Any]]]:
    """In lists, in order: each one's number in the shard; its original's shard, file and line; their similarity."""
    found = _with_first(_read(_path(folder, "duplicates"), DUPLICATE_WIDTH), shard, shard + 1)
    for start in range(0, len(found), DUPLICATES_AT_A_TIME):
        some = np.array(found[start : start + DUPLICATES_AT_A_TIME])
        similarities = some[:, -1].view(np.float64).tolist()
        yield [
            [*row, similarity] for row, similarity in zip(some[:, 1:-1].tolist(), similarities, strict=True)
        ]


def _path(folder: str, step: str, task: int = 0) -> str:
    return os.path.join(folder, f"{step}-{task}")


def _run(folder: str, step: str, work: Callable[[int], Numbers], count: int) -> None:
    rows = [(task, _path(folder, step, task)) for task in range(count)]
    rows = [(task, path) for task, path in rows if not os.path.exists(path)]
    run_each("finding duplicates", partial(_save, work), rows, [1] * len(rows))


def _save(work: Callable[[int], Numbers], task: int, path: str) -> None:
    _core.write_file(path, iter([work(task).astype(np.uint64).tobytes()]), False)


def _read(path: str, width: int) -> Numbers:
    # An empty file cannot be mapped.
    flat = np.asarray(np.memmap(path, np.uint64, "r")) if os.path.getsize(path) else np.empty(0, np.uint64)
    return flat.reshape(-1, width)


def _with_first(table: Numbers, low: int, high: int) -> Numbers:
    """Of a sorted table, the rows whose first number is from `low` up to, but without, `high`."""
    # NumPy's own search would copy the column, and so read the whole file.
    start, end = (bisect_left(table, bound, key=lambda row: int(row[0])) for bound in (low, high))
    return table[start:end]


def _links(stems: list[str], ranges: int, task: int) -> Numbers:
    """Pairs of documents that share a key in one range."""
    low, high = ((2**64 * each) // ranges for each in (task, task + 1))
    parts = (_with_first(_read(f"{stem}.keys", 2), low, high) for stem in stems)
    pairs = np.concatenate([part + np.array([0, shard << 32], np.uint64) for shard, part in enumerate(parts)])
    order = np.argsort(pairs[:, 0])
    keys, documents = pairs[order, 0], pairs[order, 1]
    is_shared = keys[1:] == keys[:-1]
    return _to_leaders(np.column_stack([documents[:-1][is_shared], documents[1:][is_shared]]))


def _to_leaders(links: Numbers) -> Numbers:
    """The same groups with the fewest links: each document, in order, with the first of its group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(links):
        return links
    documents, ends = np.unique(links.ravel(), return_inverse=True)
    graph = coo_array((np.ones(len(links), bool), (ends[::2], ends[1::2])), shape=(len(documents),) * 2)
    _, groups = connected_components(graph, directed=False)
    _, firsts = np.unique(groups, return_index=True)
    return np.column_stack([documents, documents[firsts[groups]]])


def _groups(folder: str, stems: list[str], ranges: int, _only_task: int) -> Numbers:
    """Each linked document after the number of the task that is to settle it, in order."""
    links: Numbers = np.empty((0, 2), np.uint64)
    for each in range(ranges):
        links = _to_leaders(np.concatenate([links, _read(_path(folder, "links", each), 2)]))
    word_bytes, row_bytes = (
        sum(os.path.getsize(f"{stem}.{end}") for stem in stems) for end in ("words", "documents")
    )
    bytes_each = (word_bytes + row_bytes) * 8 * ROW_WIDTH // max(row_bytes, 1)
    _, groups, sizes = np.unique(links[:, 1], return_inverse=True, return_counts=True)
    tasks = ((np.cumsum(sizes) - sizes) * bytes_each // WORD_BYTES_PER_TASK)[groups].astype(np.uint64)
    return np.column_stack([tasks, links[:, 0]])[np.argsort(tasks, kind="stable")]


def _settled(folder: str, stems: list[str], likeness: Callable[[], Any], task: int) -> Numbers:
    documents = _with_first(_read(_path(folder, "groups"), 2), task, task + 1)[:, 1]
    return _core.settle(stems, np.ascontiguousarray(documents), likeness())


def _sorted(folder: str, tasks: int, _only_task: int) -> Numbers:
    parts = (np.array(_read(_path(folder, "settled", task), DUPLICATE_WIDTH)) for task in range(tasks))
    found = np.concatenate([np.empty((0, DUPLICATE_WIDTH), np.uint64), *parts])
    return found[np.lexsort((found[:, 1], found[:, 0]))]
