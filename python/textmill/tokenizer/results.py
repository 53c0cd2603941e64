"""The results of tokenizing and encoding."""

import operator
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textmill import _core
from textmill._base import check, notebook
from textmill.errors import FormatError


def pieces(tokenizer: Any, text: str, **options: Any) -> list[tuple[str, list[int]]]:
    """The whole text in consecutive spans, each with its ids. Tokens that share a character share a span."""
    options["add_special_tokens"] = False
    found: list[tuple[str, list[int]]] = []
    done = 0
    for id, (start, end) in zip(
        tokenizer.encode(text, **options), tokenizer.offsets(text, **options), strict=True
    ):
        if found and (start < done or end <= done):
            found[-1][1].append(id)
            found[-1] = (found[-1][0] + text[done:end], found[-1][1])
        else:
            found.append((text[done:end], [id]))
        done = max(done, end)
    if done < len(text):
        found.append((text[done:], []))
    return found


class Tokens(list[str]):
    """A list of tokens, which a notebook shows as coloured text."""

    def __init__(self, tokens: list[str], pieces: Callable[[], list[tuple[str, list[int]]]]) -> None:
        super().__init__(tokens)
        self._pieces = pieces

    def _repr_html_(self) -> str:
        return notebook.coloured(self._pieces())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def offsets_path(path: str) -> str:
    """Of the file that goes with a flat file of ids."""
    return f"{path}.offsets"


def _array_in(file: BinaryIO, size: int, dtype: DTypeLike) -> NDArray[Any]:
    if size >= _core.SMALLEST_MAPPED:
        mapped = _core.FileBytes.open(file.name).array()
        if not os.path.samestat(os.fstat(file.fileno()), os.stat(file.name)):
            raise FormatError(f"{file.name} was replaced as it was opened; open it again")
        return mapped.view(dtype)
    return np.frombuffer(file.read(), dtype)


@dataclass(frozen=True, eq=False, repr=False)
class EncodedBatch:
    """The ids of many documents in one flat array. `batch[i]` is a view of document `i`'s."""

    ids: NDArray[np.uint32] | NDArray[np.uint16]
    offsets: NDArray[np.int64]
    """Where each document's ids start, and then their total."""
    type_ids: NDArray[np.uint32] | None = None
    """For pairs: the template's type id for each id."""
    spans: NDArray[np.int32] | None = None
    """With `alignment`, a row for each id: its start and end in its text's characters; (0, 0) for the template's."""
    word_ids: NDArray[np.int32] | None = None
    """With `alignment`, for each id: the number of its word in its text; -1 for the template's."""
    sequence_ids: NDArray[np.int8] | None = None
    """With `alignment`, for each id: 0 for a pair's first text and 1 for its second; -1 for the template's."""
    sources: NDArray[np.int64] | None = None
    """With `alignment` or `stride`, for each document of the batch: the number of the text that it came from."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what `Tokenizer.encode_to_file` wrote. Large files are mapped."""
        path = check.path(path)
        with open(path, "rb") as ids_file, open(offsets_path(path), "rb") as offsets_file:
            size, offsets_size = (os.fstat(file.fileno()).st_size for file in (ids_file, offsets_file))
            # A writer removes the ids file first, so if that is still there, the offsets belong to it.
            is_current = os.path.samestat(os.fstat(ids_file.fileno()), os.stat(path))
            if is_current and offsets_size and offsets_size % 8 == 0:
                offsets = _array_in(offsets_file, offsets_size, np.int64)
                is_ascending = offsets[0] == 0 and not (offsets[1:] < offsets[:-1]).any()
                for dtype in (np.uint16, np.uint32):
                    if is_ascending and int(offsets[-1]) * np.dtype(dtype).itemsize == size:
                        return cls(_array_in(ids_file, size, dtype), offsets)
        raise FormatError(f"{path} and {offsets_path(path)} do not belong together; encode the corpus again")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[np.uint32] | NDArray[np.uint16]:
        index = range(len(self))[operator.index(index)]
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32] | NDArray[np.uint16]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"EncodedBatch(documents={len(self)}, tokens={len(self.ids)}, dtype={self.ids.dtype})"

    def tolist(self) -> list[list[int]]:
        """A list of ids for each document."""
        return [ids.tolist() for ids in self]


def load_as(path: str, dtype: str) -> EncodedBatch:
    batch = EncodedBatch.load(path)
    # An empty file does not tell its type.
    return batch if len(batch.ids) else EncodedBatch(np.empty(0, dtype), batch.offsets)


@dataclass(frozen=True)
class EncodedShards:
    """The files of ids in a folder. `shards[i]` opens one, as an EncodedBatch."""

    paths: list[str]
    dtype: str

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> EncodedBatch:
        return load_as(self.paths[operator.index(index)], self.dtype)

    def __iter__(self) -> Iterator[EncodedBatch]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"EncodedShards(shards={len(self)}, dtype={self.dtype})"
