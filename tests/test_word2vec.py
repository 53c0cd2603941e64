import json
import random
from collections import Counter

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import prose
from textmill import _core, _texts, reference
from textmill.reference import word2vec as twin

SENTENCES = st.lists(st.lists(st.sampled_from("abcdefghij"), min_size=2, max_size=25), min_size=1, max_size=4)


def samples_of(sentences, model):
    return _core.skip_gram_samples(
        _texts.source(sentences), tm.Analyzer()._core, json.dumps(model.parameters)
    )


def two_topics(count=400):
    lottery = random.Random(0)
    topics = [["kot", "pies", "mysz", "koń"], ["Warszawa", "Kraków", "Łódź", "Gdańsk"]]
    return [" ".join(lottery.choices(topics[n % 2], k=8)) for n in range(count)]


@settings(max_examples=40)
@given(
    sentences=SENTENCES,
    size=st.sampled_from([1, 7, 8, 20, 100]),
    window=st.integers(1, 12),
    negative=st.integers(1, 13),
)
def test_every_step_equals_the_twins_given_the_same_samples(kernels, sentences, size, window, negative):
    options = {
        "vector_size": size,
        "window": window,
        "negative": negative,
        "min_count": 1,
        "sample": 0,
        "epochs": 2,
    }
    model = tm.Word2Vec(sentences, alpha=0.02, **options)
    # A rate this small leaves the first vectors as they are.
    inputs = tm.Word2Vec(sentences, alpha=1e-9, **options).wv.vectors.astype(float)
    outputs = np.zeros_like(inputs)
    for sample in samples_of(sentences, model):
        twin.step(inputs, outputs, *sample)
    assert outputs.any()
    np.testing.assert_allclose(model.wv.vectors, inputs, atol=1e-4)
    np.testing.assert_allclose(model.context_vectors, outputs, atol=1e-4)


@given(sentences=SENTENCES, window=st.integers(1, 12))
def test_windows_equal_the_twins(sentences, window):
    model = tm.Word2Vec(
        sentences, window=window, shrink_windows=False, min_count=1, sample=0, epochs=1, vector_size=1
    )
    ids = [[model.wv.key_to_index[word] for word in sentence] for sentence in sentences]
    expected = [pair for sentence in ids for pair in twin.windows(sentence, [window] * len(sentence))]
    assert [(inputs, outputs[0]) for inputs, outputs, _ in samples_of(sentences, model)] == expected


@pytest.mark.parametrize("sample", [0.01, 300])
def test_samples_follow_their_distributions(sample):
    words = [f"w{rank}" for rank in range(1, 13) for _ in range(12_000 // rank**2)]
    random.Random(0).shuffle(words)
    model = tm.Word2Vec([words], sample=sample, epochs=10, window=3, vector_size=1)
    samples, counts = samples_of([words], model), model.wv.counts.astype(float)

    def assert_close(drawn, expected):
        tally = Counter(drawn)
        assert np.all(
            np.abs([tally[n] for n in range(len(expected))] - expected) <= 4.5 * np.sqrt(expected) + 3
        )

    assert_close([outputs[0] for _, outputs, _ in samples], 10 * counts * twin.keep_chances(counts, sample))
    assert_close(
        [id for _, outputs, _ in samples for id in outputs[1:]],
        5 * len(samples) * counts**0.75 / sum(counts**0.75),
    )
    assert_close([(len(inputs) - 1) // 2 for inputs, _, _ in samples], np.full(3, len(samples) / 3))
    rates = [rate for _, _, rate in samples]
    assert rates == sorted(rates, reverse=True)
    np.testing.assert_allclose(
        [rates[0], rates[len(rates) // 2], rates[-1]], [0.025, 0.01255, 0.0001], atol=5e-4
    )


@pytest.mark.parametrize("package", [tm, reference])
def test_words_of_one_topic_come_together(package):
    vectors = package.Word2Vec(map(str, two_topics()), vector_size=10, sample=0, epochs=2).wv
    assert {word for word, _ in vectors.most_similar("kot", topn=3)} == {"pies", "mysz", "koń"}
    assert vectors.similarity("łódź", "gdańsk") > vectors.similarity("łódź", "kot") + 0.3


def test_threads_learn_too():
    vectors = tm.Word2Vec(two_topics(30_000), vector_size=10, sample=0, epochs=1, workers=2).wv
    assert {word for word, _ in vectors.most_similar("Warszawa", topn=3)} == {"kraków", "łódź", "gdańsk"}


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


def test_a_word_late_in_a_long_sentence_is_trained():
    sentence = [f"w{n % 50}" for n in range(12_000)] + ["late", "w1"]
    model = tm.Word2Vec([sentence], min_count=1, workers=-1)
    assert np.linalg.norm(model.context_vectors[model.wv.get_index("late")]) > 0.01


def test_a_seed_repeats_and_another_differs():
    first, again, other = (tm.Word2Vec(prose(500), seed=seed).wv.vectors for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_corpus_file_is_cut_at_whitespace(tmp_path):
    (tmp_path / "tokens.txt").write_text("New_York , U.S. ,\n")
    assert tm.Word2Vec(corpus_file=tmp_path / "tokens.txt", min_count=1).wv.index_to_key == [
        ",",
        "New_York",
        "U.S.",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sentences": ["too few words"]}, "min_count=5"),
        ({"sentences": []}, "the corpus is empty"),
        ({"sentences": ["word"] * 9}, "nothing to learn"),
        ({"sentences": None}, "either sentences or corpus_file"),
        ({"alpha": 50, "sample": 0}, "diverged.*lower alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"vector_size": 0}, "vector_size"),
        ({"workers": 0}, "workers"),
        ({"sg": 0}, "sg must be 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Word2Vec(**{"sentences": two_topics()} | arguments)
