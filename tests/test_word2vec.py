import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, settings, strategies as st
from samples import prose
from textmill import _core, reference
from textmill.corpus import inputs
from textmill.reference import minibatch, objectives, word2vec as twin
from textmill.word2vec import state

SENTENCES = st.lists(st.lists(st.sampled_from("abcdefghij"), min_size=2, max_size=25), min_size=1, max_size=4)
OBJECTIVES = {
    "negatives": {},
    "tree": {"hs": 1, "negative": 0},
    "both": {"hs": 1},
    "softmax": {"softmax": True},
}
ARCHITECTURES = {"skip-gram": {"sg": 1}, "mean": {"sg": 0}, "sum": {"sg": 0, "cbow_mean": 0}}
STEPS = {
    "negatives": minibatch.shared_targets_step,
    "tree": minibatch.shared_targets_step,
    "pairs": minibatch.positive_pairs_step,
    "softmax": objectives.softmax_step,
    "textbook": objectives.logistic_step,
}


def sgd_step(input_table, context, chosen, rate, sg, cbow_mean):
    if sg:
        return objectives.skip_gram_step(input_table, context, chosen, rate)
    return objectives.cbow_step(input_table, context, chosen, rate, mean=cbow_mean)


def samples_of(sentences, model, epoch):
    corpus, vocabulary = (
        _core.IdCorpus(inputs.source(sentences), tm.Analyzer()._core, True, 1),
        model._state.vocabulary(),
    )
    corpus.adopt(vocabulary.words, 1)
    network = state.network_for(model._state, vocabulary, model.parameters)
    return network.samples(corpus, state.epoch_options(model.parameters, 0, epoch))


def assert_trains_as_the_twin(sentences, **options):
    model = tm.Word2Vec(min_count=1, **options)
    model.build_vocab(sentences)
    inputs = model.wv.vectors.astype(float)
    outputs, nodes = np.zeros((2, *inputs.shape))
    model.train(sentences)
    for epoch in range(model.epochs):
        samples, loss, predictions = samples_of(sentences, model, epoch), 0, 0
        together = 2 if model.hs and (model.negative or model.softmax) else 1
        predicting = {"pairs"} if samples[0][0] == "pairs" else set(STEPS)
        for first in range(0, len(samples), together):
            step = samples[first : first + together]
            chosen = [
                (STEPS[kind], nodes if kind == "tree" else outputs, targets) for kind, _, targets, _ in step
            ]
            kind, words, _, rate = step[0]
            loss += sgd_step(inputs, words, chosen, rate, model.sg, model.cbow_mean)
            predictions += (len(words) if model.sg else 1) * (kind in predicting)
        assert model.losses[epoch] == pytest.approx(loss / predictions, rel=1e-3, abs=1e-4)
    np.testing.assert_allclose(model.wv.vectors, inputs, atol=3e-4)
    if model.hs:
        np.testing.assert_allclose(model.syn1, nodes, atol=3e-4)
    if model.negative:
        np.testing.assert_allclose(model.context_vectors, outputs, atol=3e-4)
    assert outputs.any() or nodes.any() or len(model.wv) == 1
    return {kind for kind, *_ in samples}


def two_topics(count=400):
    lottery = random.Random(0)
    topics = [["kot", "pies", "mysz", "koń"], ["Warszawa", "Kraków", "Łódź", "Gdańsk"]]
    return [" ".join(lottery.choices(topics[n % 2], k=8)) for n in range(count)]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("objective", OBJECTIVES)
@settings(max_examples=12)
@given(
    sentences=SENTENCES,
    size=st.sampled_from([1, 7, 8, 20, 100]),
    window=st.integers(1, 12),
    negative=st.integers(1, 13),
)
def test_every_step_and_the_loss_equal_the_twins(
    kernels, architecture, objective, sentences, size, window, negative
):
    options = (
        ({} if objective == "softmax" else {"negative": negative})
        | ARCHITECTURES[architecture]
        | OBJECTIVES[objective]
    )
    assert_trains_as_the_twin(
        sentences, vector_size=size, window=window, sample=0, epochs=2, alpha=0.02, **options
    )


