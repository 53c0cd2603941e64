"""Documents in files."""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from textmill import _check, _core
from textmill.errors import InputError

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class File:
    path: str
    options: str


@dataclass(frozen=True)
class Source:
    """Texts as the core takes them: files and iterators, and the total that progress counts up to."""

    parts: Iterator[File | Iterator[object]]
    size: int | None


class Corpus:
    """Text files, plain or compressed (gz, zst, xz, bz2), which are streamed each time that they are used.

    Args:
        source: A path, or a list of paths.
        unit: What makes a document. By default a line does, except that a Tokenizer takes files whole.
    """

    def __init__(self, source: Path | Iterable[Path], *, unit: Literal["line", "file"] | None = None) -> None:
        paths = source if isinstance(source, Iterable) and not isinstance(source, str) else [source]
        self._paths = [os.path.abspath(_check.path(path)) for path in paths]
        self._unit = _check.choice("unit", unit, None, "line", "file")
        if not self._paths:
            raise InputError("the corpus has no files")
        for path in self._paths:
            os.stat(path)

    def __iter__(self) -> Iterator[str]:
        """The documents, in order."""
        documents = _core.Documents(self._source("line"))
        while (batch := documents.next_batch()) is not None:
            yield from batch

    def __repr__(self) -> str:
        return f"Corpus({self._paths!r})"

    def _source(self, default_unit: str) -> Source:
        stats = [os.stat(path) for path in self._paths]
        size = (
            sum(info.st_size for info in stats) if all(stat.S_ISREG(info.st_mode) for info in stats) else None
        )
        return Source((File(path, json.dumps(self._unit or default_unit)) for path in self._paths), size)
