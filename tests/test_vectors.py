import pickle

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, settings, strategies as st
from samples import prose
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from textmill import reference


@pytest.fixture(scope="module")
def vectors():
    return tm.Word2Vec(prose(), vector_size=203, min_count=1, epochs=1).wv


@settings(max_examples=10)
@given(
    ranks=st.lists(st.integers(0, 500), min_size=1, max_size=4, unique=True),
    topn=st.integers(0, 30),
    among=st.sampled_from([None, 5, 6000]),
)
def test_most_similar_equals_the_twin(vectors, kernels, ranks, topn, among):
    slow = reference.KeyedVectors(vectors.index_to_key, vectors.vectors.astype(float))
    words = [vectors.index_to_key[rank] for rank in ranks]
    found = vectors.most_similar(words[:2], words[2:], topn, restrict_vocab=among)
    everything = slow.most_similar(words[:2], words[2:], len(vectors), restrict_vocab=among)
    # Words whose cosines differ by less than rounding may swap places.
    np.testing.assert_allclose(
        [cosine for _, cosine in found], [cosine for _, cosine in everything[:topn]], atol=1e-4
    )
    np.testing.assert_allclose(
        [cosine for _, cosine in found], [dict(everything)[word] for word, _ in found], atol=1e-4
    )


def test_lookups(vectors):
    word = vectors.index_to_key[7]
    assert word.upper() in vectors
    assert vectors.most_similar(vectors[word], topn=1) == [(word, pytest.approx(1))]
    assert vectors[[word, word]].shape == (2, 203)
    assert not vectors.vectors.flags.writeable
    assert list(vectors.counts) == sorted(vectors.counts, reverse=True)
    with pytest.raises(KeyError, match="absent"):
        vectors.most_similar("absent")


@settings(max_examples=12)
@given(
    queries=st.sampled_from([0, 2, 17, 130]),
    topn=st.sampled_from([0, 3, 70]),
    among=st.sampled_from([None, 1, 1001]),
)
def test_a_batch_equals_single_queries_exactly(vectors, kernels, queries, topn, among):
    words = vectors.index_to_key[5 : 5 + queries]
    expected = [vectors.most_similar(word, topn=topn, restrict_vocab=among) for word in words]
    assert vectors.most_similar_batch(words, topn, restrict_vocab=among) == expected


@pytest.mark.parametrize("size", [1, 2, 7, 100, 9001])
def test_a_batch_tells_apart_words_that_are_nearly_equal(kernels, size):
    lottery, vectors = np.random.default_rng(size), tm.KeyedVectors(size)
    rows = lottery.normal(size=size) + lottery.normal(size=(300, size)) / 300
    vectors.add_vectors(list(map(str, range(300))), rows * 10 ** lottery.uniform(-9, 9, (300, 1)))
    words = vectors.index_to_key[:20]
    assert vectors.most_similar_batch(words, 5) == [vectors.most_similar(word, topn=5) for word in words]


@pytest.mark.parametrize("spread", [1e-4, 0.03, 10])
@pytest.mark.parametrize("size", [1, 3, 18, 301])
def test_screening_never_loses_a_neighbour(kernels, size, spread):
    lottery, vectors = np.random.default_rng(size), tm.KeyedVectors(size)
    # Two crowds, so that taking the mean out does not tell a crowd's words apart; and some with one large number.
    rows = lottery.normal(size=(2, size))[lottery.integers(2, size=700)] + spread * lottery.normal(
        size=(700, size)
    )
    rows[::9, 0] *= 100
    rows[5] = 0
    vectors.add_vectors(list(map(str, range(700))), rows)
    queries = vectors.vectors[:30]
    for query, in_a_batch in zip(queries, vectors.most_similar_batch(queries, 7), strict=True):
        # This scores every word in full.
        cosines = vectors.snapshot.cosines([query], 700)[0]
        expected = [(str(row), cosines[row]) for row in np.argsort(-cosines, kind="stable")[:7]]
        assert in_a_batch == expected == vectors.similar_by_vector(query, 7)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["add", "replace", "read all"]), st.sampled_from("abcde"), st.integers(-3, 3)
        ),
        max_size=20,
    )
)
def test_lookups_see_each_change_at_once(steps):
    vectors, expected, earlier = tm.KeyedVectors(2, analyzer=tm.Analyzer()), {}, []
    for action, word, number in steps:
        if action == "add":
            expected.setdefault(word, [number, 1])
            assert vectors.add_vector(word, [number, 1]) == list(expected).index(word)
        elif action == "replace":
            vectors[word] = expected[word] = [number, 2]
        else:
            assert (vectors.index_to_key, vectors.vectors.tolist()) == (
                list(expected),
                list(expected.values()),
            )
        assert len(vectors) == len(expected)
        assert [key for key in "ABCDE" if key in vectors] == sorted(map(str.upper, expected))
        assert vectors[list(expected)].tolist() == list(expected.values())
        earlier += [(vectors[row], vector) for row, vector in enumerate(expected.values())]
    assert all(array.tolist() == vector and not array.flags.writeable for array, vector in earlier)


def test_lookups_between_adds_do_not_copy_the_table():
    vectors = tm.KeyedVectors(2)
    vectors.add_vector("first", [1, 0])
    table = vectors.vectors
    for word in "abc":
        vectors.add_vector(word, [0, 1])
        assert (vectors.similarity(word, "first"), vectors.get_mean_vector([word]).tolist()) == (0, [0, 1])
        assert np.shares_memory(vectors["first"], table)


