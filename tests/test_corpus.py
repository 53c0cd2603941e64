import bz2
import gzip
import lzma
import pickle
import sys

import pytest
import textmill as tm
import zstandard
from models import TRAINERS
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


@pytest.mark.parametrize("name", TRAINERS)
def test_every_source_gives_the_same_model(tmp_path, name):
    half = CONTENTS.index(b"\n", 1000)
    files = [
        write(tmp_path / "a.txt", CONTENTS[:half]),
        write(tmp_path / "b.gz", gzip.compress(CONTENTS[half:])),
    ]
    sources = [prose(), iter(prose()), tm.Corpus(files, unit="line")]
    assert len({pickle.dumps(TRAINERS[name](source)) for source in sources}) == 1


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
        tm.CountVectorizer().fit(texts)


def test_strings_are_not_left_holding_utf8_copies():
    text = "".join(["żółć "] * 100)
    size = sys.getsizeof(text)
    tm.Analyzer()(text)
    tm.NgramCounts.count([text])
    tm.NgramCounts.count([[text]])[text]
    tm.Tokenizer.train([text], 260).encode(text)
    assert sys.getsizeof(text) == size
