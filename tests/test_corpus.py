import bz2
import gzip
import lzma
import os
import pickle
import subprocess
import sys
import threading

import pytest
import textmill as tm
import zstandard
from samples import prose

COMPRESSORS = {"gz": gzip.compress, "zst": zstandard.compress, "xz": lzma.compress, "bz2": bz2.compress}
CONTENTS = "\n".join(prose()).encode() + b"\n"


def write(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_to_their_last_member(tmp_path, suffix):
    members = b"".join(map(COMPRESSORS[suffix], [CONTENTS[:1001], CONTENTS[1001:]]))
    assert list(tm.Corpus(write(tmp_path / f"text.{suffix}", members))) == prose()


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("lost", [1, 5000])
def test_a_cut_off_archive_is_an_error(tmp_path, suffix, lost):
    path = write(tmp_path / f"text.{suffix}", COMPRESSORS[suffix](CONTENTS)[:-lost])
    with pytest.raises(tm.InputError, match=rf"text\.{suffix}, line \d+: the \w+ data is cut off"):
        list(tm.Corpus(path))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.rstrip().encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n \t\n\n").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, resave):
    assert list(tm.Corpus(write(tmp_path / "text.txt", resave(CONTENTS.decode())))) == prose()


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("bad", [b"\xff more", b"\xc5"])
def test_invalid_bytes_are_an_error_with_their_line(tmp_path, line_end, bad):
    path = write(tmp_path / "bad.txt", CONTENTS.replace(b"\n", line_end) + b"ok " + bad)
    with pytest.raises(tm.InputError, match=rf"bad\.txt, line {len(prose()) + 1}: invalid UTF-8"):
        tm.NgramCounts.count(path)


def test_a_line_longer_than_a_batch_stays_one_document(tmp_path):
    lines = ["short", " ".join(prose()), "żółć" * 200_000]
    assert list(tm.Corpus(write(tmp_path / "long.txt", "\n".join(lines).encode()))) == lines


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        tm.Corpus(tmp_path / "absent.txt")


def test_a_file_and_a_list_agree_on_paragraphs_and_whole_files(tmp_path):
    paragraphs = ["\n".join(prose()[start : start + 3]) for start in range(0, 6000, 3)]
    text = "\n" + "\n \n\n".join(paragraphs) + "\n"
    path = write(tmp_path / "text.txt", text.replace("\n", "\r\n").encode())
    records = list(tm.Corpus(path, unit="paragraph").records())
    assert [(record.text, record.line) for record in records] == list(
        zip(paragraphs, range(2, 10**6, 5), strict=False)
    )
    assert list(tm.Corpus(path, unit="file")) == [text]
    counted = (
        tm.CountVectorizer().fit_transform(each)
        for each in (tm.Corpus([path, path], unit="file"), [text, text])
    )
    assert (next(counted) != next(counted)).nnz == 0


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "zażółć gęślą"),
        ("ISO-8859-2", "jaźń"),
        ("gb18030", "北京𠀀"),
        ("cp932", "処理"),
        ("iso-8859-16", "țară"),
        ("mac-cyrillic", "ёж"),
        ("latin-1", "é"),
        ("UTF_16_LE", "żółć"),
        ("euc_kr", "한국"),
    ],
)
def test_other_encodings(tmp_path, encoding, text):
    path = write(tmp_path / "text.txt", f"{text}\r\n".encode(encoding) * 50_000)
    assert list(tm.Corpus(path, encoding=encoding)) == [text] * 50_000
    with pytest.raises(
        tm.InputError, match=r"line 1: (invalid UTF-8.*encoding=.*errors=|.*encoding=.utf-16-le)"
    ):
        list(tm.Corpus(path))


def test_utf16_without_a_bom_is_not_read_as_letters(tmp_path):
    with pytest.raises(tm.InputError, match="utf-16-le"):
        list(tm.Corpus(write(tmp_path / "text.txt", "plain text".encode("utf-16-le"))))


