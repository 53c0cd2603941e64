"""The copies of models that live in this worker process from one task to the next.

They change, so they cannot be results of tasks: Dask would move those, spill them, or compute them again.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from textmill.corpus.shards import Replica


class Lost(Exception):
    """A worker has gone, and its copy with it."""


@dataclass
class _Resident:
    replica: Replica | None = None
    rounds: int = 0
    """How many rounds' changes it has taken."""
    # A task that the client has given up on may still be running.
    lock: threading.Lock = field(default_factory=threading.Lock)


_residents: dict[str, _Resident] = {}


def start(key: str, make: Callable[..., Replica], rounds: int, *arguments: Any) -> None:
    # It is listed first, so that a `stop` that comes while it is being made is not missed.
    resident = _residents[key] = _Resident(rounds=rounds)
    resident.replica = make(*arguments)


def stop(keys: list[str]) -> None:
    for key in keys:
        _residents.pop(key, None)


def use(
    key: str, call: Callable[[Replica], Any], rounds: int | None = None, changes: Any = None
) -> tuple[int, Any]:
    """Brings a copy up to `rounds` with the last round's changes. Returns its rounds, and what `call` makes of it."""
    resident = _residents.get(key)
    if resident is None or resident.replica is None:
        raise Lost
    with resident.lock:
        if rounds == resident.rounds + 1:
            resident.replica.apply(changes)
            resident.rounds = rounds
        return resident.rounds, call(resident.replica)
