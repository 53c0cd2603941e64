"""Word vectors, beside gensim."""

from functools import partial
from importlib import import_module

import numpy as np
from workload import Workload, digest, means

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
QUERIES = 5000


def train(module, settings, inputs):
    trainer, path = import_module(module).Word2Vec, inputs.tokenized_file()
    yield
    vectors = trainer(corpus_file=str(path), workers=inputs.threads, **settings).wv
    yield
    # The evaluation sets say nothing about an unknown corpus.
    yield {"words": len(vectors)} | ({} if inputs.corpus else quality(vectors, inputs))


def quality(vectors, inputs):
    from textmill import KeyedVectors

    copy = KeyedVectors(vectors.vector_size)
    copy.add_vectors(vectors.index_to_key, vectors.vectors)
    return {
        "analogies": 100
        * copy.evaluate_word_analogies(inputs.needs("eval/questions-words.txt"), 30_000).accuracy,
        "WordSim": copy.evaluate_word_pairs(inputs.needs("eval/wordsim353.tsv")).spearman.statistic,
    }


def as_good(ours, theirs):
    slack = {"words": 0, "analogies": 1.5, "WordSim": 0.02}
    return all(score >= means(theirs)[name] - slack[name] for name, score in means(ours).items())


def vector_file(inputs):
    path = inputs.scratch / "vectors.txt"
    if not path.exists():
        from textmill import Word2Vec

        Word2Vec(corpus_file=inputs.tokenized_file(), sg=0, epochs=1).wv.save_word2vec_format(path)
    return str(path)


def load(module, inputs):
    reader, path = import_module(module).KeyedVectors.load_word2vec_format, vector_file(inputs)
    yield
    vectors = reader(path)
    yield
    yield digest(vectors.index_to_key, vectors.vectors.view(np.int32))


def neighbours(module, inputs):
    vectors = import_module(module).KeyedVectors.load_word2vec_format(vector_file(inputs))
    words = vectors.index_to_key[:QUERIES]
    yield
    found = (
        vectors.most_similar_batch(words)
        if module == "textmill"
        else [vectors.most_similar(word) for word in words]
    )
    yield
    yield np.array([[cosine for _, cosine in nearest] for nearest in found])


def training(name, settings, peer_settings=None):
    peer = {"gensim": partial(train, "gensim.models", settings)}
    if peer_settings is not None:
        peer = {"lock-free": partial(train, "textmill", peer_settings)}
    return Workload(name, partial(train, "textmill", settings), peer, as_good)


WORKLOADS = [
    training("word2vec, skip-gram", SKIP_GRAM),
    training("word2vec, CBOW", SKIP_GRAM | {"sg": 0, "alpha": 0.05}),
    training("word2vec, 300 dimensions", SKIP_GRAM | {"vector_size": 300}),
    training("word2vec, defaults", {}),
    training("word2vec, deterministic", SKIP_GRAM | {"deterministic": True}, SKIP_GRAM),
    Workload("load text vectors", partial(load, "textmill"), {"gensim": partial(load, "gensim.models")}),
    Workload(
        f"neighbours of {QUERIES} words",
        partial(neighbours, "textmill"),
        {"gensim": partial(neighbours, "gensim.models")},
        lambda ours, theirs: np.allclose(ours[0], theirs[0], atol=1e-5),
    ),
]
