"""Training word vectors."""

import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _core, _cut, _texts
from textmill._model import Contents, Model
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus
from textmill.errors import InputError
from textmill.vectors import KeyedVectors

MAX_VECTOR_SIZE = 10_000
MAX_WINDOW = 10_000
MAX_NEGATIVE = 1_000
MAX_EPOCHS = 1_000_000


class Word2Vec(Model):
    """Trains word vectors by skip-gram with negative sampling. The parameters are gensim's.

    The texts are read once, so a generator is fine. Threads update the vectors without locks, so two runs
    differ slightly; one thread, which a corpus of under 200,000 words always gets, repeats exactly.

    Args:
        sentences: Strings, which the analyzer cuts, or token lists.
        corpus_file: Instead of `sentences`: a file with a sentence a line, by default cut at whitespace.
        vector_size: The length of each vector.
        window: How far to each side a word's neighbours reach.
        min_count: Rarer words are left out.
        sample: Words more frequent than this share of the corpus are skipped now and then; 0 skips none.
        negative: How many random words each word is told apart from.
        ns_exponent: They are drawn by their counts to this power.
        alpha: The first learning rate.
        min_alpha: What it falls to, linearly.
        epochs: Passes over the corpus.
        shrink_windows: Draw each window's reach from 1 to `window`, so that near words weigh more.
        sg: 1 for skip-gram.
        hs: 0 for negative sampling.
        seed: For all that is random.
        workers: Threads; None or -1 for `tm.get_threads()`.
        analyzer: By default `Analyzer()`.

    Attributes:
        wv: The words and their vectors.
        context_vectors: The output table (gensim's `syn1neg`), a read-only row for each word.
        parameters: The numbers that the model was trained with, by name.
    """

    _kind = "word2vec"

    def __init__(
        self,
        sentences: _texts.TextsOrTokens | None = None,
        corpus_file: str | os.PathLike[str] | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        sample: float = 1e-3,
        negative: int = 5,
        ns_exponent: float = 0.75,
        alpha: float = 0.025,
        min_alpha: float = 0.0001,
        epochs: int = 5,
        shrink_windows: bool = True,
        sg: int = 1,
        hs: int = 0,
        seed: int = 1,
        workers: int | None = None,
        analyzer: _cut.Cut | None = None,
    ) -> None:
        self.parameters: dict[str, Any] = {
            "vector_size": _check.whole("vector_size", vector_size, 1, MAX_VECTOR_SIZE),
            "window": _check.whole("window", window, 1, MAX_WINDOW),
            "min_count": _check.whole("min_count", min_count, 0),
            "sample": _check.number("sample", sample, 0),
            "negative": _check.whole("negative", negative, 1, MAX_NEGATIVE),
            "ns_exponent": _check.number("ns_exponent", ns_exponent, -10, 10),
            "alpha": _check.number("alpha", alpha, 1e-9),
            "min_alpha": _check.number("min_alpha", min_alpha, 0),
            "epochs": _check.whole("epochs", epochs, 1, MAX_EPOCHS),
            "shrink_windows": _check.flag("shrink_windows", shrink_windows),
            "sg": _check.choice("sg", sg, 1),
            "hs": _check.choice("hs", hs, 0),
            "seed": _check.whole("seed", seed, 0),
        }
        threads = None if workers in (None, -1) else _check.whole("workers", workers, 1, _core.MAX_THREADS)
        if sentences is None and corpus_file is not None:
            sentences, default = Corpus(corpus_file, format="text"), Analyzer.whitespace()
        elif sentences is not None and corpus_file is None:
            default = Analyzer()
        else:
            raise InputError("give either sentences or corpus_file")
        cut = _cut.unwrap(default if analyzer is None else analyzer)
        self._hold(
            *_core.train_skip_gram(_texts.source(sentences), cut, json.dumps(self.parameters), threads)
        )

    def __repr__(self) -> str:
        return f"Word2Vec(words={len(self.wv)}, vector_size={self.wv.vector_size})"

    def _hold(self, vectors: _core.KeyedVectors, context_vectors: NDArray[np.float32]) -> None:
        self.wv = KeyedVectors(vectors)
        if context_vectors.size != self.wv.vectors.size:
            raise InputError("the two tables of vectors differ in size")
        context_vectors.flags.writeable = False
        self.context_vectors = context_vectors.reshape(self.wv.vectors.shape)

    def _contents(self) -> Contents:
        return Contents([self.wv._core], self.parameters, {"context_vectors": self.context_vectors.ravel()})

    def _restore(self, container: _core.Container) -> None:
        self.parameters = dict(json.loads(container.parameters_json).items())
        self._hold(container.keyed_vectors(), container.f32("context_vectors"))