def test_blocks_train_as_the_twin(kernels):
    options = {"vector_size": 9, "window": 2, "negative": 7, "sample": 1e-6, "epochs": 1, "alpha": 0.2}
    assert assert_trains_as_the_twin(prose(10_000), deterministic=True, **options) == {"pairs", "negatives"}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("kind", "targets"),
    [
        ("negatives", objectives.negative_targets(1, [4, 0, 1, 4, 2, 3, 3])),
        ("textbook", objectives.negative_targets(1, [4, 0, 1, 4, 2, 3, 3])),
        ("tree", objectives.huffman_paths([9, 5, 3, 2, 1])[4]),
        ("softmax", [(2, 1.0)]),
        ("pairs", [(2, 1.0), (0, 1.0), (2, 1.0)]),
    ],
)
def test_the_twins_steps_follow_the_gradient_by_finite_differences(architecture, kind, targets):
    options, words = {"cbow_mean": 1} | ARCHITECTURES[architecture], [3, 0, 1]
    if kind == "pairs" and not options["sg"]:
        targets = targets[:1]

    def step(tables, rate):
        return sgd_step(tables[0], words, [(STEPS[kind], tables[1], targets)], rate, **options)

    start = np.random.default_rng(0).normal(size=(2, 5, 4))
    nudges = 1e-6 * np.eye(start.size).reshape(-1, *start.shape)
    gradient = np.reshape(
        [(step(start + nudge, 0) - step(start - nudge, 0)) / 2e-6 for nudge in nudges], start.shape
    )
    # As in gensim, CBOW moves the neighbours so that their mean or sum follows its own gradient.
    gradient[0] *= {"skip-gram": 1, "mean": len(words), "sum": 1 / len(words)}[architecture]
    moved = start.copy()
    step(moved, 1e-7)
    assert np.abs(gradient).max() > 0.1
    np.testing.assert_allclose((start - moved) / 1e-7, gradient, atol=1e-4)


@given(sentences=SENTENCES)
def test_the_tree_is_the_twins(sentences):
    model = tm.Word2Vec(sentences, hs=1, min_count=1, sample=0, epochs=1, vector_size=1)
    paths, samples = objectives.huffman_paths(model.wv.counts.tolist()), samples_of(sentences, model, 0)
    assert sum(0.5 ** len(path) for path in paths) == 1
    assert [tree[2] for tree in samples[::2]] == [paths[negatives[2][0][0]] for negatives in samples[1::2]]


@given(sentences=SENTENCES, window=st.integers(1, 12), sg=st.booleans())
def test_windows_equal_the_twins(sentences, window, sg):
    model = tm.Word2Vec(
        sentences, sg=sg, window=window, shrink_windows=False, min_count=1, sample=0, epochs=1, vector_size=1
    )
    ids = [[model.wv.key_to_index[word] for word in sentence] for sentence in sentences]
    expected = [
        (batch, centre)
        for sentence in ids
        for context, centre in twin.windows(sentence, [window] * len(sentence))
        for batch in (minibatch.split_context(context) if sg else [context])
    ]
    assert sorted(
        (inputs, targets[0][0]) for _, inputs, targets, _ in samples_of(sentences, model, 0)
    ) == sorted(expected)


