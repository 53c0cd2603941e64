"""What a workload is.

A side is a generator that runs in a fresh process. It prepares, yields, does the timed work, yields, and then
yields a small summary of the timed result, by which the sides are compared. Where no other library does the same
work, the side ends by asserting that its result is right.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np


def all_equal(ours, theirs):
    return all(summary == ours[0] for summary in ours + theirs)


def in_every_round(check):
    """Applies a check of two summaries to each of our rounds and each of the peer's."""
    return lambda ours, theirs: all(check(our, their) for our in ours for their in theirs)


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


def figures(summaries):
    """The mean of each number in the rounds' summaries, if they are dicts."""
    if not isinstance(summaries[0], dict):
        return {}
    names = [name for name, value in summaries[0].items() if isinstance(value, Real)]
    return {name: float(np.mean([summary[name] for summary in summaries])) for name in names}


def overlap(ours, theirs):
    """The share of the larger collection that is also in the other."""
    if not len(ours) and not len(theirs):
        return 1.0
    return len(set(ours) & set(theirs)) / max(len(ours), len(theirs))
