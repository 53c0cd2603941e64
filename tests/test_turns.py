"""Changes to one object take turns, so none is lost and none starves."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import textmill as tm
from samples import prose

THREADS, STEPS = 4, 25
WORDS = [f"word{number}" for number in range(THREADS * STEPS)]


def on_four_threads(change):
    """Calls `change` with each of the words."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(change, WORDS))
    finally:
        sys.setswitchinterval(interval)


def test_every_added_vector_is_kept():
    vectors = tm.KeyedVectors(2000)
    on_four_threads(lambda word: vectors.add_vectors([word], np.ones((1, 2000))))
    assert sorted(vectors.index_to_key) == sorted(WORDS)


def test_no_added_vector_is_lost_while_others_read_the_whole_table():
    vectors = tm.KeyedVectors(20_000)
    on_four_threads(lambda word: (vectors.add_vector(word, np.ones(20_000)), vectors.vectors))
    assert sorted(vectors.index_to_key) == sorted(WORDS)


@pytest.mark.parametrize("make", [tm.CountVectorizer, tm.TfidfVectorizer])
def test_every_partial_fit_of_a_vectorizer_is_kept(make):
    vectorizer = make()
    on_four_threads(lambda word: vectorizer.partial_fit([word] * 200))
    assert sorted(vectorizer.vocabulary_) == sorted(WORDS)


def test_every_partial_fit_of_naive_bayes_is_kept():
    model = tm.MultinomialNB()
    on_four_threads(lambda _: model.partial_fit(np.eye(2), [0, 1], classes=[0, 1]))
    assert model.class_count_.tolist() == [len(WORDS)] * 2


def test_every_update_of_word2vec_is_kept():
    model = tm.Word2Vec(["first words"], min_count=1, vector_size=4, epochs=1)
    on_four_threads(lambda word: model.update([f"first {word}"]))
    assert sorted(model.wv.index_to_key) == sorted([*WORDS, "first", "words"])


def test_a_vector_that_is_added_during_training_is_kept():
    class AddsOne:
        def on_epoch_end(self, model):
            model.wv.add_vectors([f"after{len(model.losses)}"], np.ones((1, 4)))

    model = tm.Word2Vec(prose(50), vector_size=4, epochs=2, callbacks=[AddsOne()])
    assert model.wv[["after1", "after2"]].tolist() == [[1] * 4] * 2


def test_a_bulk_add_ends_beside_many_small_ones():
    index, is_done, small = tm.SearchIndex(), threading.Event(), []
    bulk = prose() * 40

    def add_small():
        # It gives up, so that a starved add fails the test and does not hang it.
        while not is_done.is_set() and len(small) < 10_000:
            small.append(index.add(["one more"]))
            time.sleep(0.001)

    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(add_small)
        index.add(bulk)
        is_done.set()
        adding.result()
    assert len(small) < 10_000
    assert len(index) == len(bulk) + len(small)


def test_a_change_from_inside_a_change_is_refused():
    vectorizer = tm.CountVectorizer()

    def texts():
        vectorizer.partial_fit(["inner"])
        yield "outer"

    with pytest.raises(tm.InputError, match="would be lost"):
        vectorizer.partial_fit(texts())
    assert list(vectorizer.partial_fit(["later"]).vocabulary_) == ["later"]


def test_a_reader_does_not_wait_for_a_change():
    vectorizer = tm.CountVectorizer().partial_fit(["first"])

    def texts():
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(vectorizer.transform, ["first"]).result(60).sum() == 1
        yield "second"

    assert list(vectorizer.partial_fit(texts()).vocabulary_) == ["first", "second"]
