"""Texts as the core takes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from textmill import _core

SafeBoundary = Callable[[str, str], bool]
"""Whether a text may be split between two characters without changing its tokens."""


@dataclass(frozen=True)
class File:
    path: str | None
    """None for standard input."""
    member: str | None
    options: "_core._FileOptions"


@dataclass(frozen=True)
class RowGroups:
    path: str
    batches: Iterator[object]
    """Any of the core's threads may advance it."""


Part = File | RowGroups | _core.ArrowColumn | _core.Selection | Iterator[object]


class Receiver(Protocol):
    def receive(self, records: _core.Records) -> None:
        """Gets the records of each batch that has any, in order."""

    def finish(self) -> None:
        """Called when all have been read."""


@dataclass(slots=True)
class Source:
    parts: Iterator[Part]
    size: int | None
    """What progress counts up to: bytes of files, or rows."""
    step: Callable[[Any, int], Any] | None = None
    """For one iterator: what to make of an item that is no str, given its row."""
    step_tokenizes: bool = False
    """Whether that step is the user's own way to tokenize a text."""
    receiver: Receiver | None = None
    on_integer_tokens: Callable[[], object] | None = None
    """Called if token lists turn out to hold whole numbers. Without it, those are refused."""

    def batches(self) -> Iterator[list[str]]:
        return iter(_core.Documents(self).next_batch, None)

    def __iter__(self) -> Iterator[str]:
        for texts in self.batches():
            yield from texts
