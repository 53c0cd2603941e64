"""Vectorizers and the classifier, beside scikit-learn."""

from functools import partial
from importlib import import_module

import numpy as np
from workload import Workload, digest

PEER = "sklearn.feature_extraction.text"
PATTERN = {"token_pattern": r"(?u)\b\w\w+\b"}
CALLS = 5000


def summary(matrix):
    matrix = matrix.sorted_indices()
    return digest(matrix.indptr, matrix.indices, f"{matrix.data @ np.cos(np.arange(matrix.nnz)):.5f}")


def fit_transform(name, parameters, corpus, megabytes, module, inputs):
    vectorizer, lines = getattr(import_module(module), name)(**parameters), inputs.lines(corpus, megabytes)
    yield
    matrix = vectorizer.fit_transform(lines)
    yield
    if not parameters:
        # Outside ASCII, scikit-learn breaks words at combining marks and our default does not.
        matrix = vectorizer.fit_transform(
            [line for line in lines[:30_000] if line.isascii()] + ["some ascii"]
        )
    yield summary(matrix)


def transform_one(name, module, inputs):
    from scipy.sparse import vstack

    lines = [line for line in inputs.lines(megabytes=12) if line.isascii()] + ["some ascii"]
    vectorizer = getattr(import_module(module), name)().fit(lines[CALLS:] or lines)
    texts = [line[:100] for line in lines[:CALLS]]
    yield
    rows = [vectorizer.transform([text]) for text in texts]
    yield
    yield summary(vstack(rows))


def classify(module, inputs):
    from sklearn.naive_bayes import ComplementNB
    from sklearn.pipeline import make_pipeline
    from textmill import Corpus, TextClassifier

    path = inputs.needs("classify/20newsgroups.jsonl.xz")
    records = list(Corpus(path, "text", label_field="label", id_field="split").records())
    (texts, labels), (unseen, expected) = (
        zip(*((record.text, record.label) for record in records if record.id == split), strict=True)
        for split in ("train", "test")
    )
    model = TextClassifier()
    if module == PEER:
        model = make_pipeline(import_module(PEER).TfidfVectorizer(sublinear_tf=True), ComplementNB(alpha=0.3))
    yield
    predicted = model.fit(texts, labels).predict(unseen)
    yield
    yield {"accuracy": 100 * np.mean(predicted == np.array(expected))}


def beside_scikit_learn(name, side, *arguments, **options):
    ours, theirs = (partial(side, *arguments, module) for module in ("textmill", PEER))
    return Workload(name, ours, {"scikit-learn": theirs}, **options)


def tfidf(name, parameters, corpus="en", megabytes=None):
    return beside_scikit_learn(
        f"TF-IDF, {name}", fit_transform, "TfidfVectorizer", parameters, corpus, megabytes
    )


WORKLOADS = [
    tfidf("words", {}),
    tfidf("words, pl", {}, "pl"),
    tfidf("1-2-grams, 50 MB", PATTERN | {"ngram_range": (1, 2)}, megabytes=50),
    tfidf("1-2-grams, pl", PATTERN | {"ngram_range": (1, 2)}, "pl"),
    tfidf("char_wb 3-5, 10 MB", {"analyzer": "char_wb", "ngram_range": (3, 5)}, megabytes=10),
    tfidf("char_wb 3-5, 10 MB of pl", {"analyzer": "char_wb", "ngram_range": (3, 5)}, "pl", 10),
    beside_scikit_learn("hashing, 50 MB", fit_transform, "HashingVectorizer", PATTERN, "en", 50),
    beside_scikit_learn(f"TF-IDF, {CALLS} calls on 100 characters", transform_one, "TfidfVectorizer"),
    beside_scikit_learn(f"counts, {CALLS} calls on 100 characters", transform_one, "CountVectorizer"),
    beside_scikit_learn(
        "classify 20 Newsgroups",
        classify,
        agrees=lambda ours, theirs: ours[0]["accuracy"] > theirs[0]["accuracy"] - 0.5,
    ),
]
