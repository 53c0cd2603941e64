import gzip
import itertools
import struct
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import textmill as tm
from fasttext_files import LOSSES, fasttext_file, loaded
from hypothesis import given, strategies as st
from samples import REVIEWS, prose
from test_runtime import ctrl_c_after
from textmill import reference

FRAGMENTS = [
    *["a", "b", "kot", "żółć", "北京", "🤗", "<", ">", "sixteen_bytes_xx", "ż" * 33, "x" * 300],
    *[" ", " ", " ", "\t", "\n", "\r", "\v", "\f", "\0", "\xa0", "\x1c"],
    *[" </s> ", "</s>", " __label__ham ", " __label__other", " #tag "],
]
TEXTS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), min_size=1, max_size=6)
QUANTIZATION = st.fixed_dictionaries(
    {
        "part_width": st.integers(1, 4),
        "qnorm": st.booleans(),
        "qout": st.booleans(),
        "kept_buckets": st.sampled_from([None, 0, 1, 20]),
    }
)
OPTIONS = st.fixed_dictionaries(
    {
        "labels": st.sampled_from([1, 2, 3, 20]).map(
            lambda count: ["__label__ham", "#tag", *(f"__label__{number}" for number in range(18))][:count]
        ),
        "dimension": st.sampled_from([1, 7, 16, 87]),
        "word_ngrams": st.integers(1, 4),
        "subwords": st.tuples(st.integers(0, 3), st.integers(0, 5)),
        "buckets": st.sampled_from([20, 1009]),
        "version": st.sampled_from([11, 12, 12]),
        "seed": st.integers(0, 99),
    }
)


@pytest.fixture(scope="module")
def model():
    return loaded(fasttext_file(prose(100)))


@pytest.mark.usefixtures("kernels")
@pytest.mark.parametrize("loss", LOSSES)
@given(texts=TEXTS, options=OPTIONS, quantization=st.just({}) | QUANTIZATION)
def test_it_agrees_with_its_twin(loss, texts, options, quantization):
    file = fasttext_file(texts[::2], loss=loss, **options, **quantization)
    fast, slow = loaded(file), loaded(file, reference.FastTextClassifier.load)
    assert fast.classes_.tolist() == slow.classes_.tolist()
    errors = np.abs(fast.predict_proba(texts) - slow.predict_proba(texts))
    if loss in ("ns", "ova"):
        # The twin's double precision can put a score on the next step of the sigmoid's table.
        assert errors.max() < 0.008
        assert np.count_nonzero(errors > 1e-4) <= 1
    else:
        assert errors.max() < 1e-4


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("k", "threshold"), [(1, 0), (3, 0), (None, 0), (99, 0.2), (2, 0.4), (1, 1)])
def test_top_and_predict_follow_the_probabilities(loss, k, threshold):
    model, texts = loaded(fasttext_file(prose(100), loss=loss)), prose(200)
    rows = model.predict_proba(texts).tolist()
    for ranking, row in zip(model.top(texts, k, threshold), rows, strict=True):
        expected = sorted((value for value in row if value >= threshold), reverse=True)[:k]
        assert [probability for _, probability in ranking] == expected
        assert set(ranking) <= set(zip(model.classes_, row, strict=True))
    assert model.predict(texts).tolist() == [label for ((label, _),) in model.top(texts)]


@pytest.mark.parametrize("loss", ["hs", "ova"])
def test_a_long_text_agrees_with_the_twin(loss):
    file, texts = fasttext_file(prose(100), loss=loss), [" ".join(prose(150)), "ż" * 5000]
    expected = loaded(file, reference.FastTextClassifier.load).predict_proba(texts)
    np.testing.assert_allclose(loaded(file).predict_proba(texts), expected, atol=1e-4)


def test_threads_and_caches_change_no_bit():
    file = fasttext_file(prose(100), dimension=9)
    expected = loaded(file).predict_proba(prose())
    tm.set_threads(1)
    # The cache is now too small for these words.
    tm.set_memory("1kB")
    model = loaded(file)
    assert np.array_equal(model.predict_proba(prose()), expected)
    assert np.array_equal([model.predict_proba([text])[0] for text in prose()[:99]], expected[:99])


def test_it_takes_texts_in_every_form(model, tmp_path):
    texts, path = prose(500), tmp_path / "texts.txt"
    path.write_text("\n".join(texts), encoding="utf-8")
    forms = [iter(texts), pd.Series(texts), pa.array(texts), tm.Corpus(path), path, map(str.split, texts)]
    for form in forms:
        assert np.array_equal(model.predict_proba(form), model.predict_proba(texts))
    assert (model.predict([]).shape, model.predict_proba([]).shape, model.top([])) == ((0,), (0, 5), [])
    with pytest.raises(tm.InputError, match=r"pass \[text\]"):
        model.predict("one text")


def test_a_line_break_is_a_space(model):
    assert model.top(["ka\nto\r\n\nmi\n"], 5) == model.top(["ka to mi"], 5)


