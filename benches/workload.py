"""What a workload is.

A side is a generator that runs in a fresh process. It prepares, yields, does the timed work, yields, and then
yields a small summary of its result, by which the sides are compared.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def all_equal(ours, theirs):
    return all(summary == ours[0] for summary in ours + theirs)


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    agrees: Callable = all_equal
    """Takes the summaries of our rounds and of a peer's."""


def digest(*parts):
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            part.astype(np.int64).tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        )
    return hasher.hexdigest()


def means(summaries):
    return {name: float(np.mean([summary[name] for summary in summaries])) for name in summaries[0]}
