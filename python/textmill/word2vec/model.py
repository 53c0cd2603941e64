"""Training word vectors."""

import json
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from textmill import _core, segmenters
from textmill._base import check, progress
from textmill._base.model import Contents, Model, container_path
from textmill._base.turns import turn_of
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus, Path, inputs
from textmill.corpus.shards import shards_of
from textmill.errors import InputError
from textmill.vectors import KeyedVectors
from textmill.vectors.snapshot import Neighbours, Word
from textmill.word2vec import parameters as _parameters
from textmill.word2vec.callbacks import Listeners
from textmill.word2vec.edits import Edits
from textmill.word2vec.sharded import ShardedTexts
from textmill.word2vec.state import (
    FACTS,
    NO_TABLE,
    State,
    Table,
    epoch_options,
    grown,
    network_for,
    resumed,
    state_in,
    taken_from,
)
from textmill.word2vec.texts import LocalTexts, Texts, Trainer
from textmill.word2vec.vocabulary import TrimRule, Vocabulary

DEFAULT_MIN_ALPHA = 0.0001


class Word2Vec(Model):
    """Trains word vectors. The parameters are gensim's, and are attributes too.

    The texts are read once, so a generator is fine. Threads update the vectors without locks, so two runs
    differ slightly, unless `deterministic`, `workers=1`, or the corpus has under 200,000 words.

    Args:
        sentences: Strings, which the analyzer splits, or lists of strings or of whole numbers. With neither these
            nor `corpus_file`, call `build_vocab` and `train`.
        corpus_file: A file with a sentence a line, by default split at whitespace.
        vector_size: The length of each vector.
        window: How far to each side a word's neighbours reach.
        min_count: Rarer words are left out.
        max_final_vocab: Raises `min_count` until at most this many words are left.
        trim_rule: As in gensim. It is used once, and not kept.
        sample: Words more frequent than this share of the corpus are skipped now and then; 0 skips none.
            "auto" goes from 0.0001 for a large corpus to 0.001 for a small one, and spares a tiny one.
        sg: 1 for skip-gram, 0 for CBOW.
        cbow_mean: CBOW takes the neighbours' mean, or with 0 their sum.
        negative: How many random words each word is told apart from; 0 for no negative sampling.
        ns_exponent: They are drawn by their counts to this power.
        hs: 1 for hierarchical softmax. Unless `negative=0`, both objectives are trained, as in gensim.
        softmax: Train the full softmax in place of negative sampling, for up to 20,000 words.
        alpha: The first learning rate.
        min_alpha: What it falls to, linearly.
        epochs: Passes over the corpus.
        shrink_windows: Draw each window's reach from 1 to `window`, so that near words weigh more.
        seed: For all that is random.
        workers: Threads; None or -1 for `tm.get_threads()`.
        deterministic: Give the same bytes on any number of threads.
        analyzer: By default `Analyzer()`.
        callbacks: Functions that get the model after each epoch, or objects with gensim's `on_epoch_end`,
            `on_epoch_begin`, `on_train_begin` or `on_train_end`.
        checkpoint: A file to save to after each epoch. If it exists, the same call goes on from it.
        **others: gensim's other parameters. One that would change the result is refused by name.
    """

    _kind = "word2vec"
    _takes_integers = True

    def __init__(
        self,
        sentences: inputs.TextsOrTokens | None = None,
        corpus_file: Path | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        max_final_vocab: int | None = None,
        trim_rule: TrimRule | None = None,
        sample: float | Literal["auto"] = "auto",
        sg: int = 1,
        cbow_mean: int = 1,
        negative: int = 5,
        ns_exponent: float = 0.75,
        hs: int = 0,
        softmax: bool = False,
        alpha: float = 0.05,
        min_alpha: float = DEFAULT_MIN_ALPHA,
        epochs: int = 5,
        shrink_windows: bool = True,
        seed: int = 1,
        workers: int | None = None,
        deterministic: bool = False,
        analyzer: segmenters.Segmenter | None = None,
        callbacks: Iterable[object] = (),
        checkpoint: Path | None = None,
        **others: object,
    ) -> None:
        _parameters.refuse(others)
        self.vector_size, self.window, self.shrink_windows = vector_size, window, shrink_windows
        self.min_count, self.max_final_vocab, self.sample = min_count, max_final_vocab, sample
        self.sg, self.cbow_mean, self.hs, self.softmax = sg, cbow_mean, hs, softmax
        self.negative, self.ns_exponent = negative, ns_exponent
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.seed, self.workers, self.deterministic = seed, workers, deterministic
        empty = KeyedVectors(
            self.parameters["vector_size"], analyzer=Analyzer() if analyzer is None else analyzer
        )
        if self.softmax:
            check.unused(
                "softmax=True draws no negatives",
                negative=negative not in (0, 5),
                ns_exponent=ns_exponent != 0.75,
            )
        self._state = State(empty, NO_TABLE, NO_TABLE, analyzer is not None)
        if sentences is not None or corpus_file is not None:
            self._learn(sentences, corpus_file, trim_rule, self._with_schedule(), callbacks, checkpoint)
        elif trim_rule is not None or callbacks or checkpoint is not None:
            raise InputError(
                "without texts, give trim_rule to build_vocab, and callbacks and checkpoint to train"
            )

    def build_vocab(
        self,
        corpus_iterable: inputs.TextsOrTokens | None = None,
        corpus_file: Path | None = None,
        update: bool = False,
        *,
        trim_rule: TrimRule | None = None,
        **others: object,
    ) -> None:
        """Count the words and give each a first vector. With `update`, add to the words that the model has."""
        _parameters.refuse(others)
        with self._changing() as state:
            if len(state.wv) and not update:
                raise InputError(
                    "the model has a vocabulary; pass update=True to add to it, or make a new model"
                )
            parameters = self.parameters
            corpus, state = self._read(corpus_iterable, corpus_file, state, keep_ids=False)
            vocabulary, state = grown(state, corpus.seen, parameters, trim_rule)
            self._publish(taken_from(network_for(state, vocabulary, parameters), state, last=True))

    def train(
        self,
        corpus_iterable: inputs.TextsOrTokens | None = None,
        corpus_file: Path | None = None,
        *,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        callbacks: Iterable[object] = (),
        checkpoint: Path | None = None,
        **others: object,
    ) -> tuple[int, int]:
        """Train the words that the model has. `total_examples` and `total_words` are taken, and not needed.

        Returns the number of known words and of all words, over all epochs.
        """
        _parameters.refuse(others)
        parameters = self._with_schedule(epochs, start_alpha, end_alpha)
        with self._changing() as state:
            if not len(state.wv):
                raise InputError("the model has no vocabulary; call build_vocab first, or update")
            corpus, _ = self._read(corpus_iterable, corpus_file, state)
            (words, counts), vocabulary = corpus.seen, state.vocabulary()
            if not len(counts):
                raise InputError(
                    "the corpus is empty; if build_vocab used a generator up, call update, which reads once"
                )
            is_known = vocabulary.words.ids_of(words) != _core.Words.NO_ID
            missed = counts[~is_known] >= parameters["min_count"]
            if missed.any() and parameters["max_final_vocab"] is None:
                warnings.warn(
                    f"{missed.sum()} words reach min_count but are unknown, and are not trained; update adds them",
                    stacklevel=2,
                )
            self._run(corpus, state, vocabulary, parameters, callbacks, checkpoint)
        return int(counts[is_known].sum()) * parameters["epochs"], int(counts.sum()) * parameters["epochs"]

    def update(
        self,
        corpus_iterable: inputs.TextsOrTokens | None = None,
        corpus_file: Path | None = None,
        *,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        callbacks: Iterable[object] = (),
        checkpoint: Path | None = None,
    ) -> None:
        """Learn from more text, and add its new words: `build_vocab(update=True)` and `train` in one reading."""
        parameters = self._with_schedule(epochs, start_alpha, end_alpha)
        self._learn(corpus_iterable, corpus_file, None, parameters, callbacks, checkpoint)

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters that are numbers, by name."""
        return _parameters.checked(vars(self))

    @property
    def wv(self) -> KeyedVectors:
        """The words and their centre vectors. Training makes new ones, and leaves these as they are."""
        return self._state.wv

    @property
    def centre_vectors(self) -> Table:
        """The input table, `wv.vectors`."""
        return self.wv.vectors

    @property
    def context_vectors(self) -> Table:
        """The output table, a read-only row for each word."""
        if len(self.wv) and not self._state.outputs.size:
            raise InputError("hierarchical softmax has no context vectors; train with negative sampling too")
        return self._as_rows(self._state.outputs)

    syn1neg = context_vectors

    @property
    def syn1(self) -> Table:
        """For hierarchical softmax, a read-only row for each inner node of the tree."""
        return self._as_rows(self._state.nodes)

    def keyed_vectors(self, table: Literal["centre", "context", "average"] = "centre") -> KeyedVectors:
        """The words with the vectors of either table, or with the average of the two."""
        if check.choice("table", table, "centre", "context", "average") == "centre":
            return self.wv
        vectors = (
            self.context_vectors if table == "context" else (self.centre_vectors + self.context_vectors) / 2
        )
        core = self.wv.snapshot.core
        table_parts = *self._state.vocabulary(), vectors.ravel(), core.size
        return KeyedVectors.from_core(
            _core.KeyedVectors(core.segmenter, *table_parts, None, core.has_integer_keys)
        )

    @property
    def losses(self) -> list[float]:
        """For each epoch so far, the mean negative log-likelihood of a prediction just before it was learned."""
        return [loss / predictions if predictions else math.nan for loss, predictions in self._state.epochs]

    def get_latest_training_loss(self) -> float:
        """gensim's measure: the loss summed since the latest call that trained began."""
        return sum(loss for loss, _ in self._state.epochs[self._state.first_epoch :])

    @property
    def corpus_count(self) -> int:
        """The number of documents that the vocabulary was last built from."""
        return self._state.corpus_count

    @property
    def corpus_total_words(self) -> int:
        """The number of words in them."""
        return self._state.corpus_total_words

    def predict_output_word(self, context_words_list: Iterable[Word], topn: int = 10) -> Neighbours:
        """The likeliest words amid these, by a softmax over the output table. Unknown words are left out."""
        wv = self.wv
        known = [word for word in wv.listed("context_words_list", context_words_list) if word in wv]
        if not known:
            raise InputError("none of the context words is in the vocabulary")
        hidden = wv[known].sum(axis=0)
        if self.cbow_mean:
            hidden /= len(known)
        # Each step works in place, since a new array costs as much as the step.
        probabilities = self.context_vectors @ hidden
        probabilities -= probabilities.max()
        np.exp(probabilities, out=probabilities)
        probabilities /= probabilities.sum()
        return wv.snapshot.highest(probabilities, (), topn)

    @classmethod
    def load(cls, path: Path, mmap: str | None = None) -> Self:
        """Open what `save` wrote. A large file is always mapped, so gensim's `mmap` is not needed."""
        return cls._open(path)

    def __repr__(self) -> str:
        sizes = f"words={len(self.wv)}, vector_size={self.wv.vector_size}, epochs={len(self.losses)}"
        return f"{type(self).__name__}({sizes})"

    def _as_rows(self, table: Table) -> Table:
        # The user may have added words to `wv`.
        missing = self.wv.vectors.size - table.size if table.size else 0
        rows = (np.pad(table, (0, missing)) if missing else table).reshape(-1, self.wv.vector_size)
        rows.flags.writeable = False
        return rows

    def _with_schedule(
        self, epochs: int | None = None, alpha: float | None = None, min_alpha: float | None = None
    ) -> dict[str, Any]:
        given = {"epochs": epochs, "alpha": alpha, "min_alpha": min_alpha}
        parameters = _parameters.checked(
            vars(self) | {name: value for name, value in given.items() if value is not None}
        )
        first, last = parameters["alpha"], parameters["min_alpha"]
        # The default gives way to a first rate that is lower still.
        if last > max(first, DEFAULT_MIN_ALPHA):
            raise InputError(
                f"the learning rate only falls, so min_alpha or end_alpha ({last}) cannot be above {first}"
            )
        return parameters

    def _read(
        self, texts: inputs.TextsOrTokens | None, file: Path | None, state: State, keep_ids: bool = True
    ) -> tuple[Texts, State]:
        """Also returns the state of a model that has counted the corpus."""
        wv = holder = state.wv
        inputs.refuse_file_names(texts)
        if file is not None and texts is None:
            texts = Corpus(file, format="text")
            holder = wv if state.has_segmenter else KeyedVectors(wv.vector_size)
        elif texts is None or file is not None:
            raise InputError("give either sentences or corpus_file")
        corpus = self._counted(texts, holder.snapshot.core.segmenter, keep_ids)
        if not len(wv):
            if not state.has_segmenter:
                if corpus.is_tokenized and any(word != word.lower() for word in corpus.seen.words.to_list()):
                    # The analyzer must keep case, or no text could ever give these words.
                    holder = KeyedVectors(wv.vector_size, analyzer=Analyzer(lowercase=False))
                state = replace(state, has_segmenter=not corpus.is_tokenized)
            core = holder.snapshot.core
            nothing = core.words(), core.counts(), core.vectors(), core.size
            empty = _core.KeyedVectors(core.segmenter, *nothing, None, corpus.has_integers)
            state = replace(state, wv=KeyedVectors.from_core(empty))
        elif corpus.has_integers and not wv.snapshot.core.has_integer_keys:
            raise InputError("the tokens are whole numbers, but the model's words are strings; pass strings")
        total = int(corpus.seen.counts.sum())
        return corpus, replace(state, corpus_count=corpus.documents, corpus_total_words=total)

    def _counted(
        self, texts: inputs.TextsOrTokens, segmenter: segmenters.CoreSegmenter, keep_ids: bool
    ) -> Texts:
        parameters = self.parameters
        if shards := shards_of(texts):
            if not (parameters["deterministic"] and keep_ids):
                return ShardedTexts(shards, segmenter)
            warnings.warn("deterministic=True trains on this machine, and not on the cluster", stacklevel=5)
        workers = parameters["workers"]
        return LocalTexts(texts, segmenter, workers, keep_ids=keep_ids, takes_integers=self._takes_integers)

    @contextmanager
    def _changing(self) -> Iterator[State]:
        """Waits for this model's turn, and gives the state to go on from."""
        with turn_of(self):
            self._edits = Edits(self.wv)
            try:
                yield replace(self._state, wv=self._edits.unedited)
            finally:
                del self._edits

    def _publish(self, state: State) -> None:
        with turn_of(self.wv):
            self._edits.carry_over(self.wv, state.wv)
            self._state = state

    def _learn(
        self,
        texts: inputs.TextsOrTokens | None,
        file: Path | None,
        trim_rule: TrimRule | None,
        parameters: dict[str, Any],
        callbacks: Iterable[object],
        checkpoint: Path | None,
    ) -> None:
        with self._changing() as state:
            corpus, state = self._read(texts, file, state)
            vocabulary, state = grown(state, corpus.seen, parameters, trim_rule)
            self._run(corpus, state, vocabulary, parameters, callbacks, checkpoint)

    def _run(
        self,
        corpus: Texts,
        state: State,
        vocabulary: Vocabulary,
        parameters: dict[str, Any],
        callbacks: Iterable[object],
        checkpoint: Path | None,
    ) -> None:
        listeners, before = Listeners(callbacks), self._state
        corpus.adopt(vocabulary, parameters)
        state = replace(state, first_epoch=len(state.epochs))
        run = None
        if checkpoint is not None:
            run = parameters | {"corpus": corpus.digest(), "workers": None}
            state = resumed(state, check.path(checkpoint), run, self._state_saved_in)
            # A checkpoint has counted the corpus already.
            vocabulary = state.vocabulary() if len(state.epochs) > state.first_epoch else vocabulary

        def show(trainer: Trainer, state: State, event: str) -> None:
            if listeners.calls or checkpoint is not None:
                self._publish(trainer.learned(state))
            if checkpoint is not None:
                contents = self._contents()
                with_run = replace(contents, parameters=contents.parameters | {"run": run})
                _core.save(self._kind, with_run, container_path(checkpoint))
            listeners.tell(self, event)

        try:
            with corpus.trainer(state, vocabulary, parameters) as trainer:
                # The first checkpoint shows at once whether it can be written.
                show(trainer, state, "on_train_begin")
                for state in self._epochs(trainer, state, parameters, listeners):  # noqa: B020
                    show(trainer, state, "on_epoch_end")
                self._publish(trainer.learned(state, last=True))
        except BaseException as error:
            # A callback that stops training early means to keep what was learned.
            if error is not listeners.raised:
                self._state = before
            raise
        listeners.tell(self, "on_train_end")

    def _epochs(
        self, trainer: Trainer, state: State, parameters: dict[str, Any], listeners: Listeners
    ) -> Iterator[State]:
        """Trains the epochs that are left, and yields the state after each."""
        attributes, bar = self.parameters, progress.Epochs(parameters["epochs"])
        try:
            for epoch in range(len(state.epochs) - state.first_epoch, parameters["epochs"]):
                listeners.tell(self, "on_epoch_begin")
                if listeners.calls and self.parameters != attributes:
                    raise InputError(
                        "a callback has changed a parameter, which a run that has begun cannot follow"
                    )
                with bar.during(epoch):
                    loss = trainer.train(epoch_options(parameters, state.first_epoch, epoch))
                if listeners.calls:
                    # A callback may print.
                    bar.display.close()
                state = replace(state, epochs=(*state.epochs, loss))
                yield state
        finally:
            bar.display.close()
        if not any(predictions for _, predictions in state.epochs[state.first_epoch :]):
            raise InputError(
                f"sample={parameters['sample']} skipped every word, so nothing was learned; pass sample=0"
            )

    @classmethod
    def _state_saved_in(cls, path: str) -> State:
        saved: Word2Vec = cls.load(path)
        return saved._state

    def _contents(self) -> Contents:
        state = self._state
        facts = {name: getattr(state, name) for name in FACTS} | {"has_cut": state.has_segmenter}
        tables = {"context_vectors": state.outputs, "nodes": state.nodes}
        return Contents([state.wv.snapshot.core], {"given": self.parameters, "facts": facts}, tables)

    def _restore(self, container: _core.Container) -> None:
        saved = json.loads(container.parameters_json)
        vars(self).update(_parameters.checked(saved["given"]))
        self._state = state_in(container)
