"""Texts as the core takes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from textmill import _core


@dataclass(frozen=True)
class File:
    path: str | None
    """None for standard input."""
    options: str
    """The core's `FileOptions`, as JSON."""


Part = File | _core.ArrowColumn | Iterator[object]


@dataclass(slots=True)
class Source:
    parts: Iterator[Part]
    size: int | None
    """What progress counts up to: bytes of files, or rows."""
    step: Callable[[Any, int], Any] | None = None
    """For one iterator: what to make of an item that is no str, given its row."""
    step_cuts: bool = False
    """Whether that step is the user's way to cut a text."""

    def texts(self) -> Iterator[str]:
        for some, _ in iter(_core.Documents(self).next_batch, None):
            yield from some
