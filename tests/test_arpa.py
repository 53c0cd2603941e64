import gzip
from pathlib import Path

import pytest
import textmill as tm
from click.testing import CliRunner
from samples import prose
from textmill import cli

ARPA = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-0.5\ta\t-0.25
-0.75\tb\xa0b

\\2-grams:
-0.125\t<s> a\t-1
-0.25\ta </s>

\\3-grams:
-0.0625\t<s> a b\xa0b

\\end\\
"""
WORDS = ["a", "b\xa0b", "x"]


@pytest.fixture
def load(tmp_path):
    def load(contents):
        (tmp_path / "model.arpa").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tm.LanguageModel.load(tmp_path / "model.arpa")

    return load


@pytest.mark.parametrize(
    "contents",
    [
        ARPA,
        "The \\data\\ line comes below.\n\\made by hand\n\n" + ARPA + "trailing words",
        "\ufeff" + ARPA.replace("\n", " \r\n").rstrip(),
        ARPA.replace("\t", "  ").replace("=", " =    ").replace("\n\n", "\n"),
        ARPA.replace("<unk>", "<UNK>"),
        ARPA.replace("3=1\n", "3=1\nngram 4=0\n").replace("\\end", "\\4-grams:\n\\end"),
        ARPA.replace("3=1\n", "3=1\nngram 4=0\n"),
        ARPA.encode("utf-16"),
        gzip.compress(ARPA.encode()),
    ],
    ids=range(9),
)
def test_files_as_people_save_them_load_though_a_suffix_is_pruned(load, contents):
    assert load(contents).full_scores(WORDS) == [
        (-0.125, 2, False),
        (-0.0625, 3, False),
        (-2, 1, True),
        (-1, 1, False),
    ]
    assert load(contents).score("a a") == -0.125 + (-1 - 0.25 - 0.5) - 0.25


def test_without_unk_an_unknown_word_scores_minus_100(load):
    assert load(ARPA.replace("-2\t<unk>\n", "").replace("1=5", "1=4")).score("x", False, False) == -100


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (ARPA.replace("2=2", "2=3"), "line 13: the header says 3 2-grams, but there are 2"),
        (ARPA.replace("2=2", "2=1000000000000"), "header says 1000000000000"),
        (ARPA.replace("\\end\\", ""), r"no \\end\\ line"),
        (ARPA[: ARPA.index("\\3")], "section is missing"),
        (ARPA.replace("ngram 3=1\n", ""), r"expected \\end\\"),
        (ARPA.replace("ngram 2", "ngram 7"), "line 3: expected `ngram 2=`"),
        (ARPA.replace("-0.25\ta </s>", "nan\ta </s>"), "line 15: expected a log10"),
        (ARPA.replace("a </s>", "a"), "line 15: expected"),
        (ARPA.replace("a </s>", "a c"), 'line 15: the word "c" is not among'),
        (ARPA.replace("<s> a b", "a a b"), "line 18: .*first 2 words"),
        (ARPA.replace("a </s>", "<s> a"), "2-gram twice"),
        (ARPA.replace("\tb\xa0b", "\ta"), '"a" twice'),
        ("iARPA\n" + ARPA, "iARPA.*compile-lm"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0\0\0", "cut off"),
        ("", r"no \\data\\ line"),
    ],
    ids=range(15),
)
def test_bad_files_are_refused_with_the_cause(load, contents, message):
    with pytest.raises(tm.FormatError, match=message):
        load(contents)


@pytest.mark.parametrize(
    ("order", "name", "options"),
    [(1, "a", {}), (3, "a.zst", {"min_count": 2}), (7, "a.gz", {"prune": [0, 1]})],
)
def test_what_is_written_is_read_back_exactly(order, name, options, tmp_path):
    lm = tm.LanguageModel.train(prose(3000), order, **options)
    lm.save_arpa(tmp_path / name)
    loaded, texts = (
        tm.LanguageModel.load(tmp_path / name, analyzer=lm.analyzer),
        prose(50) + prose(50, seed=1),
    )
    assert (loaded.sizes, *loaded.score_batch(texts)) == (lm.sizes, *lm.score_batch(texts))
    assert dict(loaded.next_words("ka to", None)) == dict(lm.next_words("ka to", None))


@pytest.mark.parametrize(
    ("word", "smoothing", "message"),
    [("a b", "mle", '"a b"'), ("<s>", "mle", '"<s>"'), ("a", "add-k", "add-k")],
)
def test_what_arpa_cannot_hold_leaves_no_file(word, smoothing, message, tmp_path):
    with pytest.raises(tm.InputError, match=message):
        tm.LanguageModel.train([[word]], smoothing=smoothing).save_arpa(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_a_backoff_too_large_for_a_float_gives_infinity(tmp_path):
    unigrams, bigrams = "-1 <s> 0\n-1 </s>\n-1 a 400\n", "-1 <s> a\n"
    (tmp_path / "lm.arpa").write_text(
        f"\\data\\\nngram 1=3\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n{bigrams}\n\\end\\\n"
    )
    lm = tm.LanguageModel.load(tmp_path / "lm.arpa")
    assert lm.prob("a", ["a"]) == dict(lm.next_words("a"))["a"] == float("inf")


@pytest.mark.parametrize(
    "analyzer",
    [None, tm.Analyzer(stemmer="polish", keep_words=["ka-to"]), tm.Analyzer.whitespace(lowercase=True)],
    ids=repr,
)
@pytest.mark.parametrize("smoothing", ["kneser-ney", "mle"])
def test_a_round_trip_keeps_the_analyzer_and_the_scores(analyzer, smoothing, tmp_path):
    lm = tm.LanguageModel.train(prose(300), 3, analyzer=analyzer, smoothing=smoothing)
    lm.save_arpa(tmp_path / "lm.arpa")
    loaded, texts = tm.LanguageModel.load(tmp_path / "lm.arpa"), prose(20) + prose(20, seed=1)
    assert repr(loaded.analyzer) == repr(lm.analyzer)
    assert loaded.score_batch(texts).tolist() == lm.score_batch(texts).tolist()


@pytest.fixture
def model_of_tokens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tokenizer = tm.Tokenizer.train(prose(200), 400)
    tokenizer.save("tokenizer.json")
    model = tm.LanguageModel.train(prose(200), 3, analyzer=tokenizer)
    model.save_arpa("lm.arpa")
    return model


def test_a_model_of_tokens_asks_for_its_tokenizer(model_of_tokens):
    with pytest.raises(tm.FormatError, match="give that Tokenizer"):
        tm.LanguageModel.load("lm.arpa")
    loaded = tm.LanguageModel.load("lm.arpa", analyzer=model_of_tokens.analyzer)
    assert loaded.score(prose(1)[0]) == model_of_tokens.score(prose(1)[0])


@pytest.mark.parametrize("dedup", ["none", "0.9"])
def test_clean_gives_the_tokenizer_to_the_model(model_of_tokens, dedup):
    texts = list(dict.fromkeys(text for text in prose(200) if text.count(" ") > 5))
    Path("own.txt").write_text("\n".join(texts), encoding="utf-8")
    options = f"--language-model lm.arpa --tokenizer tokenizer.json --perplexity 0 50 --dedup {dedup}"
    assert CliRunner().invoke(cli.textmill, f"clean own.txt --unit line -o kept.txt {options}").exit_code == 0
    assert list(tm.Corpus("kept.txt")) == texts


def test_every_use_of_perplexity_tells_of_many_unknown_words(load, tmp_path):
    model, texts = load(ARPA), prose(50)
    with pytest.warns(UserWarning, match="unknown"):
        model.perplexities(texts)
    with pytest.warns(UserWarning, match="unknown"):
        tm.clean(texts, tmp_path / "kept.txt", language_model=model, perplexity=(0, 500))
