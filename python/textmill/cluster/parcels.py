"""Models that may be larger than a worker's memory, in a form that can leave it."""

from dataclasses import dataclass
from typing import Any

from textmill import _core
from textmill._base.model import Model, dumped
from textmill.language_model import LanguageModel
from textmill.ngram import NgramCounts

LARGE_MODELS = (NgramCounts, LanguageModel)
PIECE_BYTES = 16 << 20


@dataclass(frozen=True)
class Parcel:
    """A model's file. Past the memory budget it is a temporary file."""

    kind: type[Model]
    file: Any
    """A NumPy array of bytes."""

    @classmethod
    def of(cls, model: Model) -> "Parcel":
        return cls(type(model), dumped(model))

    def opened(self) -> Model:
        return self.kind.from_container(_core.Container.from_bytes(self.file))


@dataclass(frozen=True)
class Notice:
    """What the client is told in place of a Parcel, which it then fetches a piece at a time."""

    kind: type[Model]
    size: int


def packed(value: Any) -> Any:
    return Parcel.of(value) if isinstance(value, LARGE_MODELS) else value


def announced(value: Any) -> Any:
    return Notice(value.kind, len(value.file)) if isinstance(value, Parcel) else value


def piece(span: slice, parcel: Parcel) -> Any:
    return parcel.file[span].copy()
