"""Scoring with KenLM's probing binaries."""

import pickle
import struct

import numpy as np
import pytest
import textmill as tm
from click.testing import CliRunner
from hypothesis import given, strategies as st
from kenlm_files import save_probing
from samples import prose
from textmill.cli import textmill

WORDS = st.sampled_from(["a", "b", "c", "żółw", "a-word-of-many-bytes"])
LINES = st.lists(st.lists(WORDS, min_size=4, max_size=12).map(" ".join), min_size=1, max_size=8)


@given(training=LINES, texts=LINES, order=st.integers(2, 5), markers=st.booleans())
def test_it_scores_as_the_model_that_it_was_made_of(tmp_path, training, texts, order, markers):
    listed = tm.LanguageModel.train(training, order, analyzer=tm.Analyzer.whitespace())
    hashed, texts = tm.load(save_probing(listed, tmp_path / "lm.bin")), [*texts, "a new b", ""]
    assert hashed.sizes == listed.sizes
    for text in texts:
        expected = listed.full_scores(text, markers, markers)
        np.testing.assert_allclose(hashed.full_scores(text, markers, markers), expected, atol=1e-5)
        state, words = hashed.begin_state(markers), text.split()
        for at, word in enumerate(words):
            score, state = hashed.advance(state, word)
            assert score == pytest.approx(expected[at].log10, abs=1e-5)
            assert hashed.prob(word, words[:at]) == pytest.approx(listed.prob(word, words[:at]), rel=1e-4)
            assert (word in hashed) == (word in listed)
    for batch in (texts * 200, [text.split() for text in texts]):
        np.testing.assert_allclose(hashed.score_batch(batch), listed.score_batch(batch), atol=1e-4)


@pytest.fixture
def binary(tmp_path):
    return save_probing(tm.LanguageModel.train(prose(100)), tmp_path / "lm.bin")


def test_it_takes_a_way_to_read_text_and_keeps_it_in_a_pickle(binary):
    listed = tm.LanguageModel.train(prose(100))
    hashed = pickle.loads(
        pickle.dumps(tm.LanguageModel.load(binary, analyzer=listed.analyzer, sentences="split"))
    )
    texts = [" ".join(prose(9)), *prose(9, seed=1)]
    np.testing.assert_allclose(hashed.perplexities(texts), listed.perplexities(texts), rtol=1e-4)


def test_it_cleans_by_a_tokenizers_tokens(tmp_path):
    tokenizer = tm.Tokenizer.train(prose(100), 300)
    tokenizer.save(tmp_path / "t.json")
    save_probing(tm.LanguageModel.train(prose(100), analyzer=tokenizer), tmp_path / "lm.bin")
    (tmp_path / "in.txt").write_text("\n".join([*prose(5), "QQ XX ZZ 99"]), encoding="utf-8")
    command = "clean {0}/in.txt --unit line -o {0}/out.txt"
    command += " --language-model {0}/lm.bin --tokenizer {0}/t.json --perplexity 0 100"
    result = CliRunner().invoke(textmill, command.format(tmp_path))
    assert result.exit_code == 0, result.output
    assert list(tm.Corpus(tmp_path / "out.txt")) == prose(5)


@pytest.mark.parametrize(
    "call",
    [
        lambda lm, _: lm.generate(),
        lambda lm, _: lm.next_words("ka"),
        lambda lm, _: lm.words,
        lambda lm, folder: lm.save(folder / "lm.tm"),
        lambda lm, folder: lm.save_arpa(folder / "lm.arpa"),
        lambda lm, _: tm.LanguageModel.mix([lm, lm]),
    ],
)
def test_what_needs_the_words_is_refused_by_cause(binary, call):
    with pytest.raises(tm.InputError, match="only hashes"):
        call(tm.load(binary), binary.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file[:-1], "cut off"),
        (lambda file: file[:96] + struct.pack("<I", 3) + file[100:], "trie"),
        (lambda file: file.replace(b"version 5", b"version 4"), "another version"),
        (lambda file: file[:108] + struct.pack("<Q", 2**63) + file[116:], "cut off"),
    ],
)
def test_other_files_are_refused_by_name(binary, change, message):
    binary.write_bytes(change(binary.read_bytes()))
    with pytest.raises(tm.FormatError, match=message):
        tm.load(binary)
