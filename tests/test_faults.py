"""Kills, long runs and other processes. test_runtime.py has Ctrl-C, threads and fork."""

import multiprocessing
import os
import random
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from models import MAKERS, answers
from samples import REVIEWS, prose

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def killed_during(work, seconds):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    time.sleep(seconds)
    child.kill()
    child.join()
    return child.exitcode == -signal.SIGKILL


def test_killing_a_save_leaves_the_old_model_or_the_new(tmp_path):
    path, lottery, found = tmp_path / "model.tm", random.Random(0), set()
    models = [tm.NgramCounts.count(prose(3000), order) for order in (3, 4)]
    versions = [model.save(path) or path.read_bytes() for model in models]

    def save_forever():
        while True:
            for model in models:
                model.save(path)

    for _ in range(150):
        assert killed_during(save_forever, lottery.uniform(0, 0.06))
        found.add(versions.index(path.read_bytes()))
    assert found == {0, 1}
    assert len(os.listdir(tmp_path)) > 1, "no kill came during a save"


def test_training_that_is_killed_again_and_again_ends_as_if_it_never_was(tmp_path):
    path, lottery, epochs = tmp_path / "run.tm", random.Random(0), [0]
    options = {
        "sentences": prose(100),
        "min_count": 1,
        "vector_size": 64,
        "epochs": 1500,
        "window": 1,
        "negative": 1,
    }
    tm.Word2Vec(**options | {"epochs": 1})
    while len(epochs) <= 50 or epochs[-1] == 0:
        killed_during(lambda: tm.Word2Vec(checkpoint=path, **options), lottery.uniform(0.01, 0.08))
        epochs.append(len(tm.load(path).losses) if path.exists() else 0)
    assert epochs == sorted(epochs)
    assert np.array_equal(
        tm.Word2Vec(checkpoint=path, **options).wv.vectors, tm.Word2Vec(**options).wv.vectors
    )


def test_a_spawned_process_takes_every_model():
    models = [make(prose(300)) for make in MAKERS.values()]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(answers, models) == list(map(answers, models))


def resident_megabytes():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


CALLS = {
    "analyzer": lambda model, text: model.offsets(text),
    "tokenizer": lambda model, text: model.decode(model.encode(text)),
    "tfidf": lambda model, text: model.transform([text]),
    "ngrams": lambda model, text: model.successors("ka", 2),
    "lm": lambda model, text: (model.score(text), model.generate(max_words=3)),
    "fasttext": lambda model, text: model.top([text], 2),
    "search": lambda model, text: model.search(text, 2),
    "vectors": lambda model, text: (model[0], model.embed([text])),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_do_not_grow_memory(name):
    model = MAKERS[name](prose(100))

    def after(calls):
        for number in range(calls):
            CALLS[name](model, f"ka {REVIEWS[number % 3]}")
        return resident_megabytes()

    warm = after(1000)
    # 16 bytes a call would show.
    assert after(100_000) - warm < 1.5
