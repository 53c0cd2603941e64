"""Naive Bayes and TextClassifier, beside scikit-learn, on a third of 20 Newsgroups."""

from functools import cache, partial

import numpy as np
import textmill as tm
from rounds import warm_memory
from sklearn import naive_bayes
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from calls import texts
from calls.row import Work, alike, batches, close, each


def row(name, work, agree=close):
    """`work` takes the module that has the classes."""
    return alike(name, work, lambda: tm, {"scikit-learn": lambda: naive_bayes}, agree)


def matrix_rows(inputs):
    @cache
    def training_set(hashed=False):
        documents, labels = texts.newsgroups(inputs, "train")
        vectorizer = tm.HashingVectorizer(alternate_sign=False, norm=None) if hashed else tm.CountVectorizer()
        return vectorizer.fit_transform(documents), np.array(labels)

    def row_batches(size, count, hashed=False):
        matrix, labels = training_set(hashed)
        return [(matrix[rows], labels[rows]) for rows in batches(np.arange(len(labels)), size)[:count]]

    @cache
    def fitted(module, kind):
        return getattr(module, kind)().fit(*training_set())

    def fitting(kind, module):
        fit = partial(getattr(module, kind)().fit, *training_set())
        return Work(fit, lambda model: model.feature_log_prob_)

    def adding(hashed, count, module):
        model, parts = module.MultinomialNB(), row_batches(texts.SMALL_BATCH, count, hashed)
        classes = np.unique(training_set()[1])
        if hashed:
            warm_memory()

        def run():
            for matrix, labels in parts:
                model.partial_fit(matrix, labels, classes)
            # With a prediction, so that nothing can be put off.
            return model.predict_log_proba(matrix)

        return Work(run, calls=count)

    def predicting(kind, method, size, count, module):
        return each(getattr(fitted(module, kind), method), [matrix for matrix, _ in row_batches(size, count)])

    for kind in ("MultinomialNB", "ComplementNB", "BernoulliNB"):
        yield row(f"{kind}.fit", partial(fitting, kind))
        yield row(f"{kind}.predict of a row", partial(predicting, kind, "predict", 1, 10), np.array_equal)
    yield row("MultinomialNB.partial_fit of 32 rows", partial(adding, False, 4))
    yield row("MultinomialNB.partial_fit of 32 rows, 2^20 features", partial(adding, True, 3))
    for name, size, count in [("a row", 1, 10), ("32 rows", 32, 10), ("3,000 rows", 3000, 1)]:
        work = partial(predicting, "MultinomialNB", "predict_proba", size, count)
        yield row(f"MultinomialNB.predict_proba of {name}", work)


def classifier_rows(inputs):
    def new(module):
        if module is tm:
            return tm.TextClassifier(model="bayes")
        return make_pipeline(TfidfVectorizer(sublinear_tf=True), naive_bayes.ComplementNB(alpha=0.3))

    @cache
    def fitted(module):
        return new(module).fit(*texts.newsgroups(inputs, "train"))

    def accuracy(predicted):
        predicted = np.concatenate(predicted)
        return np.mean(predicted == np.array(texts.newsgroups(inputs, "test")[1][: len(predicted)]))

    def as_accurate(slack):
        """textmill also calibrates its scores, so some labels differ."""
        return lambda ours, theirs: ours >= theirs - slack

    def fitting(module):
        fit = partial(new(module).fit, *texts.newsgroups(inputs, "train"))
        return Work(fit, lambda model: accuracy([model.predict(texts.newsgroups(inputs, "test")[0])]))

    def predicting(size, count, module):
        parts = batches(texts.newsgroups(inputs, "test")[0], size)[:count]
        return each(fitted(module).predict, parts)._replace(comparable=accuracy)

    yield row("TextClassifier.fit, bayes", fitting, as_accurate(0.01))
    for name, size, count in [("a text", 1, 64), ("32 texts", 32, 8), ("1,000 texts", 1000, 1)]:
        yield row(
            f"TextClassifier.predict of {name}, bayes", partial(predicting, size, count), as_accurate(0.05)
        )


def rows(inputs):
    yield from matrix_rows(inputs)
    yield from classifier_rows(inputs)
