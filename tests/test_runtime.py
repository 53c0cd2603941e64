import itertools
import multiprocessing
import os
import pickle
import pty
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import textmill as tm
from models import MAKERS, TRAINERS, answers
from samples import prose


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], timeout=120, text=True, **options)


@contextmanager
def ctrl_c_after(seconds):
    """Sends it from another thread, which also shows that the call has released the GIL."""
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


# Lock-free training does not repeat on several threads.
REPEATABLE = TRAINERS | {
    "word2vec": lambda texts: tm.Word2Vec(texts, vector_size=12, epochs=1, deterministic=True)
}


@pytest.mark.parametrize("name", REPEATABLE)
def test_the_thread_count_changes_no_byte(name):
    # Word2vec starts a thread for every 100,000 words.
    texts = prose(9000) * (4 if name == "word2vec" else 1)
    results = set()
    for threads in (1, 2, 5):
        tm.set_threads(threads)
        model = REPEATABLE[name](texts)
        results.add((pickle.dumps(model), repr(answers(model))))
    assert len(results) == 1


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", TRAINERS)
def test_a_forked_child_trains_and_answers(name):
    model = TRAINERS[name](prose())
    expected = answers(model)

    def child():
        sys.exit(0 if answers(model) == answers(TRAINERS[name](prose())) == expected else 1)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.parametrize("name", MAKERS)
def test_threads_share_a_model(name):
    model = MAKERS[name](prose(1000))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, [model] * 8)) == [answers(model)] * 8


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", TRAINERS)
def test_ctrl_c_stops_reading_an_endless_corpus(name, threads):
    tm.set_threads(threads)
    # Written in C, so that no Python code runs that could notice the signal for us.
    endless = itertools.cycle(prose())
    with ctrl_c_after(0.2):
        TRAINERS[name](endless)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_training_that_would_take_hours(workers):
    corpus = prose() * 3
    with ctrl_c_after(0.5):
        tm.Word2Vec(corpus, epochs=1_000_000, workers=workers)


def test_ctrl_c_stops_waiting_for_a_silent_pipe():
    reading, writing = os.pipe()
    with ctrl_c_after(0.2):
        list(tm.Corpus(f"/dev/fd/{reading}"))
    os.close(reading)
    os.close(writing)


def test_ctrl_c_leaves_a_vectorizer_as_it_was():
    vectorizer = tm.TfidfVectorizer().fit(["first words"])
    endless = itertools.cycle(prose())
    with ctrl_c_after(0.1):
        vectorizer.fit(endless)
    assert vectorizer.vocabulary_ == {"first": 0, "words": 1}


def test_an_interrupted_save_leaves_the_earlier_file(tmp_path):
    words = np.arange(20_000).astype(str).tolist()
    model = tm.Word2Vec([words], min_count=1, vector_size=3000, epochs=1, window=1, negative=1)
    path = tmp_path / "model.tm"
    path.write_bytes(b"earlier")

    def interrupt_once_writing():
        while len(os.listdir(tmp_path)) < 2:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_writing, daemon=True).start()
    with ctrl_c_after(60):
        model.save(path)
    assert path.read_bytes() == b"earlier"
    assert os.listdir(tmp_path) == ["model.tm"]


@pytest.mark.parametrize("name", TRAINERS)
def test_an_iterators_exception_comes_through_unchanged(name):
    error = LookupError("mine")

    def failing():
        yield from prose()
        raise error

    with pytest.raises(LookupError) as raised:
        TRAINERS[name](failing())
    assert raised.value is error


def test_a_generator_runs_on_the_callers_thread_and_may_call_textmill():
    def texts():
        for _ in range(3):
            assert threading.current_thread() is threading.main_thread()
            yield from prose()
            yield str(tm.NgramCounts.count(prose()).total())

    assert tm.CountVectorizer().fit_transform(texts()).shape[0] == 3 * len(prose()) + 3


SLOW_CALL = """
import time, textmill as tm
tm.set_progress({})
tm.NgramCounts.count(time.sleep(0.1) or "word " * 60_000 for _ in range(10))
"""


@pytest.mark.parametrize("enabled", [True, False])
def test_progress_shows_on_a_terminal_unless_turned_off(enabled):
    screen, terminal = pty.openpty()
    python(SLOW_CALL.format(enabled), stderr=terminal, check=True)
    os.write(terminal, b"end")
    assert (b"reading" in os.read(screen, 10_000)) == enabled


def test_progress_never_shows_in_a_pipe():
    assert python(SLOW_CALL.format(True), capture_output=True, check=True).stderr == ""


def test_threads_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("TEXTMILL_THREADS", "3")
    tm.set_threads(None)
    assert tm.get_threads() == 3
    monkeypatch.setenv("TEXTMILL_THREADS", "many")
    tm.set_threads(None)
    with pytest.raises(tm.InputError, match="TEXTMILL_THREADS"):
        tm.NgramCounts.count(["a"])
    with pytest.raises(tm.InputError, match="threads must be"):
        tm.set_threads(0)


@pytest.mark.parametrize(
    ("use", "absent"),
    [
        (
            "tm.Analyzer, tm.Tokenizer, tm.NgramCounts, tm.Word2Vec, tm.LanguageModel, tm.SearchIndex, tm.load",
            {"scipy", "sklearn"},
        ),
        ("tm.reference.Word2Vec", {"textmill._core"}),
    ],
)
def test_imports_stay_light(use, absent):
    code = f"import sys, textmill as tm; {use}; print(*sys.modules)"
    assert absent.isdisjoint(python(code, capture_output=True, check=True).stdout.split())
