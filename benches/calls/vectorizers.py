"""Vectorizers, beside scikit-learn. The same code runs on both sides."""

import pickle
from functools import cache, partial

import numpy as np
import textmill as tm
from scipy.sparse import vstack
from sklearn.feature_extraction import text as scikit_learn
from vectorizer_workloads import PATTERN

from calls import texts
from calls.row import Work, alike, batches, each


def same_matrices(ours, theirs):
    ours, theirs = (vstack(side) if isinstance(side, list) else side for side in (ours, theirs))
    return ours.shape == theirs.shape and abs(ours - theirs).max() < 1e-9


def row(name, work, agree=same_matrices):
    """`work` takes the module that has the classes."""
    return alike(name, work, lambda: tm, {"scikit-learn": lambda: scikit_learn}, agree)


def rows(inputs):
    corpus, sentences = partial(texts.lines, inputs, 2), partial(texts.sentences, inputs)

    @cache
    def fitted(module, kind):
        return getattr(module, kind)(**PATTERN).fit(corpus())

    def fitting(kind, items, parameters, module):
        return Work(partial(getattr(module, kind)(**PATTERN | parameters).fit_transform, items()))

    def transforming(kind, items, module):
        return each(fitted(module, kind).transform, items())

    sizes = {
        "a sentence": lambda: batches(sentences(200), 1),
        "a page": lambda: batches(texts.pages(inputs), 1),
        "32 sentences": lambda: batches(sentences(), texts.SMALL_BATCH),
        "2 MB": lambda: [corpus()],
    }
    for kind in ("CountVectorizer", "TfidfVectorizer", "HashingVectorizer"):
        for size, items in sizes.items():
            yield row(f"{kind}.transform of {size}", partial(transforming, kind, items))
    for kind in ("CountVectorizer", "TfidfVectorizer"):
        for size, items in [("32 sentences", partial(sentences, texts.SMALL_BATCH)), ("2 MB", corpus)]:
            yield row(f"{kind}.fit_transform of {size}", partial(fitting, kind, items, {}))
    variants = {
        "1-2-grams": {"ngram_range": (1, 2)},
        "char_wb 3-5": {"analyzer": "char_wb", "ngram_range": (3, 5)},
        "stop words and min_df": {"stop_words": "english", "min_df": 2},
        "a pattern of the user's": {"token_pattern": r"[a-zA-Z]{3,}"},
        "str.split": {"tokenizer": str.split, "token_pattern": None},
    }
    for name, parameters in variants.items():
        work = partial(fitting, "TfidfVectorizer", partial(texts.lines, inputs, 0.5), parameters)
        yield row(f"TfidfVectorizer.fit_transform of 0.5 MB, {name}", work)

    def from_a_file(module):
        path, vectorizer = texts.file(inputs, 2), module.TfidfVectorizer(**PATTERN)

        def with_open_file():
            with open(path, encoding="utf-8") as file:
                return vectorizer.fit_transform(file)

        return Work(partial(vectorizer.fit_transform, path) if module is tm else with_open_file)

    yield row("TfidfVectorizer.fit_transform of a file of 2 MB", from_a_file)

    @cache
    def counts(size):
        return list(map(fitted(tm, "CountVectorizer").transform, sizes[size]()))

    def weighing(method, size, module):
        return each(getattr(module.TfidfTransformer().fit(counts("2 MB")[0]), method), counts(size))

    for size in ("a sentence", "32 sentences", "2 MB"):
        yield row(f"TfidfTransformer.transform of {size}", partial(weighing, "transform", size))
    yield row("TfidfTransformer.fit_transform of 2 MB", partial(weighing, "fit_transform", "2 MB"))

    def inverting(module):
        invert = fitted(module, "CountVectorizer").inverse_transform
        return each(invert, counts("32 sentences")[:5], lambda found: list(map(list, found)))

    def analyzing(module):
        return each(fitted(module, "CountVectorizer").build_analyzer(), sentences())

    def naming(module):
        return Work(fitted(module, "CountVectorizer").get_feature_names_out)

    def unpickling(module):
        saved = pickle.dumps(fitted(module, "TfidfVectorizer"))
        return Work(lambda: pickle.loads(saved).transform(sentences(1)))

    yield row("inverse_transform of 32 rows", inverting, list.__eq__)
    yield row("build_analyzer's function on a sentence", analyzing, list.__eq__)
    yield row("get_feature_names_out", naming, np.array_equal)
    yield row("unpickle a TfidfVectorizer", unpickling)