def test_ties_go_to_the_earlier_word():
    vectors = tm.KeyedVectors(2)
    vectors.add_vectors([f"w{n}" for n in range(99)], [[0, 0], [0, 3], [1, 0]] * 33)
    for found in vectors.most_similar_batch(np.array([[1.0, 0.0]] * 3), 35):
        assert found == [(f"w{n}", 1) for n in range(2, 99, 3)] + [("w0", 0), ("w1", 0)]


def test_an_unknown_word_gets_suggestions():
    vectors = tm.KeyedVectors(1)
    vectors.add_vectors(["warszawa", "kot"], [[1], [2]])
    with pytest.raises(KeyError, match=r"'warszwa' is not.*did you mean 'warszawa'") as raised:
        vectors["warszwa"]
    assert "did you mean" in str(pickle.loads(pickle.dumps(raised.value)))


def test_adding_swaps_the_table():
    vectors = tm.KeyedVectors(2)
    assert (len(vectors), vectors.similar_by_vector([1, 0]), len(pickle.loads(pickle.dumps(vectors)))) == (
        0,
        [],
        0,
    )
    assert vectors.add_vector("a", [1, 2]) == 0
    before = vectors.vectors
    vectors.add_vectors(["b", "a"], np.asfortranarray([[3, 4], [5, 6]]))
    assert vectors.vectors.tolist() == [[1, 2], [3, 4]]
    vectors["a"] = [7, 8]
    assert (vectors.vectors.tolist(), before.tolist(), vectors.key_to_index) == (
        [[7, 8], [3, 4]],
        [[1, 2]],
        {"a": 0, "b": 1},
    )
    for keys, weights, message in [
        (["c"], [[1, 2, 3]], "2 finite"),
        (["c"], [[1, np.nan]], "2 finite"),
        (["c", "d"], [[1, 2]], "2 words but 1"),
        (["c", "c"], [[1, 2]] * 2, "twice"),
    ]:
        with pytest.raises(tm.InputError, match=message):
            vectors.add_vectors(keys, weights)


@pytest.mark.parametrize("weighting", ["mean", "rarity"])
def test_a_texts_vector_is_the_mean_of_its_words(vectors, kernels, weighting):
    texts = [*prose(50), "nothing known here", "", " ".join(prose(900))]
    weights = (
        1e-3 / (1e-3 + vectors.counts / vectors.counts.sum())
        if weighting == "rarity"
        else np.ones(len(vectors))
    )
    rows = [[vectors.key_to_index[word] for word in tm.Analyzer()(text) if word in vectors] for text in texts]
    expected = [weights[row] @ vectors.vectors[row] / (weights[row].sum() or 1) for row in rows]
    np.testing.assert_allclose(vectors.embed(texts, weighting), expected, atol=1e-6)
    np.testing.assert_allclose(
        vectors.embed([texts[0][:-1].upper().split()], weighting)[0], expected[0], atol=1e-6
    )


def test_the_embedder_works_in_a_pipeline():
    vectors = tm.KeyedVectors(2, analyzer=tm.Analyzer())
    vectors.add_vectors(["the", "cat", "dog", "oslo", "rome"], [[1, 1], [2, 0], [3, 0], [0, 2], [0, 3]])
    pipeline = clone(
        make_pipeline(tm.TextEmbedder(vectors, weighting="rarity", norm="l2"), LogisticRegression())
    )
    assert pipeline.fit(["The cat.", "Oslo!"], ["pet", "city"]).predict(["Rome", "the dog"]).tolist() == [
        "city",
        "pet",
    ]


def test_a_model_of_stems_is_evaluated_on_stems(tmp_path):
    vectors = tm.KeyedVectors(2, analyzer=tm.Analyzer(stemmer="english"))
    vectors.add_vectors(["citi", "town", "run"], [[1, 0], [1, 1], [0, 1]])
    (tmp_path / "pairs.tsv").write_text("City\ttowns\t9\ncity\trunning\t1\n")
    assert vectors.evaluate_word_pairs(tmp_path / "pairs.tsv").coverage == 1


def test_evaluation_reports_coverage_and_names_a_bad_line(tmp_path):
    vectors, path = tm.KeyedVectors(3), tmp_path / "questions.txt"
    vectors.add_vectors(
        ["man", "king", "woman", "queen", "cat"], [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [-1, 0, 0]]
    )
    path.write_text(
        "\ufeff: royal\r\nMan King Woman Queen\r\n\r\nman king woman cat\r\nman king boy prince", newline=""
    )
    accuracy, sections = score = vectors.evaluate_word_analogies(path)
    assert (accuracy, score.coverage, sections[0]["section"]) == (0.5, pytest.approx(2 / 3), "royal")
    assert vectors.evaluate_word_analogies(path, dummy4unknown=True).accuracy == pytest.approx(1 / 3)
    with pytest.raises(tm.InputError, match=r"line 2.*delimiter"):
        vectors.evaluate_word_pairs(path)
    path.write_text("first,second,score\nman,king,8\nman,queen,4\nman,cat,1\nman,boy,9\n")
    score = vectors.evaluate_word_pairs(path, ",")
    assert (score.spearman.statistic, score.coverage) == (1, 0.75)
    with pytest.raises(tm.InputError, match="line 1: an analogy has four words"):
        vectors.evaluate_word_analogies(path)
