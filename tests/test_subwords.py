"""FastText, and vectors for words that were never seen."""

import functools
import gzip
import io
import itertools

import numpy as np
import pytest
import textmill as tm
from click.testing import CliRunner
from hypothesis import given, settings, strategies as st
from samples import prose
from test_word2vec import ARCHITECTURES, STEPS, samples_of, sgd_step
from textmill import _core
from textmill._base import progress
from textmill.cli import textmill
from textmill.corpus import inputs
from textmill.reference.minibatch import merged_change
from textmill.reference.subwords import Subwords, Window
from textmill.word2vec import state

WORDS = ["kot", "koty", "kotek", "żółw", "żółwie", "北京", "aaaaa", "a", "</s>"]
SENTENCES = st.lists(st.lists(st.sampled_from(WORDS), min_size=2, max_size=25), min_size=1, max_size=4)
ANIMALS = ["kot", "kotek", "kotka", "pies", "piesek"]
TOWNS = ["warszawa", "warszawie", "kraków", "krakowa", "opole"]


def twin_of(model, folder):
    """From the input matrix of the model's .bin file, which is followed by 17 bytes and the output matrix."""
    twin = Subwords(model.wv.index_to_key, model.vector_size, model.min_n, model.max_n, model.bucket)
    model.save_fasttext(folder / "model.bin")
    before_outputs = (folder / "model.bin").read_bytes()[: -17 - model.wv.vectors.nbytes]
    twin.table[:] = np.frombuffer(before_outputs[-4 * twin.table.size :], np.float32).reshape(
        twin.table.shape
    )
    return twin


def assert_trains_as_the_twin(sentences, folder, **options):
    model = tm.FastText(min_count=1, sample=0, epochs=1, **options)
    model.build_vocab(sentences)
    twin, outputs = twin_of(model, folder), np.zeros(model.wv.vectors.shape)
    window = Window(twin, 2 * model.window + 1)
    model.train(sentences)
    for kind, rows, targets, rate in samples_of(sentences, model, 0):
        if kind == "enter":
            window.enter(rows[0], twin.words[rows[1]])
        elif kind == "leave":
            window.leave(rows[0], twin.words[rows[1]], rows[2])
        else:
            sgd_step(window.table, rows, [(STEPS[kind], outputs, targets)], rate, model.sg, model.cbow_mean)
    words = [*twin.words, "kotki", "żółty", "南京"]
    np.testing.assert_allclose(model.wv[words], list(map(twin.vector, words)), atol=2e-5)
    np.testing.assert_allclose(model.context_vectors, outputs, atol=2e-5)
    return twin


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=15)
@given(
    sentences=SENTENCES,
    size=st.sampled_from([1, 20, 100, 130]),
    window=st.integers(1, 12),
    min_n=st.integers(1, 3),
    bucket=st.sampled_from([3, 500]),
)
def test_every_step_equals_the_twins(kernels, tmp_path, architecture, sentences, size, window, min_n, bucket):
    options = {"vector_size": size, "window": window, "min_n": min_n, "bucket": bucket}
    assert_trains_as_the_twin(sentences, tmp_path, **options, **ARCHITECTURES[architecture])


def test_hot_ngrams_train_as_the_twins(kernels, tmp_path):
    words = ["".join(letters) + "ing" for letters in itertools.product("abcde", repeat=3)]
    sentences = np.random.default_rng(0).choice(words, (100, 20)).tolist()
    twin = assert_trains_as_the_twin(sentences, tmp_path, vector_size=8, bucket=5000, alpha=0.1)
    assert max(twin.uses.values()) > 100


@pytest.fixture
def model():
    lottery = np.random.default_rng(0)
    texts = [" ".join(lottery.choice(topic, 8)) for _ in range(300) for topic in (ANIMALS, TOWNS)]
    return tm.FastText(texts, vector_size=10, sample=0, bucket=20_000)


def test_any_word_has_a_vector(model):
    wv = model.wv
    assert "Kotki" in wv
    assert not wv.has_index_for("kotki")
    assert wv["Kotki"].tolist() == wv["kotki"].tolist() == wv[["kot", "kotki"]][1].tolist()
    assert {word for word, _ in wv.most_similar("kotki", topn=5)} == set(ANIMALS)
    assert wv.most_similar_batch(["warszawy"]) == [wv.most_similar("warszawy")]
    assert wv.similarity("warszawy", "krakowie") > 0.9 > wv.similarity("warszawy", "kotki")
    assert wv.doesnt_match(["warszawy", "krakowie", "kotki"]) == "kotki"
    assert set(wv.closer_than("kotki", "warszawy")) >= set(ANIMALS)
    assert not wv["北京"].any()
    with pytest.raises(KeyError):
        wv.get_index("kotki")


@pytest.mark.parametrize("copies", [1, 1000])
def test_a_texts_vector_counts_unseen_words(model, copies):
    expected = model.wv[["kot", "warszawy"]].mean(axis=0)
    for text in ("Kot, Warszawy 北京", ["Kot", "Warszawy"]):
        np.testing.assert_allclose(model.wv.embed([text] * copies)[-1], expected, atol=1e-6)


