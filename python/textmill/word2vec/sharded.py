"""Training on a cluster. Each worker keeps its shards as ids, and trains a copy of the model a round at a time.

After a round the copies' changes are merged, as `rust/core/src/word2vec/changes.rs` describes, and each copy takes
the result.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from textmill import _core, segmenters
from textmill._base import progress
from textmill._base.tally import Counted
from textmill.corpus import Corpus, inputs
from textmill.corpus.shards import Replicas, Shards
from textmill.word2vec.state import State, network_for, taken_from
from textmill.word2vec.texts import Trainer, require_neighbours
from textmill.word2vec.vocabulary import Vocabulary

# The more copies there are, the less each may learn alone before their changes conflict.
ROUNDS_FOR_EACH_FURTHER_COPY = 2
# This bounds what a lost worker costs.
MOST_WORDS_IN_A_ROUND = 50_000_000

Loss = tuple[float, int]


class _Tally(NamedTuple):
    counted: Counted
    documents: int

    @classmethod
    def of(cls, segmenter: segmenters.Segmenter, shard: Corpus) -> "_Tally":
        ids = _core.IdCorpus(inputs.source(shard), segmenter.core, False, None)
        return cls(Counted(ids.words(), (ids.counts(),)), ids.documents)

    def merged(self, other: "_Tally") -> "_Tally":
        return _Tally(self.counted.merged(other.counted), self.documents + other.documents)


class ShardedTexts:
    """`texts.Texts`, of which only the counts come to this process."""

    is_tokenized = has_integers = False

    def __init__(self, shards: Shards, segmenter: segmenters.CoreSegmenter) -> None:
        self._shards, self._segmenter = shards, segmenters.wrap(segmenter)
        counted, self.documents = shards.reduce(partial(_Tally.of, self._segmenter), _Tally.merged)
        self.seen = Vocabulary(counted.words, counted.columns[0])

    def adopt(self, vocabulary: Vocabulary, parameters: dict[str, Any]) -> None:
        """Each copy does so as it reads its shards."""

    def digest(self) -> int:
        described = repr((self.documents, self.seen.words.to_list())).encode() + self.seen.counts.tobytes()
        return int.from_bytes(hashlib.blake2b(described, digest_size=8).digest())

    @contextmanager
    def trainer(self, state: State, vocabulary: Vocabulary, parameters: dict[str, Any]) -> Iterator[Trainer]:
        make = partial(_Copy, self._segmenter, vocabulary, parameters)
        with self._shards.replicas(make, state, partial(_merged, parameters["vector_size"])) as replicas:
            yield _ClusterTrainer(replicas, int(self.seen.counts.sum()), parameters)


@dataclass(frozen=True)
class _ClusterTrainer:
    replicas: Replicas
    words: int
    parameters: dict[str, Any]

    def train(self, epoch: "_core._Epoch") -> Loss:
        copies, display = len(self.replicas), progress.display()
        rounds = max(
            ROUNDS_FOR_EACH_FURTHER_COPY * (copies - 1),
            math.ceil(self.words / copies / MOST_WORDS_IN_A_ROUND),
        )
        reports: list[_Report] = []
        for number in range(rounds):
            reports += self.replicas.run(epoch | {"part": (number, rounds)})
            require_neighbours(max(report.longest_document for report in reports), self.parameters)
            display.update("training", number + 1, rounds)
        return sum(report.loss for report in reports), sum(report.predictions for report in reports)

    def learned(self, state: State, last: bool = False) -> State:
        tables: State = self.replicas.state()
        return replace(state, wv=tables.wv, outputs=tables.outputs, nodes=tables.nodes)


class _Report(NamedTuple):
    loss: float
    predictions: int
    longest_document: int


class _Copy:
    """A `shards.Replica` of the model."""

    def __init__(
        self,
        segmenter: segmenters.Segmenter,
        vocabulary: Vocabulary,
        parameters: dict[str, Any],
        number: int,
        share: Corpus,
        state: State,
    ) -> None:
        self._number, self._state, self._threads = number, state, parameters["workers"]
        self._ids = _core.IdCorpus(inputs.source(share), segmenter.core, True, self._threads)
        self._ids.adopt(vocabulary.words, self._threads)
        self._longest_document = self._ids.longest_document
        self._network = network_for(state, vocabulary, parameters)

    def propose(self, epoch: "_core._Epoch") -> tuple[_Report, "_core._Changes"]:
        loss, changes = self._network.propose(self._ids, epoch | {"replica": self._number}, self._threads)
        return _Report(*loss, self._longest_document), changes

    def apply(self, changes: "_core._Changes") -> None:
        self._network.apply(_aligned(changes))

    def state(self) -> State:
        return taken_from(self._network, self._state)


def _merged(size: int, first: "_core._Changes", second: "_core._Changes") -> "_core._Changes":
    return _core.merged_changes(size, _aligned(first), _aligned(second))


def _aligned(arrays: Any) -> Any:
    """An array that has crossed the network may start at any byte of a message."""
    return tuple(np.require(array, requirements="A") for array in arrays)
