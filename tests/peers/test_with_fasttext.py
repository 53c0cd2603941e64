"""FastTextClassifier and the vectors of character n-grams, beside fastText's own code."""

import fasttext
import numpy as np
import pytest
import textmill as tm
from fasttext_files import LOSSES, fasttext_file, loaded
from gensim.models.fasttext import load_facebook_model
from samples import prose

ODD_TEXTS = ["", " ", "ka\0to\tmi\r", "ka </s> to", "ka __label__1 __label__new to", "北京" * 99]
# With fewer than 11 threads, fastText leaves part of a new matrix uninitialized, and may then fail on a NaN.
TRAINING = {"thread": 12, "verbose": 0, "dim": 11, "epoch": 8, "lr": 0.5, "bucket": 500, "minCount": 4}


def assert_same_answers(ours, theirs, texts):
    """Returns the share of the texts that get another label, which only a tie within the tolerance excuses."""
    columns = {f"__label__{label}": column for column, label in enumerate(ours.classes_)}
    expected = np.zeros((len(texts), len(columns)))
    for row, labels, probabilities in zip(expected, *theirs.predict(texts, k=-1), strict=True):
        row[[columns[label] for label in labels]] = probabilities
    np.testing.assert_allclose(ours.predict_proba(texts), expected, rtol=0, atol=1e-4)

    our_best = np.searchsorted(ours.classes_, ours.predict(texts))
    their_best = [columns[label] for (label,) in theirs.predict(texts)[0]]
    assert np.all(expected[range(len(texts)), our_best] > expected.max(axis=1) - 1e-4)
    return np.mean(our_best != their_best)


@pytest.mark.parametrize(
    ("name", "corpus", "count"),
    [
        ("lid.176.ftz", "multi", 10_000),
        ("cooking.model.bin", "en", 500),
        ("pang_lee_polarity_fasttext.bin", "en", 500),
    ],
)
def test_published_models(shared, lines_of, whole, name, corpus, count):
    path, lines = shared / "formats/fasttext" / name, lines_of(corpus, 4)
    lines = lines if whole and corpus == "multi" else lines[:: len(lines) // count][:count]
    texts = [line.removesuffix("\n") for line in lines] + ODD_TEXTS
    assert assert_same_answers(tm.load(path), fasttext.load_model(str(path)), texts) == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("crime-and-punishment.bin", "unsupervised"),
        ("lee_fasttext_new.bin", "unsupervised"),
        ("lee_fasttext.bin", "before version 11"),
    ],
)
def test_published_files_that_are_no_classifiers(shared, name, cause):
    with pytest.raises(tm.FormatError, match=cause):
        tm.FastTextClassifier.load(shared / "formats/fasttext" / name)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("labels", "ngrams", "quantization"),
    [
        (3, {"wordNgrams": 2}, {"dsub": 4}),
        # Quantizing the output takes at least 256 labels.
        (260, {"wordNgrams": 3, "minn": 1, "maxn": 4}, {"qnorm": True, "qout": True, "cutoff": 300}),
    ],
    ids=["words", "subwords"],
)
def test_models_that_fasttext_trains(loss, labels, ngrams, quantization, tmp_path):
    lines = [f"__label__{row % labels} w{row % labels} {text}\n" for row, text in enumerate(prose(600))]
    (tmp_path / "train.txt").write_text("".join(lines), encoding="utf-8")
    theirs = fasttext.train_supervised(str(tmp_path / "train.txt"), loss=loss, **TRAINING, **ngrams)
    texts = [f"w{row % labels} {text}" for row, text in enumerate(prose(900)[500:])] + ODD_TEXTS
    for name in ("model.bin", "model.ftz"):
        if name == "model.ftz":
            theirs.quantize(**quantization)
        theirs.save_model(str(tmp_path / name))
        assert assert_same_answers(tm.load(tmp_path / name), theirs, texts) < 0.01


@pytest.mark.parametrize("options", [{"version": 11}, {"loss": "hs", "part_width": 2, "kept_buckets": 0}])
def test_files_that_fasttext_no_longer_writes(options):
    file = fasttext_file(prose(100), **options)
    assert assert_same_answers(loaded(file), loaded(file, fasttext.load_model), prose(100) + ODD_TEXTS) == 0


UNSEEN = ["neverseen", "niewidziałem", "никогда", "从未见过", "a", "🙂", "x" * 3000]


def assert_same_vectors(ours, theirs):
    words = [*ours.index_to_key, *UNSEEN]
    np.testing.assert_allclose(ours[words], [theirs[word] for word in words], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "crime-and-punishment.bin",
        "lee_fasttext_new.bin",
        "toy-model.bin",
        "cooking.model.bin",
        "pang_lee_polarity_fasttext.bin",
        "lid.176.ftz",
    ],
)
@pytest.mark.filterwarnings("ignore:.*not valid UTF-8")
def test_published_files_give_fasttexts_vectors(shared, name):
    path = shared / "formats/fasttext" / name
    assert_same_vectors(tm.KeyedVectors.load(path), fasttext.load_model(str(path)))


@pytest.mark.parametrize(
    "options", [{}, {"sg": 0, "hs": 1, "negative": 0}, {"min_n": 1, "max_n": 2}, {"max_n": 0}]
)
def test_fasttext_and_gensim_read_what_we_write(options, tmp_path):
    model = tm.FastText(prose(500), vector_size=10, bucket=30_000, **options)
    model.wv["dodane"] = np.ones(10)
    model.save_fasttext(tmp_path / "model.bin")
    assert_same_vectors(model.wv, fasttext.load_model(str(tmp_path / "model.bin")))
    if model.max_n:
        assert_same_vectors(model.wv, load_facebook_model(tmp_path / "model.bin").wv)
