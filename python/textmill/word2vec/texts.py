"""The corpus that a model trains on, as ids in this process. `sharded` has the same for a cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from textmill import _core, segmenters
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.word2vec.state import State, network_for, taken_from
from textmill.word2vec.vocabulary import Vocabulary


class Trainer(Protocol):
    def train(self, epoch: "_core._Epoch") -> tuple[float, int]:
        """Returns the summed loss and the number of predictions."""

    def learned(self, state: State, last: bool = False) -> State:
        """`state` with the tables as they are now. After the `last` call, there is no more training."""


class Texts(Protocol):
    seen: Vocabulary
    documents: int
    is_tokenized: bool
    has_integers: bool

    def adopt(self, vocabulary: Vocabulary, parameters: dict[str, Any]) -> None:
        """Leaves out all other words."""

    def digest(self) -> int:
        """What tells a checkpoint of these texts from one of others."""

    def trainer(
        self, state: State, vocabulary: Vocabulary, parameters: dict[str, Any]
    ) -> AbstractContextManager[Trainer]: ...


def require_neighbours(longest_document: int, parameters: dict[str, Any]) -> None:
    if longest_document < 2:
        raise InputError(
            f"no document has two words of the vocabulary (min_count={parameters['min_count']}), "
            "so there is nothing to learn from"
        )


class LocalTexts:
    def __init__(
        self,
        texts: inputs.TextsOrTokens,
        segmenter: segmenters.CoreSegmenter,
        workers: int | None,
        *,
        keep_ids: bool,
        takes_integers: bool,
    ) -> None:
        self.has_integers = False
        source = inputs.source(texts)
        if takes_integers:
            source = replace(source, on_integer_tokens=lambda: setattr(self, "has_integers", True))
        self._ids = _core.IdCorpus(source, segmenter, keep_ids, workers)
        self.seen = Vocabulary(self._ids.words(), self._ids.counts())
        self.documents, self.is_tokenized = self._ids.documents, self._ids.is_tokenized

    def adopt(self, vocabulary: Vocabulary, parameters: dict[str, Any]) -> None:
        self._ids.adopt(vocabulary.words, parameters["workers"])
        require_neighbours(self._ids.longest_document, parameters)

    def digest(self) -> int:
        return self._ids.digest()

    @contextmanager
    def trainer(self, state: State, vocabulary: Vocabulary, parameters: dict[str, Any]) -> Iterator[Trainer]:
        yield _LocalTrainer(network_for(state, vocabulary, parameters), self._ids, parameters["workers"])


@dataclass(frozen=True)
class _LocalTrainer:
    network: _core.Network
    ids: _core.IdCorpus
    workers: int | None

    def train(self, epoch: "_core._Epoch") -> tuple[float, int]:
        return self.network.train(self.ids, epoch, self.workers)

    def learned(self, state: State, last: bool = False) -> State:
        return taken_from(self.network, state, last)