def test_evaluation_knows_unseen_words_unless_it_is_restricted(model, tmp_path):
    (tmp_path / "pairs").write_text("kot\tkotki\t9\nkot\twarszawy\t1\nkot\tpies\t8\nkot\topole\t2\n")
    (tmp_path / "analogies").write_text("kotki kot pieski pies\nkot pies kotek kotki\n")
    assert model.wv.evaluate_word_pairs(tmp_path / "pairs").coverage == 1
    assert model.wv.evaluate_word_analogies(tmp_path / "analogies").coverage == 0.5
    model.wv["ostatni"] = np.ones(10)
    assert model.wv.evaluate_word_pairs(tmp_path / "pairs", restrict_vocab=10).coverage == 0.5


def test_a_guide_steers_to_unseen_words(model):
    lm = tm.LanguageModel.train(["kot i kotki", "kot i warszawy"] * 9, 2, smoothing="mle")
    made = [lm.generate("kot i", guide=model.wv, strength=20, seed=seed) for seed in range(20)]
    assert set(made) == {"kot i kotki"}


def test_more_text_keeps_what_was_learned_and_what_was_set(model):
    model.wv["kot"] = np.ones(10)
    model.wv["dodany"] = -np.ones(10)
    words = model.wv.index_to_key
    before = model.wv[words]
    model.build_vocab(["kotki warszawy"] * 5, update=True)
    np.testing.assert_allclose(model.wv[words], before, atol=1e-5)
    assert model.wv.similarity("warszawy", "opole") > 0.9
    model.max_n = 5
    with pytest.raises(tm.InputError, match="max_n"):
        model.update(["kot pies"] * 5)


def test_a_checkpoint_goes_on_to_the_same_vectors(tmp_path):
    def train(**options):
        return tm.FastText(prose(200), vector_size=8, epochs=3, **options)

    with pytest.raises(ZeroDivisionError):
        train(checkpoint=tmp_path / "run.tm", callbacks=lambda _: 1 / 0)
    resumed, whole = train(checkpoint=tmp_path / "run.tm"), train()
    assert resumed.wv[["ka", "nigdy"]].tobytes() == whole.wv[["ka", "nigdy"]].tobytes()
    assert resumed.losses == whole.losses


def test_a_bin_file_gives_the_vectors_back(model, tmp_path):
    model.save_fasttext(tmp_path / "m.bin")
    model.wv.save_fasttext(tmp_path / "m.bin.gz")
    assert gzip.decompress((tmp_path / "m.bin.gz").read_bytes())[:4] == (tmp_path / "m.bin").read_bytes()[:4]
    words = [*model.wv.index_to_key[:3], "kotki"]
    for wv in (tm.load(tmp_path / "m.bin"), tm.KeyedVectors.load(tmp_path / "m.bin.gz", limit=3)):
        np.testing.assert_allclose(wv[words], model.wv[words], atol=1e-6)
        assert wv.counts[:3].tolist() == model.wv.counts[:3].tolist()
    assert len(wv) == 3
    (tmp_path / "cut.bin").write_bytes((tmp_path / "m.bin").read_bytes()[:-1])
    with pytest.raises(tm.FormatError, match="cut off"):
        tm.KeyedVectors.load(tmp_path / "cut.bin")
    with pytest.raises(tm.InputError, match="no character n-grams"):
        model.keyed_vectors("context").save_fasttext(tmp_path / "other.bin")


def test_the_command_line_writes_and_reads_bin_files(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(prose(200)), encoding="utf-8")
    for command in (
        "train {0}/text.txt -o {0}/m.bin --subwords --bucket 999 --vector-size 8",
        "convert {0}/m.bin -o {0}/few.bin --limit 5",
        "similar {0}/few.bin nigdy",
    ):
        result = CliRunner().invoke(textmill, "vectors " + command.format(tmp_path))
        assert result.exit_code == 0, result.output
    assert result.output.count("nigdy") == 5


def test_one_bar_shows_every_epoch(monkeypatch):
    terminal, bars, new_bar = io.StringIO(), [], progress._new_bar
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)
    monkeypatch.setattr(progress, "_new_bar", lambda: bars.append(new_bar()) or bars[-1])
    tm.FastText(prose(50), vector_size=4, epochs=3)
    [task] = [task for bar in bars for task in bar.tasks if task.fields["stage"] == "training"]
    assert (task.completed, task.total) == (3, 3)
    assert all(f"epoch {epoch} of 3" in terminal.getvalue() for epoch in (1, 2, 3))


def test_copies_changes_merge_by_the_formula():
    sentences = [text.split() for text in prose(60)]
    model = tm.Word2Vec(vector_size=20, min_count=1, sample=0)
    model.build_vocab(sentences)
    network = state.network_for(model._state, model._state.vocabulary(), model.parameters)
    before, proposals, steps = model.wv.vectors, [], []
    for share in (sentences[:20], sentences[20:], sentences[:20]):
        ids = _core.IdCorpus(inputs.source(share), tm.Analyzer().core, True, 1)
        ids.adopt(model._state.vocabulary().words, 1)
        epoch = state.epoch_options(model.parameters, 0, 0)
        proposals.append(network.propose(ids, epoch, 1)[1])
        alone = state.network_for(model._state, model._state.vocabulary(), model.parameters)
        alone.train(ids, epoch, 1)
        steps.append(state.taken_from(alone, model._state).wv.vectors.astype(float) - before)
    network.apply(functools.reduce(functools.partial(_core.merged_changes, 20), proposals))
    moved = state.taken_from(network, model._state).wv.vectors - before
    np.testing.assert_allclose(moved, merged_change(steps), rtol=0.02, atol=0.05 * np.abs(moved).mean())
