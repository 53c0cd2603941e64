"""Word vectors, beside gensim, faiss and NumPy."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
from workload import Workload, digest, figures, in_every_round, overlap

SKIP_GRAM = {
    "sg": 1,
    "vector_size": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-4,
    "min_count": 5,
    "epochs": 2,
    "alpha": 0.025,
}
# The check compares both models' settings, so it fails if textmill's defaults move away from these.
OUR_DEFAULTS = {"sg": 1, "alpha": 0.05, "epochs": 5}
COMPARED = ["sg", "hs", "vector_size", "window", "negative", "min_count", "epochs", "alpha", "min_alpha"]
QUERIES = 5000
NEAREST = 10


def train(module, settings, inputs):
    trainer, path = import_module(module).Word2Vec, inputs.tokenized_file()
    yield
    model = trainer(corpus_file=str(path), workers=inputs.threads, **settings)
    vectors = model.wv
    yield
    summary = {
        "words": len(vectors),
        "vocabulary": digest(sorted(vectors.index_to_key)),
        "settings": [getattr(model, name) for name in COMPARED],
    }
    # The evaluation sets say nothing about an unknown corpus.
    yield summary | ({} if inputs.corpus else quality(vectors, inputs))


def train_gensim_with_our_defaults(inputs):
    def automatic_sample():
        """The threshold that textmill's `sample="auto"` stands for."""
        with open(inputs.tokenized_file(), encoding="utf-8") as file:
            counts = Counter(word for line in file for word in line.split())
        total = sum(count for count in counts.values() if count >= 5)
        return str(max(1e-4, min(1e-3, 3000 / total), min(100 / total, 0.5)))

    sample = float(inputs.derived("sample.txt", automatic_sample).read_text())
    yield from train("gensim.models", OUR_DEFAULTS | {"sample": sample}, inputs)


def quality(vectors, inputs, name="en"):
    from textmill import KeyedVectors

    copy = KeyedVectors(vectors.vector_size)
    copy.add_vectors(vectors.index_to_key, vectors.vectors)
    if name == "pl":
        return {
            "analogies": 100
            * copy.evaluate_word_analogies(inputs.needs("eval/questions-words-pl.txt"), 30_000).accuracy
        }
    return {
        "analogies": 100
        * copy.evaluate_word_analogies(inputs.needs("eval/questions-words.txt"), 30_000).accuracy,
        "WordSim": copy.evaluate_word_pairs(inputs.needs("eval/wordsim353.tsv")).spearman.statistic,
    }


def as_good(ours, theirs):
    """Lock-free training varies, so quality is compared as the mean of the rounds."""
    if any(each[name] != ours[0][name] for each in ours + theirs for name in ("vocabulary", "settings")):
        return False
    slack = {"words": 0, "analogies": 1.5, "WordSim": 0.02}
    return all(score >= figures(theirs)[name] - slack[name] for name, score in figures(ours).items())


def train_subwords(name, settings, inputs):
    from textmill import FastText

    path = inputs.tokenized_file(name)
    yield
    vectors = FastText(corpus_file=path, workers=inputs.threads, **settings).wv
    yield
    yield {} if inputs.corpus else quality(vectors, inputs, name)


def train_fasttext(name, epochs, inputs):
    import fasttext

    path = inputs.tokenized_file(name)
    yield
    model = fasttext.train_unsupervised(str(path), epoch=epochs, thread=inputs.threads, verbose=0)
    yield
    words = model.words
    vectors = SimpleNamespace(
        vector_size=100, index_to_key=words, vectors=list(map(model.get_word_vector, words))
    )
    yield {} if inputs.corpus else quality(vectors, inputs, name)


def no_worse(ours, theirs):
    return all(score >= figures(theirs)[name] for name, score in figures(ours).items())


def vector_file(inputs):
    def write(path):
        from textmill import Word2Vec

        Word2Vec(corpus_file=inputs.tokenized_file(), sg=0, epochs=1).wv.save_word2vec_format(path)

    return str(inputs.made("vectors.txt", write))


def load(module, inputs):
    reader, path = import_module(module).KeyedVectors.load_word2vec_format, vector_file(inputs)
    yield
    vectors = reader(path)
    yield
    yield digest(vectors.index_to_key, vectors.vectors.view(np.int32))


def neighbours(module, find, inputs):
    """Every side goes from words and unnormalized vectors to a list of (word, cosine) for each word."""
    vectors = import_module(module).KeyedVectors.load_word2vec_format(vector_file(inputs))
    words = vectors.index_to_key[:QUERIES]
    yield
    found = find(vectors, words, inputs.threads)
    yield
    yield found


