"""Word2Vec on whole numbers, as for items and graph walks."""

import pickle

import numpy as np
import pandas
import pytest
import textmill as tm

WALKS = np.random.default_rng(0).integers(0, 4, (400, 8)) + np.array([[100], [-7]] * 200)
OPTIONS = {"vector_size": 8, "sample": 0}


@pytest.fixture
def model():
    return tm.Word2Vec(WALKS.tolist(), **OPTIONS)


@pytest.mark.parametrize(
    "given",
    [lambda: WALKS, lambda: list(WALKS), lambda: pandas.Series(WALKS.tolist()), lambda: map(tuple, WALKS)],
)
def test_numbers_train_as_their_digits_do(given):
    numbers, strings = (
        tm.Word2Vec(given(), **OPTIONS).wv,
        tm.Word2Vec(WALKS.astype(str).tolist(), **OPTIONS).wv,
    )
    assert numbers.index_to_key == list(map(int, strings.index_to_key))
    assert numbers.vectors.tobytes() == strings.vectors.tobytes()


def test_a_number_is_a_word_and_never_a_row(model, tmp_path):
    model.save(tmp_path / "items.tm")
    reloaded = tm.KeyedVectors.load(tmp_path / "items.tm", limit=8)
    for wv in (model.wv, reloaded, pickle.loads(pickle.dumps(model)).wv, model.keyed_vectors("average")):
        assert sorted(wv) == [-7, -6, -5, -4, 100, 101, 102, 103]
        assert wv[np.int64(100)].tolist() == wv.vectors[wv.key_to_index[100]].tolist()
        assert {item for item, _ in wv.most_similar(100, topn=3)} == {101, 102, 103}
        assert {item for item, _ in wv.most_similar(np.array([-7, -6]), topn=2)} == {-5, -4}
        assert wv.doesnt_match([100, 101, -7]) == -7
        np.testing.assert_allclose(
            wv.embed([[100, 101, 5]]), wv[[100, 101]].mean(axis=0, keepdims=True), rtol=1e-5
        )
        assert 0 not in wv
        with pytest.raises(KeyError):
            wv[0]


def test_more_numbers_can_be_added(model):
    model.update([[100, 2**64 - 1]] * 9)
    model.wv[5] = np.ones(8)
    model.wv.add_vector(6, np.ones(8))
    assert model.wv.index_to_key[-3:] == [2**64 - 1, 5, 6]
    assert all(type(item) is int for item, _ in model.predict_output_word([100]))


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (lambda: tm.Word2Vec([[1, 2], ["1", "2"]]), "row 1 mixes numbers with strings"),
        (lambda: tm.Word2Vec([[1.0, 2.0]]), "not a str"),
        (lambda: tm.Word2Vec([[True, False]]), "not a str"),
        (lambda: tm.FastText(WALKS), "not a str"),
        (lambda: tm.Word2Vec([["a", "b"]] * 9).update(WALKS), "the model's words are strings"),
    ],
)
def test_what_is_refused(train, message):
    with pytest.raises(tm.InputError, match=message):
        train()