@pytest.mark.parametrize("options", [{"k": 0}, {"k": -1}, {"k": 1.5}, {"threshold": 50}])
def test_bad_parameters_are_refused_by_name(model, options):
    with pytest.raises(tm.InputError, match=f"{next(iter(options))} must be"):
        model.top(REVIEWS, **options)


def test_score_takes_one_label_or_several(model, tmp_path):
    first, second, third = model.predict(REVIEWS).tolist()
    assert model.score(REVIEWS, pd.Series([first, f"__label__{second}", "none"])) == 2 / 3
    assert model.score(REVIEWS, pa.array([["none", first], [], [third]])) == 2 / 3
    lines = f"__label__{first} {REVIEWS[0]}\n__label__none {REVIEWS[1]}\n"
    (tmp_path / "test.txt").write_text(lines, encoding="utf-8")
    assert model.score(tm.Corpus(tmp_path / "test.txt", format="fasttext")) == 1 / 2
    for y, message in [(None, "needs labels"), (["ham"], "3 texts but 1 labels"), ("ham", "must be a list")]:
        with pytest.raises(tm.InputError, match=message):
            model.score(REVIEWS, y)


def test_entries_that_are_not_utf8_stay_apart():
    file = fasttext_file(
        ["caf\udce9"], labels=["__label__\udce9", "__label__\udce8"], subwords=(0, 0), word_ngrams=1
    )
    model = loaded(file)
    assert model.classes_.tolist() == [r"\xe8", r"\xe9"]
    assert model.top(["caf\ufffd"], 2) == model.top([""], 2)


def test_files_are_recognised_by_contents_or_name(model, tmp_path):
    file = fasttext_file(prose(100))
    (tmp_path / "news.model").write_bytes(file)
    (tmp_path / "news.ftz.gz").write_bytes(gzip.compress(file))
    model.save(tmp_path / "news.tm")
    with zipfile.ZipFile(tmp_path / "news.zip", "w") as archive:
        archive.writestr("news.bin", file)
    models = [tm.load(tmp_path / name) for name in ("news.model", "news.ftz.gz", "news.tm")]
    for other in [*models, tm.FastTextClassifier.load(tmp_path / "news.zip")]:
        assert other.top(REVIEWS, 5) == model.top(REVIEWS, 5)


def with_number(file, offset, number, layout="<i"):
    return file[:offset] + struct.pack(layout, number) + file[offset + struct.calcsize(layout) :]


FILE = fasttext_file(REVIEWS)
INPUT_SHAPE = FILE.index(b"__label__0") + 21
INPUT_ROWS = struct.unpack_from("<q", FILE, INPUT_SHAPE)[0]
# Its sizes agree with each other, and call for 500 terabytes.
HUGE = with_number(with_number(FILE, 8, 2**16), 40, 2**31 - 1)
HUGE = with_number(with_number(HUGE, INPUT_SHAPE, INPUT_ROWS - 50 + 2**31 - 1, "<q"), INPUT_SHAPE + 8, 2**16)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><title>Not Found</title>", "not a fastText model"),
        (FILE[8:], "before version 11"),
        (with_number(FILE, 4, 10), "before version 11"),
        (with_number(FILE, 4, 13), "version 13"),
        (with_number(FILE, 36, 2), "unsupervised"),
        (with_number(FILE, 8, -1), "dimension"),
        (with_number(FILE, 32, 9), "loss"),
        (with_number(FILE, 40, 0), "no buckets"),
        (with_number(FILE, 48, 10**6), "n-grams are longer"),
        (with_number(FILE, 64, 2**31 - 1), "sizes disagree"),
        (with_number(FILE, 84, 2**62, "<q"), "sizes disagree"),
        (with_number(FILE, INPUT_SHAPE, 2**40, "<q"), "matrix's size"),
        (with_number(FILE, len(FILE) - 4, np.nan, "<f"), "NaN"),
        (fasttext_file(REVIEWS, labels=()), "no labels"),
        (HUGE, "cut off"),
        (FILE[:100], "cut off"),
        (FILE[:-1], "cut off"),
        (gzip.compress(FILE)[:-8] + bytes(8), "gzip data is cut off or damaged"),
    ],
)
def test_other_files_are_refused_by_cause(file, cause):
    with pytest.raises(tm.FormatError, match=rf"model\.bin.*{cause}"):
        loaded(file)


def test_ctrl_c_stops_an_endless_corpus(model):
    with ctrl_c_after(0.2):
        model.predict(itertools.cycle(prose()))


@pytest.mark.parametrize("part", ["x", "x "])
def test_ctrl_c_stops_one_long_text(part):
    model = loaded(fasttext_file(REVIEWS, subwords=(1, 255), word_ngrams=255))
    expected = model.top(REVIEWS)
    with ctrl_c_after(0.2):
        model.predict([part * 20_000_000])
    assert model.top(REVIEWS) == expected
