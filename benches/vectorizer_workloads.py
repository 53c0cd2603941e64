"""Vectorizers, beside scikit-learn."""

from functools import partial
from importlib import import_module

import numpy as np
from inputs import Unavailable
from workload import Workload, digest, in_every_round

PEER = "sklearn.feature_extraction.text"
# Outside ASCII our default words are not scikit-learn's, so both sides get its pattern.
PATTERN = {"token_pattern": r"(?u)\b\w\w+\b"}
OWN_TOKENS = {
    "a pattern for all words": {"token_pattern": r"(?u)\b\w+\b"},
    "a pattern for ASCII letters": {"token_pattern": r"[a-zA-Z]{3,}"},
    "a pattern with alternatives": {"token_pattern": r"\w+(?:'\w+)?|[^\w\s]"},
    "str.split": {"tokenizer": str.split, "token_pattern": None},
}
CALLS = 5000


def summary(matrix, vectorizer):
    """The terms and the places of the entries; and for each row, a sum that changes with any of its values."""
    matrix = matrix.sorted_indices()
    terms = list(map(str, vectorizer.get_feature_names_out())) if hasattr(vectorizer, "vocabulary_") else None
    sums = matrix @ np.cos(np.arange(matrix.shape[1]))
    return digest(matrix.shape, terms, matrix.indptr, matrix.indices), sums


@in_every_round
def same_matrix(ours, theirs):
    (our_digest, our_sums), (their_digest, their_sums) = ours, theirs
    return our_digest == their_digest and np.allclose(our_sums, their_sums, rtol=0, atol=1e-9)


def fit_transform(name, parameters, read, module, inputs):
    vectorizer, lines = getattr(import_module(module), name)(**parameters), read(inputs)
    yield
    matrix = vectorizer.fit_transform(lines)
    yield
    yield summary(matrix, vectorizer)


def lines_of(corpus, megabytes, inputs):
    return inputs.lines(corpus, megabytes)


def ascii_lines(inputs):
    if lines := [line for line in inputs.lines() if line.isascii()]:
        return lines
    raise Unavailable("needs lines of ASCII")


def transform_one(name, module, inputs):
    from scipy.sparse import vstack

    lines = inputs.lines(megabytes=12)
    vectorizer = getattr(import_module(module), name)(**PATTERN).fit(lines[CALLS:] or lines)
    texts = [line[:100] for line in lines[:CALLS]]
    yield
    rows = [vectorizer.transform([text]) for text in texts]
    yield
    yield summary(vstack(rows), vectorizer)


def beside_scikit_learn(name, side, *arguments, agrees=same_matrix):
    ours, theirs = (partial(side, *arguments, module) for module in ("textmill", PEER))
    return Workload(name, ours, {"scikit-learn": theirs}, agrees)


def tfidf(name, parameters, corpus="en", megabytes=None):
    read = partial(lines_of, corpus, megabytes)
    return beside_scikit_learn(f"TF-IDF, {name}", fit_transform, "TfidfVectorizer", parameters, read)


WORKLOADS = [
    tfidf("words", PATTERN),
    tfidf("words, pl", PATTERN, "pl"),
    beside_scikit_learn(
        "TF-IDF, defaults, the ASCII lines", fit_transform, "TfidfVectorizer", {}, ascii_lines
    ),
    tfidf("1-2-grams, 50 MB", PATTERN | {"ngram_range": (1, 2)}, megabytes=50),
    tfidf("1-2-grams, pl", PATTERN | {"ngram_range": (1, 2)}, "pl"),
    *(
        tfidf(f"{name}, 30 MB of {corpus}", parameters, corpus, 30)
        for name, parameters in OWN_TOKENS.items()
        for corpus in ("en", "pl")
    ),
    tfidf("char_wb 3-5, 10 MB", {"analyzer": "char_wb", "ngram_range": (3, 5)}, megabytes=10),
    tfidf("char_wb 3-5, 10 MB of pl", {"analyzer": "char_wb", "ngram_range": (3, 5)}, "pl", 10),
    beside_scikit_learn(
        "hashing, 50 MB", fit_transform, "HashingVectorizer", PATTERN, partial(lines_of, "en", 50)
    ),
    beside_scikit_learn(f"TF-IDF, {CALLS} calls on 100 characters", transform_one, "TfidfVectorizer"),
    beside_scikit_learn(f"counts, {CALLS} calls on 100 characters", transform_one, "CountVectorizer"),
]
