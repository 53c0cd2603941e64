"""Texts as the core takes them."""

from collections.abc import Iterator
from dataclasses import dataclass

from textmill import _core


@dataclass(frozen=True)
class File:
    path: str | None
    """None for standard input."""
    options: str
    """The core's `FileOptions`, as JSON."""


Part = File | _core.ArrowColumn | Iterator[object]


@dataclass(frozen=True)
class Source:
    parts: Iterator[Part]
    size: int | None
    """What progress counts up to: bytes of files, or rows."""
