"""What a Word2Vec has learned, and its way into and out of the core and a checkpoint."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import check
from textmill.errors import InputError
from textmill.vectors import KeyedVectors
from textmill.word2vec.vocabulary import TrimRule, Vocabulary, extended

Table = NDArray[np.float32]
NO_TABLE: Table = np.empty(0, np.float32)


@dataclass(frozen=True)
class State:
    """All that training changes. It is swapped whole."""

    wv: KeyedVectors
    outputs: Table
    nodes: Table
    has_segmenter: bool
    """Whether the analyzer was given, or made the vocabulary. If not, `corpus_file` is split at whitespace."""
    corpus_count: int = 0
    corpus_total_words: int = 0
    epochs: tuple[tuple[float, int], ...] = ()
    """Each one's summed loss and number of predictions."""
    first_epoch: int = 0
    """Of the latest run."""

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.wv.snapshot.core.words(), self.wv.counts)


FACTS = ("corpus_count", "corpus_total_words", "epochs", "first_epoch")


def grown(
    state: State, seen: Vocabulary, parameters: dict[str, Any], trim_rule: TrimRule | None
) -> tuple[Vocabulary, State]:
    # New counts make a new tree, in which the old nodes would mean nothing.
    return extended(state.vocabulary(), seen, parameters, trim_rule), replace(state, nodes=NO_TABLE)


def sample_of(parameters: dict[str, Any], vocabulary: Vocabulary) -> float:
    if parameters["sample"] != "auto":
        return float(parameters["sample"])
    # A small corpus cannot spare as many of its words, and a tiny one none.
    total = int(vocabulary.counts.sum()) or 1
    # With n-grams, rare words learn more from each other, so the frequent ones are skipped sooner.
    least, words = (3e-5, 700) if parameters.get("max_n") else (1e-4, 3000)
    return max(least, min(1e-3, words / total), min(100 / total, 0.5))


def network_for(state: State, vocabulary: Vocabulary, parameters: dict[str, Any]) -> _core.Network:
    earlier = state.wv.snapshot.core
    if parameters["vector_size"] != earlier.size:
        raise InputError("vector_size cannot change once the model is made")
    options = parameters | {"sample": sample_of(parameters, vocabulary), "subwords": None}
    if parameters["softmax"]:
        options["negative"] = 0
    if "max_n" in parameters:
        ngrams = parameters["min_n"], parameters["max_n"], parameters["bucket"]
        if earlier.subwords and earlier.subwords.ngrams != ngrams:
            raise InputError("min_n, max_n and bucket cannot change once the model has a vocabulary")
        options["subwords"] = dict(zip(("min_n", "max_n", "buckets"), ngrams, strict=True), word_ngrams=1)
    nodes = state.nodes if state.nodes.size == state.wv.vectors.size else NO_TABLE
    return _core.Network(*vocabulary, options, earlier, (state.outputs, nodes))


def taken_from(network: _core.Network, state: State, last: bool = False) -> State:
    vectors, outputs, nodes = network.tables(state.wv.snapshot.core, last)
    return replace(state, wv=KeyedVectors.from_core(vectors), outputs=outputs, nodes=nodes)


def epoch_options(parameters: dict[str, Any], first_epoch: int, epoch: int) -> "_core._Epoch":
    alpha = parameters["alpha"]
    fall = (alpha - min(parameters["min_alpha"], alpha)) / parameters["epochs"]
    return {
        "number": first_epoch + epoch,
        "first_rate": alpha - fall * epoch,
        "last_rate": alpha - fall * (epoch + 1),
        "replica": 0,
        "part": (0, 1),
    }


def state_in(container: _core.Container) -> State:
    facts = json.loads(container.parameters_json)["facts"]
    counts: dict[str, Any] = {name: check.whole(name, facts[name], 0) for name in FACTS if name != "epochs"}
    epochs = tuple(
        (check.number("a loss", epoch[0], -1e300), check.whole("a count", epoch[1], 0))
        for epoch in facts["epochs"]
    )
    wv, outputs, nodes = (
        KeyedVectors.from_core(container.keyed_vectors()),
        container.f32("context_vectors"),
        container.f32("nodes"),
    )
    if any(table.size > wv.vectors.size or table.size % wv.vector_size for table in (outputs, nodes)):
        raise InputError("the tables of vectors differ in size")
    return State(wv, outputs, nodes, bool(facts["has_cut"]), epochs=epochs, **counts)


def resumed(state: State, path: str, run: dict[str, Any], open_model: Callable[[str], State]) -> State:
    """Where this run had got to, if the file is its checkpoint."""
    if not os.path.exists(path):
        return state
    saved = open_model(path)
    saved_run = json.loads(_core.Container.open(path).parameters_json).get("run")
    is_finished = not saved_run or len(saved.epochs) - saved.first_epoch == saved_run["epochs"]
    if is_finished and state.epochs and saved.epochs == state.epochs:
        # The checkpoint holds this very model, which is now trained further.
        return state
    if (
        saved_run != run
        or saved.epochs[: len(state.epochs)] != state.epochs
        or saved.first_epoch > len(state.epochs)
    ):
        raise InputError(
            f"{path} is not the checkpoint of this corpus, model and parameters; delete it, or name another file"
        )
    return saved