@pytest.mark.parametrize("sample", [0.01, 300, "auto"])
def test_samples_follow_their_distributions(sample):
    words = [f"w{rank}" for rank in range(1, 13) for _ in range(12_000 // rank**2)]
    random.Random(0).shuffle(words)
    model = tm.Word2Vec([words], sample=sample, epochs=10, window=3, vector_size=1)
    counts = model.wv.counts.astype(float)
    samples = [
        (inputs, [id for id, _ in targets], rate)
        for epoch in range(10)
        for _, inputs, targets, rate in samples_of([words], model, epoch)
    ]

    def assert_close(drawn, expected):
        tally = Counter(drawn)
        assert np.all(
            np.abs([tally[n] for n in range(len(expected))] - expected) <= 4.5 * np.sqrt(expected) + 3
        )

    assert_close(
        [outputs[0] for _, outputs, _ in samples], 10 * counts * twin.keep_probabilities(counts, sample)
    )
    assert_close(
        [id for _, outputs, _ in samples for id in outputs[1:]],
        5 * len(samples) * counts**0.75 / sum(counts**0.75),
    )
    assert_close([(len(inputs) - 1) // 2 for inputs, _, _ in samples], np.full(3, len(samples) / 3))
    rates = [rate for _, _, rate in samples]
    assert rates == sorted(rates, reverse=True)
    np.testing.assert_allclose(
        [rates[0], rates[len(rates) // 2], rates[-1]], [0.05, 0.025, 0.0001], atol=1e-3
    )


@pytest.mark.parametrize("train", [tm.Word2Vec, reference.Word2Vec, twin.TextbookWord2Vec])
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_words_of_one_topic_come_together(train, sg, objective):
    texts = map(str, two_topics(150))
    vectors = train(texts, vector_size=10, sample=0, epochs=2, sg=sg, **OBJECTIVES[objective]).wv
    assert {word for word, _ in vectors.most_similar("kot", topn=3)} == {"pies", "mysz", "koń"}
    assert vectors.similarity("łódź", "gdańsk") > vectors.similarity("łódź", "kot") + 0.3


@pytest.mark.parametrize("options", [{}, {"sg": 0}, {"hs": 1, "negative": 0}, {"deterministic": True}])
def test_threads_learn_too(options):
    texts = [text for pair in zip(two_topics(8000), prose(8000), strict=True) for text in pair]
    vectors = tm.Word2Vec(texts, vector_size=10, sample=0, epochs=3, workers=2, **options).wv
    assert {word for word, _ in vectors.most_similar("Warszawa", topn=3, restrict_vocab=12)} == {
        "kraków",
        "łódź",
        "gdańsk",
    }


@pytest.mark.parametrize("objective", [{}, OBJECTIVES["tree"], OBJECTIVES["both"]])
def test_skip_gram_learns_as_well_on_more_workers_than_cores(objective):
    """Sentences keep to one of 100 topics, of 40 words each."""
    lottery = np.random.default_rng(0)
    words = lottery.integers(100, size=(60_000, 1)) * 40 + lottery.integers(40, size=(60_000, 20))
    texts = [" ".join(map(str, sentence)) for sentence in words.tolist()]
    alone, crowded = (
        tm.Word2Vec(texts, vector_size=32, epochs=3, workers=workers, **objective) for workers in (1, 8)
    )
    assert crowded.losses == pytest.approx(alone.losses, rel=0.05)
    assert crowded.losses == sorted(crowded.losses, reverse=True)
    neighbours = crowded.wv.most_similar_batch([str(word) for word in range(4000)], topn=10)
    in_topic = [
        int(other) // 40 == word // 40 for word, nearest in enumerate(neighbours) for other, _ in nearest
    ]
    assert np.mean(in_topic) > 0.99


@pytest.mark.parametrize("options", [{}, {"sg": 0}, {"hs": 1}, {"max_final_vocab": 500}])
def test_deterministic_training_gives_the_same_bytes_on_any_threads(options):
    models = [
        tm.Word2Vec(prose(16_000), vector_size=8, epochs=1, deterministic=True, workers=workers, **options)
        for workers in (1, 2, 3)
    ]
    assert len({(m.wv.vectors.tobytes(), m.context_vectors.tobytes(), *m.losses) for m in models}) == 1


def test_gensims_two_steps_equal_one():
    model = tm.Word2Vec(vector_size=8, compute_loss=True, batch_words=10_000)
    model.build_vocab(prose(500), progress_per=5)
    known, read = model.train(prose(500), total_examples=model.corpus_count, epochs=model.epochs)
    assert np.array_equal(model.wv.vectors, tm.Word2Vec(iter(prose(500)), vector_size=8).wv.vectors)
    assert (model.corpus_count, known, read) == (500, 5 * model.wv.counts.sum(), 5 * model.corpus_total_words)
    assert model.losses == sorted(model.losses, reverse=True)
    with pytest.raises(tm.InputError, match="update=True"):
        model.build_vocab(prose(500))
    with pytest.raises(tm.InputError, match="generator"):
        model.train(iter([]))
    with pytest.raises(tm.InputError, match="build_vocab"):
        tm.Word2Vec().train(prose(500))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_further_training_adds_words_and_keeps_the_rest(objective, tmp_path):
    model = tm.Word2Vec(two_topics(), vector_size=10, sample=0, **OBJECTIVES[objective])
    before, more = model.wv, [text.replace("kot", "lis") for text in two_topics()[::2]]
    model.save(tmp_path / "model.tm")
    model.update(iter(more))
    assert model.wv.index_to_key == [*before.index_to_key, "lis"]
    assert np.array_equal(model.wv["łódź"], before["łódź"])
    assert model.wv.get_vecattr("pies", "count") == 2 * before.get_vecattr("pies", "count")
    assert model.wv.most_similar("lis", topn=1)[0][0] in {"kot", "pies", "mysz", "koń"}
    assert len(model.losses) == 10

    again = tm.load(tmp_path / "model.tm")
    again.build_vocab(more, update=True)
    again.train(more)
    assert np.array_equal(again.wv.vectors, model.wv.vectors)
    with pytest.warns(UserWarning, match="1 words reach min_count"):
        again.train([text.replace("kot", "wilk") for text in two_topics()])


def test_a_tiny_corpus_is_trained_and_its_tokens_keep_their_case():
    model = tm.Word2Vec([["Paris", "is", "big"], ["London", "is", "old"]], min_count=1)
    assert model.context_vectors.any(axis=1).all()
    assert np.array_equal(model.wv.embed(["Paris!"])[0], model.wv["Paris"])


def test_a_file_is_cut_as_the_models_first_texts_were(tmp_path):
    (tmp_path / "more.txt").write_text("Kot, Lis.")
    for first, expected in [("kot pies", ["lis"]), (["kot", "pies"], ["Kot,", "Lis."])]:
        model = tm.Word2Vec([first], min_count=1)
        model.update(corpus_file=tmp_path / "more.txt")
        assert model.wv.index_to_key[2:] == expected


def test_words_added_by_hand_can_be_trained():
    model = tm.Word2Vec(two_topics(), vector_size=4, hs=1)
    model.wv["lis"] = np.ones(4)
    assert model.context_vectors.shape == (9, 4)
    model.train(["lis kot"] * 50)
    assert not np.array_equal(model.wv["lis"], np.ones(4))


def test_both_tables_and_their_average():
    model = tm.Word2Vec(two_topics(), vector_size=10, sample=0)
    centre, context, average = (model.keyed_vectors(name) for name in ("centre", "context", "average"))
    assert np.array_equal(context.vectors, model.syn1neg)
    np.testing.assert_allclose(average["Łódź"], (centre["łódź"] + context["łódź"]) / 2)
    assert {word for word, _ in model.predict_output_word(["kot", "mysz"], 4)} == {
        "kot",
        "pies",
        "mysz",
        "koń",
    }
    with pytest.raises(tm.InputError, match="no context vectors"):
        tm.Word2Vec(two_topics(), hs=1, negative=0).keyed_vectors("average")


def test_the_vocabulary_can_be_limited():
    texts = [["a"] * 5 + ["b"] * 4 + ["c", "d"] * 3 + ["e"]]
    for package in (tm, reference):
        assert package.Word2Vec(texts, min_count=1, max_final_vocab=3).wv.index_to_key == ["a", "b"]
    rule = {"a": 1, "e": 2}
    assert list(tm.Word2Vec(texts, min_count=4, trim_rule=lambda word, *_: rule.get(word)).wv) == ["b", "e"]


def test_callbacks_see_each_epoch():
    seen = []

    class Gensims:
        def __getattr__(self, event):
            return lambda model: seen.append((event, len(model.losses), len(model.wv)))

    totals = []
    model = tm.Word2Vec(
        two_topics(),
        epochs=2,
        callbacks=[Gensims(), lambda model: totals.append(model.get_latest_training_loss())],
    )
    events = [
        ("train_begin", 0),
        ("epoch_begin", 0),
        ("epoch_end", 1),
        ("epoch_begin", 1),
        ("epoch_end", 2),
        ("train_end", 2),
    ]
    assert seen == [(f"on_{event}", done, 8) for event, done in events]
    assert 0 < totals[0] < totals[1]
    assert np.array_equal(model.wv.vectors, tm.Word2Vec(two_topics(), epochs=2).wv.vectors)


def stop_after(epochs, error):
    def callback(model):
        if len(model.losses) == epochs:
            raise error

    return [callback]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_interrupted_run_resumes_to_the_same_bytes(objective, tmp_path):
    options, path = {"vector_size": 6, "epochs": 4} | OBJECTIVES[objective], tmp_path / "checkpoint.tm"
    whole = tm.Word2Vec(prose(200), **options)
    with pytest.raises(KeyboardInterrupt):
        tm.Word2Vec(prose(200), checkpoint=path, callbacks=stop_after(2, KeyboardInterrupt), **options)
    assert tm.load(path).losses == whole.losses[:2]
    for texts, change in [(prose(201), {}), (prose(200), {"window": 2})]:
        with pytest.raises(tm.InputError, match="not the checkpoint of this"):
            tm.Word2Vec(texts, checkpoint=path, **options | change)
    seen = []
    model = tm.Word2Vec(prose(200), checkpoint=path, callbacks=[seen.append], **options)
    assert (len(seen), model.losses, model.wv.vectors.tobytes()) == (
        2,
        whole.losses,
        whole.wv.vectors.tobytes(),
    )

    whole.update(prose(200, seed=1))
    with pytest.raises(KeyboardInterrupt):
        model.update(prose(200, seed=1), checkpoint=path, callbacks=stop_after(5, KeyboardInterrupt))
    assert len(model.losses) == 4
    model.update(prose(200, seed=1), checkpoint=path)
    assert (model.wv.vectors.tobytes(), *model.wv.counts) == (whole.wv.vectors.tobytes(), *whole.wv.counts)


def test_a_failure_keeps_the_model_but_a_callbacks_own_error_keeps_its_epochs():
    model = tm.Word2Vec(two_topics(), epochs=1, sample=0)
    before = model.wv
    with pytest.raises(tm.InputError, match="diverged"):
        model.train(two_topics(), start_alpha=50, callbacks=[print])
    assert model.wv is before
    with pytest.raises(StopIteration):
        model.train(two_topics(), epochs=9, callbacks=stop_after(3, StopIteration))
    assert len(model.losses) == 3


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
        ({"corpus_file": "both.txt"}, "either sentences or corpus_file"),
        ({"sample": 1e-15}, "skipped every word"),
        ({"sentences": np.array([["a b"]])}, "ravel"),
        ({"size": 10}, "vector_size"),
        ({"max_vocab_size": 10}, "max_vocab_size=10 is not supported"),
        ({"bucket": 10}, "bucket"),
        ({"negative": 0}, "nothing would be trained"),
        ({"softmax": True, "hs": 1}, "conflicts"),
        ({"softmax": True, "min_count": 1, "sentences": [list(map(str, range(20_001)))]}, "at most 20,000"),
        ({"callbacks": [3]}, "callback"),
        ({"callbacks": 5}, "callbacks must be a list"),
        ({"trim_rule": 5}, "trim_rule must be a function"),
        ({"alpha": 500, "sample": 0, "softmax": True, "sg": 0}, "diverged"),
        ({"alpha": 50, "sample": 0}, "diverged.*lower alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"vector_size": 0}, "vector_size"),
        ({"workers": 0}, "workers"),
        ({"sg": 2}, "sg must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Word2Vec(**{"sentences": two_topics()} | arguments)


@pytest.mark.parametrize("objective", [{}, OBJECTIVES["tree"]])
def test_an_exploding_loss_is_divergence_while_the_weights_are_still_small(objective):
    """The rates go in small steps from those that learn to those that overflow."""
    texts, losses = prose(500), []
    for alpha in np.linspace(0.3, 0.6, 31):
        with suppress(tm.InputError):
            losses += tm.Word2Vec(texts, alpha=alpha, vector_size=16, epochs=1, sample=0, **objective).losses
    assert 0 < len(losses) < 31
    assert max(losses) < 300
