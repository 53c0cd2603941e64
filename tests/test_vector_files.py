import gzip
import pickle
import struct

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("vectors") / "vectors"


def load(path, contents, **options):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    vectors = tm.KeyedVectors.load(path, **options)
    return dict(zip(vectors, vectors.vectors.tolist(), strict=True))


def binary(count, *rows):
    return b"%d 2\n" % count + b"".join(word + b" " + struct.pack("<2f", *numbers) for word, *numbers in rows)


@given(
    words=st.lists(
        st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters=" ")),
        min_size=1,
        unique=True,
    ),
    size=st.integers(1, 5),
    is_binary=st.booleans(),
    suffix=st.sampled_from(["", ".gz", ".zst", ".xz", ".bz2"]),
)
def test_what_is_written_is_read_back_exactly(path, words, size, is_binary, suffix):
    vectors, file = tm.KeyedVectors(size), path.with_suffix(suffix)
    lottery = np.random.default_rng(len(words))
    vectors.add_vectors(words, lottery.normal(size=(len(words), size)) * 10.0 ** lottery.integers(-9, 9))
    vectors.save_word2vec_format(file, binary=is_binary)
    assert file.read_bytes()[:1].isdigit() == (not suffix)
    loaded = tm.KeyedVectors.load_word2vec_format(file, binary=is_binary)
    assert (loaded.index_to_key, loaded.vectors.tobytes()) == (words, vectors.vectors.tobytes())


@pytest.mark.parametrize("write", ["text", "binary", "headless", "own"])
def test_a_file_of_many_batches_and_a_limit(path, write):
    vectors = tm.KeyedVectors(30)
    vectors.add_vectors([f"ż{n}" for n in range(9000)], np.random.default_rng(0).normal(size=(9000, 30)))
    if write == "own":
        vectors.save(path)
    else:
        vectors.save_word2vec_format(path, binary=write == "binary", write_header=write != "headless")
    for limit in (None, 1, 5000, 9000, 10**12):
        loaded = tm.KeyedVectors.load(path, limit=limit)
        assert loaded.index_to_key == vectors.index_to_key[:limit]
        assert np.array_equal(loaded.vectors, vectors.vectors[:limit])


@pytest.mark.parametrize("header", ["", "6 2\n"])
@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", " \r\n"),
        lambda text: text.replace("\n", "\n\n").rstrip("\n"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace(" 1", "\t1").replace(" -", "  -"),
    ],
)
def test_awkward_words_load_whole(path, header, save):
    words = [". . .", "a\xa0b", "\x85", "5\u2009000", "1990", "at name@domain.com"]
    text = header + "".join(f"{word} 1.5 -2e0\n" for word in words)
    assert load(path, save(text)) == {word: [1.5, -2] for word in words}


def test_a_broken_binary_word_and_a_repeated_word_are_warned_of(path):
    with pytest.warns(UserWarning, match="U\\+FFFD"):
        assert load(path, binary(1, ("żó".encode()[:3], 1, 2))) == {"ż\ufffd": [1, 2]}
    for contents in ["a 1 2\na 3 4\nb 5 6", binary(3, (b"a", 1, 2), (b"\na", 3, 4), (b"b", 5, 6))]:
        with pytest.warns(UserWarning, match='repeats.*"a"'):
            assert load(path, contents) == {"a": [1, 2], "b": [5, 6]}


def test_another_encoding_is_named(path):
    assert load(path, "1 1\nżółw 1".encode("cp1250"), encoding="cp1250") == {"żółw": [1]}
    with pytest.raises(tm.FormatError, match="line 2: invalid UTF-8"):
        tm.KeyedVectors.load(path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("2 2\na 1 2\nb 1\n", "line 3: the row has 1 numbers, not 2"),
        ("a 1 2\n\n7 1\n", "line 3: the row has 1 numbers"),
        ("a 1 2\nb 1 2 3\n", "line 2: the row has more than 2"),
        ("3 2\na 1 2\nb 1 2\n", "line 3: the file ends after 2 words"),
        ("1 2\na 1 2\nb 1 2\n", "line 3: the header says 1"),
        ("1 2\na nan 2\n", 'line 2: "nan" is not a finite'),
        ("a 1 1e99\n", "line 1:.*not a finite"),
        ("1000000000000 2\na 1 2\n", "ends after 1"),
        ("1 1000000000000\na 1 2\n", "past the limit"),
        ("", "empty"),
        ("just some words\n", "not a file of word vectors"),
        (binary(10**12, (b"a", 1, 2)), "word 2: the file is cut off"),
        (binary(1, (b"a", 1, 2))[:-1], "word 1: the file is cut off"),
        (binary(1, (b"a", 1, 2), (b"b", 1, 2)), "word 2: the header says 1"),
        (binary(1, (b"a", 1, np.nan)), "not finite"),
        (pickle.dumps([1]), "pickle.*save_word2vec_format"),
        (struct.pack("<2i", 793712314, 12), "cut off"),
        (b"PK\x03\x04", "zip archive"),
    ],
)
def test_bad_files_are_refused_with_the_place(path, contents, message):
    with pytest.raises(tm.FormatError, match=message):
        load(path, contents)


def test_a_word_that_the_format_cannot_hold_leaves_no_file(tmp_path):
    vectors = tm.KeyedVectors(1)
    vectors["new york"] = [1]
    with pytest.raises(tm.InputError, match="new york"):
        vectors.save_word2vec_format(tmp_path / "vectors.txt")
    assert not list(tmp_path.iterdir())


def test_a_saved_word2vec_gives_its_vectors(path):
    model = tm.Word2Vec(["Ala ma kota"], min_count=1)
    model.save(path)
    assert np.array_equal(tm.KeyedVectors.load(path)["ALA"], model.wv["ala"])


def test_a_first_word_with_a_tab_needs_the_header(tmp_path):
    vectors = tm.KeyedVectors(2)
    vectors.add_vector("windows\t7", [1, 2])
    with pytest.raises(tm.InputError, match="write the header"):
        vectors.save_word2vec_format(tmp_path / "a.txt", write_header=False)
