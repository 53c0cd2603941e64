"""Changes to one object take turns. Readers take none: they use the snapshot that they find."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from textmill.errors import InputError

Method = TypeVar("Method", bound=Callable[..., Any])


class _Turn:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_taken = False


class _Turns:
    """The locks are kept apart from their objects, which can thus be pickled and cloned."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._guard = threading.Lock()
        self._by_id: WeakValueDictionary[int, _Turn] = WeakValueDictionary()

    def of(self, owner: object) -> _Turn:
        with self._guard:
            return self._by_id.setdefault(id(owner), _Turn())


_turns = _Turns()
if hasattr(os, "register_at_fork"):
    # The threads that held turns do not exist in a forked child.
    os.register_at_fork(after_in_child=_turns.forget)


@contextmanager
def turn_of(owner: object) -> Iterator[None]:
    turn = _turns.of(owner)
    with turn.lock:
        if turn.is_taken:
            raise InputError(
                f"a {type(owner).__name__} cannot be changed by its own callbacks or texts while it learns: "
                "that change would be lost"
            )
        try:
            turn.is_taken = True
            yield
        finally:
            turn.is_taken = False


def takes_turns(method: Method) -> Method:
    @wraps(method)
    def in_turn(self: object, *arguments: Any, **options: Any) -> Any:
        with turn_of(self):
            return method(self, *arguments, **options)

    return cast(Method, in_turn)
