"""Calls that look right and would give a wrong result. Each does what was meant, or is refused by cause."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from click.testing import CliRunner
from fasttext_files import fasttext_file
from kenlm_files import save_probing
from models import MAKERS, TRAINERS
from samples import REVIEWS, prose
from textmill import cli

pytestmark = pytest.mark.usefixtures("_in_an_empty_folder")


@pytest.fixture
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tokenizer():
    return tm.Tokenizer.train(prose(300), 400, pad_token="<pad>")


def run(arguments):
    return CliRunner().invoke(cli.textmill, arguments, catch_exceptions=False)


@pytest.mark.parametrize("texts", [tm.Corpus, Path])
def test_truncating_a_whole_file_needs_a_unit(tokenizer, texts):
    Path("x.txt").write_text("\n".join(prose(50)), encoding="utf-8")
    with pytest.raises(tm.InputError, match="unit="):
        tokenizer.encode_padded(texts("x.txt"), max_length=512)
    assert len(tokenizer.encode_padded(tm.Corpus("x.txt", unit="line"), max_length=512)["input_ids"]) == 50


def test_comparing_tokenizers_counts_what_count_tokens_does(tokenizer):
    Path("code.py").write_text("def f(x):\n    return x\n\n" * 100)
    compared = tm.compare_tokenizers({"ours": tokenizer}, tm.Corpus("code.py"))["ours"]
    assert compared.tokens == tokenizer.count_tokens(Path("code.py").read_text())


@pytest.mark.parametrize("name", ["x.npy", "x.bin.zst", "x.bin.gz", "x.parquet", "x.jsonl"])
def test_raw_ids_are_not_written_under_another_formats_name(tokenizer, name):
    with pytest.raises(tm.InputError, match="another name"):
        tokenizer.encode_to_file(REVIEWS, name)
    assert os.listdir() == []


@pytest.mark.parametrize("name", ["analyzer", "tokenizer", "lm", "vectors"])
@pytest.mark.parametrize("file", ["model.gz", "model.ftz"])
def test_nor_is_a_model(name, file):
    with pytest.raises(tm.InputError, match="another name"):
        MAKERS[name](prose(100)).save(file)


def test_a_bin_file_of_another_kind_is_named_for_what_it_is():
    Path("classifier.bin").write_bytes(fasttext_file(REVIEWS, dimension=3, buckets=5))
    with pytest.raises(tm.FormatError, match="is a fastText model"):
        tm.LanguageModel.load("classifier.bin")
    with pytest.raises(tm.FormatError, match="is a KenLM language model"):
        tm.KeyedVectors.load(save_probing(tm.LanguageModel.train(REVIEWS), Path("lm.bin")))


@pytest.mark.parametrize("written", [["1", "0", "1"], ["1.0", "0.0", "1.0"], ["True", "False", "True"]])
def test_labels_from_csv_name_the_classes_that_they_spell(written):
    texts = ["good fine", "bad awful", "good nice"]
    assert tm.TextClassifier().fit(texts, [1, 0, 1]).score(texts, written) == 1
    assert tm.TextClassifier().fit(texts, written).score(texts, [1, 0, 1]) == 1
    assert tm.MultinomialNB().fit(np.eye(3), [1, 0, 1]).score(np.eye(3), written) == 1


def test_labels_of_another_type_are_refused_by_their_types():
    with pytest.raises(tm.InputError, match=r"labels are str.*classes are int"):
        tm.TextClassifier().fit(["good", "bad"], [1, 0]).score(["good", "bad"], ["yes", "no"])
    with pytest.raises(tm.InputError, match="the str '1' and the int 1"):
        tm.TextClassifier().fit(["good", "fine", "bad"], [1, "1", 0])


@pytest.mark.parametrize(("ids", "allowed"), [([3, 4], ["3"]), (["3", "4"], [3]), ([3, 4], [4, "3"])])
def test_allowed_ids_of_another_type_are_refused(ids, allowed):
    with pytest.raises(tm.InputError, match=r"the (str|int) .* as (int|str)"):
        tm.SearchIndex(["cat", "cat dog"], ids).search("cat", allowed=allowed)


LEARNERS = TRAINERS | {
    "clean": lambda texts: tm.clean(texts, "out.jsonl"),
    "duplicates": tm.find_duplicates,
    "classifier": lambda texts: tm.TextClassifier().fit(texts, [0, 1]),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_list_of_file_names_is_no_corpus(name):
    for file in ("a.txt", "b.txt"):
        Path(file).write_text("some text")
    with pytest.raises(tm.InputError, match="Corpus"):
        LEARNERS[name](["a.txt", "b.txt"])


def test_texts_of_which_only_some_name_files_are_texts():
    Path("readme").touch()
    assert list(tm.CountVectorizer().fit(["readme", "later"]).vocabulary_) == ["later", "readme"]


@pytest.mark.parametrize("answer", [(False, "too short"), "no", 0.01, [False]])
def test_keep_must_return_a_truth_value(answer):
    with pytest.raises(tm.InputError, match="truth value"):
        tm.clean(REVIEWS, "out.jsonl", keep=lambda text: answer)
    assert os.listdir() == []


@pytest.mark.parametrize("keep", [re.compile("polecam").search, lambda text: np.bool_("polecam" in text)])
def test_keep_may_return_a_match_or_numpys_truth_values(keep):
    assert list(tm.clean(REVIEWS, "out.jsonl", keep=keep)) == REVIEWS[2:]


def test_a_second_field_is_not_passed_over():
    Path("mail.csv").write_text("title,body\nfirst,second\n")
    result = run("ngram count mail.csv --field title --field body -n 1")
    assert ("first" in result.stdout, "second" in result.stdout) == (True, True)
    result = run("ngram count mail.csv --field title --id-field title --id-field body")
    assert (result.exit_code, "--id-field is given 2 times" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "rows", [zip, lambda *columns: list(zip(*columns, strict=True)), lambda *columns: np.array(columns).T]
)
def test_rows_of_whole_texts_are_not_taken_for_tokens(rows):
    with pytest.raises(tm.InputError, match="join them"):
        tm.SearchIndex(rows(["A title here", "Its own title"], REVIEWS[:2]))


@pytest.mark.parametrize(
    "change",
    [
        lambda: MAKERS["counts"](prose(50)).vocabulary_.__setitem__("new", 7),
        lambda: MAKERS["tfidf"](prose(50)).vocabulary_.pop("ka", None),
        lambda: MAKERS["vectors"](prose(50)).key_to_index.update(new=7),
        lambda: MAKERS["vectors"](prose(50)).index_to_key.sort(),
    ],
)
def test_a_change_that_would_not_reach_the_model_is_refused(change):
    with pytest.raises(TypeError, match="read-only"):
        change()


@pytest.mark.parametrize(
    ("name", "option"), [("search", "k1"), ("analyzer", "lowercase"), ("tokenizer", "x")]
)
def test_so_is_an_option_that_is_set_too_late(name, option):
    with pytest.raises(AttributeError, match=option):
        setattr(MAKERS[name](prose(300)), option, 1)


def test_the_page_holds_no_documents_text():
    secret = "the patient was told of the diagnosis on Tuesday and wept " * 6
    Path("notes.txt").write_text("\n".join([secret] * 30))
    assert run("build notes.txt -o models --vocab-size 260 --vector-size 4").exit_code == 0

    def shown(**options):
        page = tm.explore("models", method="pca", **options).read_text(encoding="utf-8")
        # Pieces stand between their ids, and these have single letters.
        return re.sub(r'",\s*\[[\d, ]+\]\],\s*\["', "", page)

    assert "told of the diagnosis" in shown(sample=secret)
    assert "told of the diagnosis" not in shown()


@pytest.mark.parametrize(
    ("text", "stripped"),
    [("パンダ", "パンダ"), ("हिन्दी", "हिन्दी"), ("한국", "한국"), ("café ά ёлка мой", "cafe α елка мой")],
)
def test_only_accents_are_stripped(text, stripped):
    tokenizer = tm.Tokenizer.train([text] * 5, 257, normalize="strip_accents")
    tokenizer.save("tokenizer.json")
    for each in (tokenizer, tm.load("tokenizer.json")):
        assert each.decode(each.encode(text)) == stripped


def test_a_file_name_need_not_be_utf8():
    os.mkdir("letters")
    for name in (b"caf\xe9.txt", b"copy\xff.txt"):
        Path("letters", os.fsdecode(name)).write_text("Dear all")
    assert run("clean letters --unit file -o out.jsonl --report gone.jsonl").exit_code == 0
    assert list(tm.Corpus("out.jsonl", field="text")) == ["Dear all"]
    assert "copy\\\\xff.txt" in Path("gone.jsonl").read_text()


@pytest.mark.parametrize("rest", ["--text cat >&-", "- <&-", "--text cat >/dev/full"])
def test_a_closed_or_full_stream_is_told_in_one_line(rest):
    tm.LanguageModel.train(prose(50), 2).save("lm.tm")
    command = f"{sys.executable} -m textmill ngram score lm.tm {rest}"
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr


def test_an_added_token_without_its_text_is_not_silently_dropped(tokenizer):
    tokenizer.save("tokenizer.json")
    saved = Path("tokenizer.json").read_text(encoding="utf-8")
    Path("tokenizer.json").write_text(saved.replace('"content"', '"contents"'), encoding="utf-8")
    with pytest.raises(tm.FormatError, match="content"):
        tm.Tokenizer.load("tokenizer.json")