def in_a_batch(vectors, words, threads):
    return vectors.most_similar_batch(words, NEAREST)


def one_by_one(vectors, words, threads):
    return [vectors.most_similar(word, topn=NEAREST) for word in words]


def with_words(vectors, queries, rows, cosines):
    """The rows are one more than was asked for, because each query finds itself."""
    keys = vectors.index_to_key
    return [
        [(keys[row], cosine) for row, cosine in zip(*nearest, strict=True) if row != query][:NEAREST]
        for query, *nearest in zip(queries, rows.tolist(), cosines.tolist(), strict=True)
    ]


def with_faiss(vectors, words, threads):
    import faiss

    units, queries = vectors.get_normed_vectors(), [vectors.key_to_index[word] for word in words]
    index = faiss.IndexFlatIP(vectors.vector_size)
    index.add(units)
    cosines, rows = index.search(units[queries], NEAREST + 1)
    return with_words(vectors, queries, rows, cosines)


def neighbours_faiss(inputs):
    # Importing is not timed.
    import faiss  # noqa: F401

    yield from neighbours("gensim.models", with_faiss, inputs)


def with_numpy(vectors, words, threads):
    def nearest(queries):
        cosines = units[queries] @ units.T
        rows = np.argpartition(cosines, -NEAREST - 1)[:, -NEAREST - 1 :]
        best = np.take_along_axis(cosines, rows, 1)
        order = np.argsort(-best)
        return with_words(
            vectors, queries, np.take_along_axis(rows, order, 1), np.take_along_axis(best, order, 1)
        )

    units, queries = vectors.get_normed_vectors(), [vectors.key_to_index[word] for word in words]
    # One product for all queries would take gigabytes, and leave argpartition on one thread.
    blocks = [queries[start : start + 128] for start in range(0, len(queries), 128)]
    with ThreadPoolExecutor(threads) as pool:
        return [found for block in pool.map(nearest, blocks) for found in block]


def neighbours_numpy(inputs):
    from threadpoolctl import threadpool_limits

    # The pool has the threads, so BLAS must not add its own.
    with threadpool_limits(1):
        yield from neighbours("gensim.models", with_numpy, inputs)


@in_every_round
def same_neighbours(ours, theirs):
    """Rounding can decide which of two words comes last, so a few words may differ."""
    cosines = ([[cosine for _, cosine in nearest] for nearest in found] for found in (ours, theirs))
    shared = np.mean([overlap(dict(a), dict(b)) for a, b in zip(ours, theirs, strict=True)])
    return np.allclose(*cosines, atol=1e-5) and shared > 0.99


def training(name, settings, peers=None):
    peers = peers or {"gensim": partial(train, "gensim.models", settings)}
    return Workload(f"word2vec, {name}", partial(train, "textmill", settings), peers, as_good)


WORKLOADS = [
    training("skip-gram", SKIP_GRAM),
    training("CBOW", SKIP_GRAM | {"sg": 0, "alpha": 0.05}),
    training("300 dimensions", SKIP_GRAM | {"vector_size": 300}),
    training("our defaults", {}, {"gensim": train_gensim_with_our_defaults}),
    training(
        "deterministic",
        SKIP_GRAM | {"deterministic": True},
        {"lock-free": partial(train, "textmill", SKIP_GRAM)},
    ),
    # fastText's own defaults, but for the epochs.
    Workload(
        "subwords, two epochs",
        partial(train_subwords, "en", {"epochs": 2, "min_n": 3, "alpha": 0.05, "sample": 1e-4}),
        {"fastText": partial(train_fasttext, "en", 2)},
        no_worse,
    ),
    Workload(
        "subwords, each side's defaults",
        partial(train_subwords, "en", {}),
        {"gensim's Word2Vec": partial(train, "gensim.models", {})},
        no_worse,
    ),
    Workload(
        "subwords, each side's defaults, pl",
        partial(train_subwords, "pl", {}),
        {"fastText": partial(train_fasttext, "pl", 5)},
        no_worse,
    ),
    Workload("load text vectors", partial(load, "textmill"), {"gensim": partial(load, "gensim.models")}),
    Workload(
        f"neighbours of {QUERIES} words, a batch",
        partial(neighbours, "textmill", in_a_batch),
        {"faiss": neighbours_faiss, "NumPy": neighbours_numpy},
        same_neighbours,
    ),
    Workload(
        f"neighbours of {QUERIES} words, one a call",
        partial(neighbours, "textmill", one_by_one),
        {"gensim": partial(neighbours, "gensim.models", one_by_one)},
        same_neighbours,
    ),
]
