"""What cutting and encoding give, and decoding a token at a time."""

import operator
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _notebook
from textmill.errors import FormatError


def pieces(tokenizer: Any, text: str, **options: Any) -> list[tuple[str, list[int]]]:
    """The whole text in consecutive stretches, each with its ids. Tokens that share a character share a stretch."""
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
    return found + [(text[done:], [])] * (done < len(text))


class Tokens(list[str]):
    """A list of tokens, which a notebook shows as coloured text."""

    _pieces: Callable[[], list[tuple[str, list[int]]]]

    def _repr_html_(self) -> str:
        return _notebook.coloured(self._pieces())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


@dataclass(frozen=True, eq=False, repr=False)
class EncodedBatch:
    """The ids of many documents in one flat array. `batch[i]` is a view of document `i`'s."""

    ids: NDArray[np.uint32] | NDArray[np.uint16]
    offsets: NDArray[np.int64]
    """Where each document's ids start, and then their total."""
    type_ids: NDArray[np.uint32] | None = None
    """For pairs: the template's type id for each id."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what `Tokenizer.encode_to_file` wrote, by memory map."""
        path = _check.path(path)
        size, offsets_size = os.path.getsize(path), os.path.getsize(f"{path}.offsets")
        if offsets_size and offsets_size % 8 == 0:
            offsets = np.memmap(f"{path}.offsets", np.int64, "r")
            for dtype in (np.uint16, np.uint32):
                if int(offsets[-1]) * np.dtype(dtype).itemsize == size:
                    # An empty file cannot be mapped.
                    ids: Any = np.memmap(path, dtype, "r") if size else np.empty(0, dtype)
                    return cls(ids, offsets)
        raise FormatError(f"{path} and {path}.offsets do not belong together; encode the corpus again")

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


class StreamDecoder:
    """Decodes ids as they are generated. What `step` and `finish` return joins to what `decode` gives."""

    def __init__(
        self,
        decode: Callable[[list[int]], str],
        is_fallback_byte: Callable[[int], bool],
        special_ids: set[int],
    ) -> None:
        self._decode = decode
        self._is_fallback_byte = is_fallback_byte
        self._special_ids = special_ids
        self._after_silence = False
        # A token reads differently at the start of a text, so some that are already out stay in front.
        self._context: list[int] = []
        self._context_text = ""
        self._waiting: list[int] = []
        self._in_byte_run = False

    def step(self, id: int) -> str:
        """The text that this id completes. It is empty while a character is still incomplete."""
        alone = self._decode([id])
        # Of a run of special tokens that decode to nothing, such as padding, only the first can matter.
        was_silent, self._after_silence = self._after_silence, not alone and id in self._special_ids
        if was_silent and self._after_silence:
            return ""
        self._waiting.append(id)
        # A byte that comes later can still spoil the whole run that it is in; a skipped token does not end it.
        self._in_byte_run = self._is_fallback_byte(id) or (self._in_byte_run and not alone)
        if self._in_byte_run:
            return ""
        text = self._decode(self._context + self._waiting)
        return "" if text.endswith("\ufffd") else self._release(text)

    def finish(self) -> str:
        """Whatever is still held back. Call it after the last id."""
        return self._release(self._decode(self._context + self._waiting))

    def _release(self, text: str) -> str:
        new = text[len(self._context_text) :]
        if alone := self._decode(self._waiting):
            self._context, self._context_text = self._waiting, alone
        else:
            self._context, self._context_text = self._context + self._waiting, text
        self._waiting = []
        return new
