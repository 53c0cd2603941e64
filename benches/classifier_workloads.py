"""TextClassifier, beside scikit-learn's pipelines and fastText's training."""

from functools import partial

import numpy as np
from workload import Workload, in_every_round

SETS = [
    "sms_spam",
    "20newsgroups",
    "pl_8tags",
    "zh_waimai",
    "zh_csl_titles",
    "banking77",
    "tweet_emotion",
    "langid75",
]
CALLS = 3000


def splits(inputs, name):
    from textmill import Corpus

    path = inputs.needs(f"classify/{name}.jsonl.xz")
    records = list(Corpus(path, "text", label_field="label", id_field="split").records())
    return [
        zip(*((record.text, record.label) for record in records if record.id == split), strict=True)
        for split in ("train", "test")
    ]


def ours(inputs, **parameters):
    import textmill as tm

    # Loads the dictionaries.
    tm.Analyzer()("北京 東京の")
    return tm.TextClassifier(**parameters)


def svm_pipeline(inputs):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5), min_df=2)
    return make_pipeline(make_union(words, characters), LinearSVC(C=0.5))


def bayes_pipeline(inputs):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import ComplementNB
    from sklearn.pipeline import make_pipeline

    return make_pipeline(TfidfVectorizer(sublinear_tf=True), ComplementNB(alpha=0.3))


def as_line(text):
    """fastText only splits at spaces, so its users do the rest beforehand. That is not timed."""
    from textmill import Analyzer

    return " ".join(Analyzer(punctuation=True)(text))


def fasttext_trainer(inputs, texts, labels):
    import fasttext

    path = inputs.output / "train.txt"
    # It reads its file in order, and some sets are sorted by label.
    order = np.random.default_rng(0).permutation(len(texts))
    path.write_text(
        "".join(f"__label__{labels[row]} {as_line(texts[row])}\n" for row in order), encoding="utf-8"
    )
    options = {"epoch": 25, "wordNgrams": 2, "lr": 0.5, "thread": inputs.threads, "verbose": 0}
    return partial(fasttext.train_supervised, str(path), **options)


def accuracy(predicted, expected):
    right = [
        str(label).removeprefix("__label__") == str(true)
        for label, true in zip(predicted, expected, strict=True)
    ]
    return {"accuracy": 100 * np.mean(right)}


def fit(make, name, inputs):
    model, ((texts, labels), (unseen, expected)) = make(inputs), splits(inputs, name)
    yield
    model.fit(texts, labels)
    yield
    yield accuracy(model.predict(unseen), expected)


def fit_fasttext(name, inputs):
    (texts, labels), (unseen, expected) = splits(inputs, name)
    train = fasttext_trainer(inputs, texts, labels)
    yield
    model = train()
    yield
    yield accuracy([best for [best] in model.predict(list(map(as_line, unseen)))[0]], expected)


def fit_and_predict(make, name, inputs):
    model, ((texts, labels), (unseen, expected)) = make(inputs), splits(inputs, name)
    yield
    predicted = model.fit(texts, labels).predict(unseen)
    yield
    yield accuracy(predicted, expected)


def single(name, inputs):
    train, (unseen, expected) = splits(inputs, name)
    model = ours(inputs).fit(*train)
    model.predict(["a first call builds the tables"])
    yield
    predicted = [model.predict([text])[0] for text in unseen[:CALLS]]
    yield
    yield accuracy(predicted, expected[:CALLS])


def single_fasttext(name, inputs):
    train, (unseen, expected) = splits(inputs, name)
    model, lines = fasttext_trainer(inputs, *train)(), list(map(as_line, unseen[:CALLS]))
    yield
    predicted = [model.predict(line)[0][0] for line in lines]
    yield
    yield accuracy(predicted, expected[:CALLS])


def many_classes(classes, inputs):
    # A line's label is its stretch of the file, which can be learned because neighbours share a topic.
    lines = inputs.lines(megabytes=21)
    labels = np.arange(len(lines)) * classes // len(lines)
    model, seen = ours(inputs), np.flatnonzero(np.arange(len(lines)) % 20)
    yield
    model.fit([lines[row] for row in seen], labels[seen])
    yield
    found = accuracy(model.predict(lines[::20]), labels[::20])
    assert found["accuracy"] > 2000 / classes
    yield found


@in_every_round
def as_accurate(ours, theirs):
    return ours["accuracy"] > theirs["accuracy"] - 1


WORKLOADS = [
    *(
        Workload(
            f"classify: fit {name}",
            partial(fit, ours, name),
            {"scikit-learn": partial(fit, svm_pipeline, name), "fastText": partial(fit_fasttext, name)},
            as_accurate,
        )
        for name in SETS
    ),
    *(
        Workload(
            f"classify: a text a call, {name}",
            partial(single, name),
            {"fastText": partial(single_fasttext, name)},
            as_accurate,
        )
        for name in ("sms_spam", "banking77")
    ),
    *(
        Workload(f"classify: fit {count:,} classes, 20 MB", partial(many_classes, count))
        for count in (1000, 5000)
    ),
    Workload(
        "classify: bayes, fit and predict 20newsgroups",
        partial(fit_and_predict, partial(ours, model="bayes"), "20newsgroups"),
        {"scikit-learn": partial(fit_and_predict, bayes_pipeline, "20newsgroups")},
        as_accurate,
    ),
]
