"""fastText's classifiers, beside fastText's own code and fasttext-new, a port to Rust."""

from functools import partial
from importlib import import_module

import numpy as np
from workload import Workload, in_every_round

CALLS = 20_000


def language_model_file(inputs):
    return inputs.needs("formats/fasttext/lid.176.ftz")


def two_class_model_file(inputs):
    """A quality filter's shape: fastText's 100 dimensions and 2 million buckets, with word pairs."""

    def labelled():
        return (
            f"__label__{'dated' if ' 19' in line else 'other'} {line}\n" for line in inputs.lines(megabytes=5)
        )

    def train(path):
        import fasttext

        training_file = str(inputs.derived("two-classes.txt", labelled))
        # With fewer than 11 threads, fastText leaves part of a new matrix uninitialized.
        fasttext.train_supervised(training_file, wordNgrams=2, thread=12, verbose=0).save_model(str(path))

    return inputs.made("two-classes.bin", train)


def summary(rankings, texts):
    labels, probabilities = zip(*(ranking[0] for ranking in rankings), strict=True)
    return {
        "labels": np.array([label.removeprefix("__label__") for label in labels]),
        "probabilities": np.array(probabilities),
        "MB": sum(len(text.encode()) for text in texts) / 1e6,
    }


@in_every_round
def same_answers(ours, theirs):
    are_close = np.allclose(ours["probabilities"], theirs["probabilities"], rtol=0, atol=1e-4)
    # Rounding may settle a near tie the other way.
    return are_close and np.mean(ours["labels"] != theirs["labels"]) < 1e-4


def paired(labels, probabilities):
    return list(zip(labels, probabilities, strict=True))


def batch(model_file, corpus, inputs):
    from textmill import FastTextClassifier

    model, texts = FastTextClassifier.load(model_file(inputs)), inputs.lines(corpus, 30)
    yield
    rankings = model.top(texts)
    yield
    yield summary(rankings, texts)


def batch_peer(module, model_file, corpus, inputs):
    model, texts = import_module(module).load_model(str(model_file(inputs))), inputs.lines(corpus, 30)
    predict = model.predict if module == "fasttext" else partial(model.predict_batch, threads=inputs.threads)
    yield
    answers = predict(texts)
    yield
    yield summary(map(paired, *answers), texts)


def short_texts(inputs):
    return [line[:100] for line in inputs.lines(megabytes=30)[:CALLS]]


def single(model_file, inputs):
    from textmill import FastTextClassifier

    model, texts = FastTextClassifier.load(model_file(inputs)), short_texts(inputs)
    yield
    rankings = [model.top([text])[0] for text in texts]
    yield
    yield summary(rankings, texts)


def single_peer(module, model_file, inputs):
    model, texts = import_module(module).load_model(str(model_file(inputs))), short_texts(inputs)
    yield
    answers = [model.predict(text) for text in texts]
    yield
    yield summary((paired(*answer) for answer in answers), texts)


def workload(name, ours, peer, *arguments):
    modules = {"fasttext-new": "fasttext_new", "fastText": "fasttext"}
    peers = {peer_name: partial(peer, module, *arguments) for peer_name, module in modules.items()}
    return Workload(f"fastText model, {name}", partial(ours, *arguments), peers, same_answers)


WORKLOADS = [
    workload("lid.176.ftz on en, 30 MB", batch, batch_peer, language_model_file, "en"),
    workload("lid.176.ftz on 531 translations", batch, batch_peer, language_model_file, "multi"),
    workload("two classes with word pairs on en, 30 MB", batch, batch_peer, two_class_model_file, "en"),
    workload("lid.176.ftz, a short text a call", single, single_peer, language_model_file),
    workload("two classes with word pairs, a short text a call", single, single_peer, two_class_model_file),
]