@pytest.mark.parametrize("errors", ["replace", "ignore"])
def test_invalid_bytes_are_handled_as_python_does(tmp_path, errors):
    data = b"a\xffb \xe2\x82 c\r\n" * 30_000 + b"d\xc5"
    assert (
        list(tm.Corpus(write(tmp_path / "text.txt", data), errors=errors))
        == data.decode(errors=errors).splitlines()
    )


def test_folders_globs_and_lists_come_in_a_fixed_order(tmp_path):
    for name in ["b.txt", "a/z.txt", "a.txt", "[c].md", ".hidden", ".git/config", "_SUCCESS"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, name.encode())
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    assert list(tm.Corpus(tmp_path)) == ["[c].md", "a/z.txt", "a.txt", "b.txt"]
    (tmp_path / "a/loop").unlink()
    assert list(tm.Corpus(f"{tmp_path}/**")) == list(tm.Corpus(tmp_path))
    nested = tm.Corpus([tmp_path / "b.txt", tm.Corpus(f"{tmp_path}/a*.txt"), tmp_path / "[c].md"])
    assert list(pickle.loads(pickle.dumps(nested))) == ["b.txt", "a.txt", "[c].md"]
    with pytest.raises(FileNotFoundError, match=r"\*\.csv"):
        tm.Corpus(f"{tmp_path}/*.csv")


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_pipe_may_bring_the_signature_in_parts(name):
    data, (reading, writing) = COMPRESSORS[name](b"a\nb"), os.pipe()

    def write_the_rest():
        os.write(writing, data[1:])
        os.close(writing)

    os.write(writing, data[:1])
    threading.Timer(0.1, write_the_rest).start()
    assert list(tm.Corpus(f"/dev/fd/{reading}")) == ["a", "b"]
    os.close(reading)


@pytest.mark.parametrize(
    ("field", "data"),
    [(None, b"a\nb"), ("t", b"n;t\n1;a\n2;b"), ("t", gzip.compress(b'{"t":"a"}\n{"t":"b"}'))],
)
def test_standard_input_is_read_once(field, data):
    code = f"import textmill as tm; corpus = tm.Corpus('-', {field!r}); print(*corpus); print(*corpus)"
    result = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, timeout=60)
    assert result.stdout == b"a b\n"
    assert b"only once" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "polish"}, "encoding='polish' is unknown"),
        ({"encoding": "cp852"}, "not supported"),
        ({"label_field": "label"}, "needs field="),
        ({"field": "text", "unit": "line"}, "unit="),
        ({"missing": "drop"}, "missing must be"),
    ],
)
def test_bad_options_are_named(tmp_path, options, message):
    with pytest.raises(tm.InputError, match=message):
        list(tm.Corpus(write(tmp_path / "text.txt", b"text"), **options))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one string", r"pass \[text\].*tm\.Corpus\(path\)"),
        (["a", None], "row 1 is missing"),
        (["a", "b", float("nan")], "row 2 is missing"),
        ([b"a"], "row 0 is bytes.*decode"),
        (["a", 7], "row 1 is int"),
        ([["a"], ["b", 7]], "row 1 has the token 7"),
        (["a", ["b"]], "row 1 mixes"),
        ({"text": ["a"]}, "one column"),
        (7, "not int"),
    ],
)
def test_what_is_no_text_is_refused(texts, message):
    with pytest.raises(tm.InputError, match=message):
        tm.NgramCounts.count(texts)


def test_strings_are_not_left_holding_utf8_copies():
    text = "".join(["żółć"] * 100)
    size = sys.getsizeof(text)
    tm.Analyzer()(text)
    tm.NgramCounts.count([text])
    tm.NgramCounts.count([[text]])[text]
    tm.Tokenizer.train([text], 260).encode(text)
    assert sys.getsizeof(text) == size
