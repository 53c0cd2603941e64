"""Subword tokenizers."""

import operator
import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _core, _texts
from textmill.errors import InputError

AllowedSpecial = Collection[str] | Literal["all"]


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """The ids of many texts in one flat array. `batch[i]` is a view of text `i`'s."""

    ids: NDArray[np.uint32]
    offsets: NDArray[np.int64]
    """Where each text's ids start, and then their total."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[np.uint32]:
        index = range(len(self))[operator.index(index)]
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return map(self.__getitem__, range(len(self)))

    def tolist(self) -> list[list[int]]:
        """A list of ids for each text."""
        return [ids.tolist() for ids in self]


class Tokenizer:
    """A byte-level BPE tokenizer. Get one from `Tokenizer.train` or `Tokenizer.load`.

    Text never turns into a special token's id, unless `allowed_special` names the token or is "all".
    """

    def __init__(self, core: _core.Tokenizer) -> None:
        if not isinstance(core, _core.Tokenizer):
            raise InputError("make a Tokenizer with Tokenizer.train(texts) or Tokenizer.load(path)")
        self._core = core

    @classmethod
    def train(
        cls,
        texts: _texts.Texts,
        vocab_size: int = 32_000,
        *,
        model: Literal["bpe"] = "bpe",
        split: Literal["o200k", "gpt2"] = "o200k",
        special_tokens: Iterable[str] = (),
    ) -> Self:
        """Learn a vocabulary. Plain files are read whole, line ends and all.

        Args:
            texts: What to learn from.
            vocab_size: Counts the special tokens and the 256 bytes. If the texts cannot fill it, the
                vocabulary is smaller and a warning says so.
            model: The algorithm.
            split: The pattern that cuts text into pieces, which no token crosses.
            special_tokens: They get the first ids.
        """
        _check.choice("model", model, "bpe")
        core = _core.Tokenizer.train(
            _texts.source(texts, for_tokenizer=True),
            _check.whole("vocab_size", vocab_size, 1),
            _check.choice("split", split, "o200k", "gpt2"),
            _check.strings("special_tokens", special_tokens),
        )
        if core.vocab_size < vocab_size:
            message = f"the texts fill a vocabulary of only {core.vocab_size} tokens, not the {vocab_size} asked for"
            warnings.warn(message, stacklevel=2)
        return cls(core)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a Hugging Face tokenizer.json."""
        return cls(_core.Tokenizer.load(_check.path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Hugging Face tokenizer.json. If that fails, an earlier file stays as it was."""
        self._core.save(_check.path(path))

    def encode(
        self, text: str, *, add_special_tokens: bool = True, allowed_special: AllowedSpecial = ()
    ) -> list[int]:
        """The ids of `text`.

        Args:
            text: Any string.
            add_special_tokens: Apply the tokenizer's template. GPT-2 and trained tokenizers have none.
            allowed_special: The special tokens that are recognised in the text.
        """
        return self._core.encode(text, _allowed(allowed_special))

    def encode_batch(
        self, texts: _texts.Texts, *, add_special_tokens: bool = True, allowed_special: AllowedSpecial = ()
    ) -> EncodedBatch:
        """`encode` for many texts, on all threads. A plain file is one text, line ends and all."""
        source = _texts.source(texts, for_tokenizer=True)
        return EncodedBatch(*self._core.encode_batch(source, _allowed(allowed_special)))

    def tokenize(self, text: str, *, allowed_special: AllowedSpecial = ()) -> list[str]:
        """The tokens of `text` as the vocabulary spells them, with `Ġ` for a space."""
        ids = self._core.encode(text, _allowed(allowed_special))
        return list(filter(None, map(self._core.token, ids)))

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        """The text that `ids` spell. Bytes that form no character become U+FFFD."""
        return self.decode_bytes(ids, skip_special_tokens=skip_special_tokens).decode(errors="replace")

    def decode_bytes(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> bytes:
        """The bytes that `ids` spell."""
        return self._core.decode(_id_array(ids), _check.flag("skip_special_tokens", skip_special_tokens))

    @property
    def vocab_size(self) -> int:
        """One more than the highest id, special tokens included."""
        return self._core.vocab_size

    @property
    def merges(self) -> list[tuple[str, str]]:
        """The pairs of tokens that merge, the first learned first."""
        return self._core.merges()

    @property
    def special_tokens(self) -> dict[str, int]:
        """Each special token's id."""
        return dict(self._core.special_tokens())

    def get_vocab(self) -> dict[str, int]:
        """Each token's id."""
        return {token: id for id, token in enumerate(self._core.tokens()) if token is not None}

    def token_to_id(self, token: str) -> int | None:
        """The id of `token`, or None."""
        return self._core.id(token)

    def id_to_token(self, id: int) -> str | None:
        """The token with this id, or None."""
        return self._core.token(id) if 0 <= id < self.vocab_size else None

    def __repr__(self) -> str:
        return f"Tokenizer(model='bpe', split={self._core.split!r}, vocab_size={self.vocab_size})"

    def __getstate__(self) -> str:
        return self._core.json

    def __setstate__(self, json: str) -> None:
        self._core = _core.Tokenizer.from_json(json)


def _allowed(allowed_special: AllowedSpecial) -> list[str] | None:
    if not allowed_special:
        return []
    return None if allowed_special == "all" else _check.strings("allowed_special", allowed_special)


def _id_array(ids: Iterable[int]) -> NDArray[np.int64]:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and np.can_cast(ids.dtype, np.int64):
        return np.require(ids, np.int64, ["C", "A"])
    try:
        return np.fromiter(map(operator.index, ids), np.int64)
    except (TypeError, OverflowError) as error:
        raise InputError(f"ids must be one flat sequence of token ids ({error})") from None
