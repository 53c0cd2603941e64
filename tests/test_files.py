"""Files as people have them: without headers, joined, in archives, beside clutter, and broken."""

import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import tarfile
import warnings
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import textmill as tm
from samples import prose

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4


@pytest.fixture
def write(tmp_path):
    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


def tarred(members, mode="w:gz"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, contents in members.items():
            contents = contents if isinstance(contents, bytes) else contents.encode()
            info = tarfile.TarInfo(name)
            info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents))
    return data.getvalue()


ARCHIVES = {
    "a.zip": zipped,
    "stored.zip": lambda members: zipped(members, zipfile.ZIP_STORED),
    "bzip2.zip": lambda members: zipped(members, zipfile.ZIP_BZIP2),
    "a.tar": lambda members: tarred(members, "w"),
    "a.tar.gz": tarred,
    "a.tgz": tarred,
    "a.tar.xz": lambda members: tarred(members, "w:xz"),
}


def labelled(corpus):
    return list(zip(corpus.labels(), corpus, strict=True))


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_table_without_a_header(write, name, delimiter):
    path = write(name, '3,Oil,"Prices rise"\n4,Chips,Faster again\n3,Banks,Rates\n'.replace(",", delimiter))
    with pytest.raises(tm.InputError, match="columns="):
        list(tm.Corpus(path, "3"))
    with pytest.raises(tm.InputError, match="columns="):
        list(tm.Corpus(path, "text"))
    corpus = tm.Corpus(path, ["title", "text"], label_field="label", columns=["label", "title", "text"])
    assert labelled(corpus) == [
        ("3", "Oil\nPrices rise"),
        ("4", "Chips\nFaster again"),
        ("3", "Banks\nRates"),
    ]
    with pytest.raises(tm.InputError, match="columns= has 2 names, but the first row has 3 cells"):
        list(tm.Corpus(path, "text", columns=["label", "text"]))


def test_pandas_numbered_columns_are_a_header(write):
    assert list(tm.Corpus(write("a.csv", pd.DataFrame([[1, "one"], [2, "two"]]).to_csv()), "1")) == [
        "one",
        "two",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_header_that_comes_again_is_no_record(write, encoding):
    exports = ["label,text\nham,lunch\n", "label,text\r\nspam,pills\r\n"]
    path = write("a.csv", b"".join(export.encode(encoding) for export in exports))
    assert labelled(tm.Corpus(path, "text", label_field="label")) == [("ham", "lunch"), ("spam", "pills")]
    with pytest.raises(tm.InputError, match="line 3: the header comes again"):
        list(tm.Corpus(write("b.csv", "label,text\nham,lunch\ntext,label\npills,spam\n"), "text"))


def test_quotes_as_spark_escapes_them(write):
    rows = ["n,text", r'a,"he said \"no\" twice"', r'b,"\"yes\", she said"', r'c,"C:\"', r'd,"a ""b"" c"']
    expected = ['he said "no" twice', '"yes", she said', "C:\\", 'a "b" c']
    assert list(tm.Corpus(write("a.csv", "\n".join(rows)), "text")) == expected


def test_a_folder_a_class(write, tmp_path):
    files = {"bbc/sport/1.txt": "a goal\nin Leeds", "bbc/sport/2.txt": "a try", "bbc/tech/1.txt": "a chip"}
    expected = [("sport", "a goal\nin Leeds"), ("sport", "a try"), ("tech", "a chip")]
    for name, text in files.items():
        write(name, text)
    for source in (tmp_path / "bbc", write("bbc.zip", zipped(files))):
        assert labelled(tm.Corpus(source, unit="file", label_field="folder")) == expected
    write("bbc/README", "about")
    with pytest.raises(tm.InputError, match=r"README.*no class's folder"):
        list(tm.Corpus(tmp_path / "bbc", unit="file", label_field="folder"))
    assert (
        labelled(tm.Corpus(tmp_path / "bbc", unit="file", label_field="folder", missing="skip")) == expected
    )


def test_fasttext_lines(write):
    path = write(
        "a.txt", "__label__a one two\r\n\nthree __label__ż four\n__label__a\t__label__b five x__label__y"
    )
    assert labelled(tm.Corpus(path, format="fasttext")) == [
        ("a", "one two"),
        ("ż", "three four"),
        (["a", "b"], "five x__label__y"),
    ]
    with pytest.raises(tm.InputError, match="line 2"):
        list(tm.Corpus(write("b.txt", "__label__a one\nno label"), format="fasttext"))


@pytest.mark.parametrize("indent", [None, 2])
def test_one_json_array(write, indent):
    texts = [*prose(), '], {"text": "\\', ""]
    path = write(
        "a.json", json.dumps([{"n": [n, {}], "text": text} for n, text in enumerate(texts)], indent=indent)
    )
    assert list(tm.Corpus(path, "text")) == texts
    assert list(tm.Corpus(write("empty.json", "[]"), "text")) == []
    with pytest.raises(tm.InputError, match="cut off"):
        list(tm.Corpus(write("cut.json", path.read_bytes()[:-40]), "text"))


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_several_and_nested_fields(write, name):
    rows = [
        {"title": "T", "meta": {"lang": "pl", "body": "one"}},
        {"title": "U", "meta": {"lang": "en", "body": "two"}},
    ]
    frame = pd.DataFrame(rows)
    path = write(
        name, frame.to_parquet() if name == "a.parquet" else frame.to_json(orient="records", lines=True)
    )
    corpus = tm.Corpus(path, ["title", "meta.body"], label_field="meta.lang")
    assert labelled(corpus) == [("pl", "T\none"), ("en", "U\ntwo")]
    with pytest.raises(tm.InputError, match=r"meta\.text"):
        list(tm.Corpus(path, "meta.text"))


def test_a_key_with_a_dot_comes_before_a_nested_one(write):
    assert list(tm.Corpus(write("a.jsonl", '{"a": {"b": "nested"}, "a.b": "flat"}'), "a.b")) == ["flat"]


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_read_as_its_folder_is(write, tmp_path, name):
    members = {
        "texts/b.txt": "\n".join(prose()),
        "texts/a.txt.gz": gzip.compress("żółw\r\n".encode()),
        "texts/c/d.txt": "last".encode("utf-16"),
        "texts/.DS_Store": PNG,
        "texts/__MACOSX/b.txt": PNG,
    }
    for member, contents in members.items():
        write(member, contents)
    path = write(name, ARCHIVES[name](members))
    assert list(tm.Corpus(path)) == list(tm.Corpus(tmp_path / "texts")) == ["żółw", *prose(), "last"]
    assert list(tm.Corpus(path / "texts/c")) == ["last"]
    assert next(tm.Corpus(path).records()).path == str(path / "texts/a.txt.gz")
    with pytest.raises(FileNotFoundError):
        list(tm.Corpus(path / "texts/e.txt"))
    with pytest.raises(tm.InputError, match="cut off"):
        list(tm.Corpus(write(name, path.read_bytes()[: path.stat().st_size // 2])))


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_records_and_vectors_in_an_archive(write, name):
    tables = write(name, ARCHIVES[name]({"1.csv": "text\none", "2.jsonl": '{"text": "two"}'}))
    assert list(tm.Corpus(tables, "text")) == ["one", "two"]
    glove = {"glove.2d.txt": "the 1 2\nof 3 4\n", "glove.1d.txt": "the 1\nof 3\n"}
    path = write(name, ARCHIVES[name](glove))
    assert tm.KeyedVectors.load(path / "glove.2d.txt")["of"].tolist() == [3, 4]
    with pytest.raises(tm.FormatError, match=r"several files: glove\.1d\.txt, glove\.2d\.txt"):
        tm.KeyedVectors.load(path)
    only = write(f"only-{name}", ARCHIVES[name]({"glove.1d.txt": glove["glove.1d.txt"]}))
    assert tm.KeyedVectors.load(only)["of"].tolist() == [3]


def test_a_member_obeys_the_limit_of_a_document(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("endless.txt", "w") as member:
            for _ in range(1100):
                member.write(b"a" * 2**20)
    with pytest.raises(tm.InputError, match=r"endless\.txt.*1 GiB"):
        list(tm.Corpus(tmp_path / "a.zip"))


def test_a_wrong_checksum_in_a_zip_is_noticed(write):
    damaged = zipped({"a.txt": "some words"}, zipfile.ZIP_STORED).replace(b"words", b"wards")
    with pytest.raises(tm.InputError, match="damaged"):
        list(tm.Corpus(write("a.zip", damaged)))


@pytest.mark.parametrize("errors", ["strict", "replace"])
@pytest.mark.parametrize(
    "contents", [PNG, b"%PDF-1.7\n1 0 obj", np.random.default_rng(0).bytes(5000)], ids=range(3)
)
def test_a_binary_file_is_called_so(write, errors, contents):
    folder = write("texts/a.txt", "words").parent
    write("texts/b.dat", contents)
    with pytest.raises(tm.InputError, match=r"b\.dat.*binary file"):
        list(tm.Corpus(folder, errors=errors))


def test_clutter_is_left_out(write):
    folder = write("out/part-0.txt", "words").parent
    for name in [
        "_temporary/0/part-1.txt",
        "_common_metadata",
        "_SUCCESS",
        "desktop.ini",
        "Thumbs.db",
        ".a.crc",
    ]:
        write(f"out/{name}", "clutter")
    assert list(tm.Corpus(folder)) == list(tm.Corpus(f"{folder}/**")) == ["words"]


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="writing string views needs pyarrow 21")
def test_parquet_shards_of_every_string_type(tmp_path):
    kinds = {
        "a.parquet.gzip": pa.string(),
        "b.snappy.parquet": pa.large_string(),
        "c.parquet": pa.string_view(),
    }
    (tmp_path / "in").mkdir()
    for name, kind in kinds.items():
        pq.write_table(pa.table({"text": pa.array([name, "copy"], kind)}), tmp_path / "in" / name)
    corpus = tm.Corpus(tmp_path / "in", "text")
    assert list(corpus) == [text for name in kinds for text in (name, "copy")]
    assert list(tm.clean(corpus, tmp_path / "out.parquet")) == ["a.parquet.gzip", "copy", *list(kinds)[1:]]


def test_an_object_with_only_arrows_stream_interface():
    class Column:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array([["one two"], ["three"]]).__arrow_c_stream__(requested_schema)

    assert list(tm.CountVectorizer().fit(Column()).vocabulary_) == ["one", "three", "two"]


@pytest.fixture
def shards_with_damage(write):
    def lines(name):
        return "".join(
            json.dumps({"text": f"{name} {line}", "label": name}) + "\n" for line in prose(500)
        ).encode()

    write("shards/a.jsonl", b'{"text": "a first", "label": "a"}\n{"text": "cut\n{"text": 7}\n' + lines("a"))
    write("shards/b.jsonl.gz", gzip.compress(lines("b"))[:-3000])
    write("shards/c.jsonl", PNG)
    return write("shards/d.jsonl.xz", lzma.compress(lines("d"))).parent


def test_bad_records_are_an_error_or_skipped_and_reported(shards_with_damage):
    with pytest.raises(tm.InputError, match=r"a\.jsonl, line 2"):
        list(tm.Corpus(shards_with_damage, "text"))
    corpus = tm.Corpus(shards_with_damage, "text", label_field="label", on_error="skip")
    with pytest.warns(UserWarning, match=r"4 bad records or files were skipped.*a\.jsonl, line 2"):
        pairs = labelled(corpus)
    assert all(text.startswith(label) for label, text in pairs)
    assert [text for label, text in pairs if label == "d"] == [f"d {line}" for line in prose(500)]
    # What comes before the cut is whole lines.
    assert {text for label, text in pairs if label == "b"} < {f"b {line}" for line in prose(500)}
    places = ["a.jsonl, line 2", "a.jsonl, line 3", "b.jsonl.gz", "c.jsonl"]
    assert all(place in report for place, report in zip(places, corpus.skipped.reports, strict=True))
    with pytest.warns(UserWarning, match="4 bad records"):
        from_files = tm.TextClassifier().fit(corpus)
    labels, texts = zip(*pairs, strict=True)
    assert pickle.dumps(from_files) == pickle.dumps(tm.TextClassifier().fit(list(texts), list(labels)))


def test_skipping_hides_no_misspelt_field(write):
    for path in (write("a.csv", "text\none"), write("a.jsonl", '{"text": "one"}')):
        with pytest.raises(tm.InputError, match='"text"'):
            list(tm.Corpus(path, "txet", on_error="skip"))


@pytest.mark.parametrize(
    "contents",
    [
        "a b 1\nb c 2\na  c 3 \n",
        "a \tb\t1\n b\tc \t2\na\tc\t3\t\n",
        "word1\tword2\tPOS\tSimLex999\tconc\na\tb\tN\t1\t9\nb\tc\tN\t2\t8\na\tc\tV\t3\t7\n",
        "word1 word2 POS SimLex999 conc\na b N 1 9\nb c N 2 8\na c V 3 7\n",
    ],
    ids=range(4),
)
def test_word_pairs_as_they_are_published(write, contents):
    vectors = tm.KeyedVectors.load(write("v.txt", "a 1 0\nb 0 1\nc 2 1\n"))
    clean = vectors.evaluate_word_pairs(write("clean.tsv", "a\tb\t1\nb\tc\t2\na\tc\t3\n"))
    assert vectors.evaluate_word_pairs(write("pairs.txt", contents)) == clean


def skipping(path, field=None, **options):
    corpus = tm.Corpus(path, field, on_error="skip", **options)
    with pytest.warns(UserWarning, match="skipped"):
        return list(corpus), corpus.skipped.reports


@pytest.mark.parametrize("broken", ['{"text": "a "b"}', '{"text": "b"', '{"text": ["b"}', '"b'])
@pytest.mark.parametrize("later", [2, 30_000])
def test_a_json_array_says_that_its_rest_is_lost(write, broken, later):
    path = write("a.json", "[" + ",\n".join(['{"text": "a"}', broken, *['{"text": "c"}'] * later]) + "]\n")
    texts, [report] = skipping(path, "text")
    assert texts == ["a"]
    assert "line 2" in report
    assert "the rest of the file" in report
    assert f"in {later + 1} lines" in report


def test_a_json_array_says_that_a_broken_record_ran_over_others(write):
    path = write("a.json", '[{"text": "a},\n{"text": "b"},\n{"text": "c},\n{"text": "d"}]')
    texts, [report] = skipping(path, "text")
    assert texts == ["d"]
    assert "in 3 lines, and any other records in those are lost" in report


@pytest.mark.parametrize(
    "classes",
    [
        {"sport/1": "sport", "sport/old/2": "sport", "sport/old/3": "sport", "tech/1": "tech", "index": None},
        {"sport/1": "sport", "sport/old/2": "sport", "tech/1": "tech", "tech/old/2": "tech"},
        {"test/neg/1": "neg", "train/neg/1": "neg", "train/pos/1": "pos", "train/urls": None},
        {"extra/1": "extra", "train/README": None, "train/pos/1": "pos"},
    ],
    ids=range(4),
)
def test_subfolders_of_a_class(write, tmp_path, classes):
    for name in classes:
        write(f"news/{name}", name)
    for source in (tmp_path / "news", write("news.zip", zipped({name: name for name in classes}))):
        corpus = tm.Corpus(source, label_field="folder", missing="empty")
        assert {text: label for label, text in labelled(corpus)} == classes


def test_one_column_keeps_a_text_that_equals_its_header(write):
    assert list(tm.Corpus(write("a.csv", "word\na\nword\nWord\n"), "word")) == ["a", "word", "Word"]
    assert list(tm.Corpus(write("a.csv", "word\na\n\ufeffword\nb\n"), "word")) == ["a", "b"]


def test_a_header_that_comes_again_in_another_case(write):
    assert list(tm.Corpus(write("a.csv", "id,treść\n1,a\nID,TREŚĆ\n2,b\n"), "treść")) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "contents", "texts"),
    [
        ("a.tsv", "1\ta,b\n2\tc,d\n", ["a,b", "c,d"]),
        ("a.csv", "1,a|b\n2,c|d\n", ["a|b", "c|d"]),
        ("a.csv", "1;a, b\n2;c, d\n", ["a, b", "c, d"]),
        ("a.txt", "1\ta, b\n2\tc, d\n", ["a, b", "c, d"]),
        ("a.csv", "1,a,\n2,b,\n", ["a", "b"]),
        ("a.tsv", "1\ta\t\r\n2\tb\t\r\n", ["a", "b"]),
        ("a.csv", "sep=,\n1,a\nsep=,\n2,b\n", ["a", "b"]),
        ("a.csv", "\ufeffsep=;\r\n1;a,b\r\n2;c,d\r\n", ["a,b", "c,d"]),
    ],
    ids=range(8),
)
def test_the_delimiter_of_a_table_without_a_header(write, name, contents, texts):
    corpus = tm.Corpus(write(name, contents), "text", label_field="label", columns=["label", "text"])
    assert labelled(corpus) == list(zip("12", texts, strict=True))


@pytest.mark.parametrize(("name", "contents"), [("a.csv", "good;4,5\nbad;1,5"), ("a.txt", "a\tb,c\nd\te,f")])
def test_two_delimiters_that_fit_are_refused(write, name, contents):
    with pytest.raises(tm.InputError, match=r"both ',' and .* sep="):
        list(tm.Corpus(write(name, contents), "text", columns=["text", "stars"]))


def test_documentation_beside_records_is_left_out(write, tmp_path):
    members = {"README.md": "# Columns\n\ntext\nis the review", "LICENSE": "MIT", "a.csv": "text\none"}
    for name, contents in members.items():
        write(f"set/{name}", contents)
    for source in (tmp_path / "set", f"{tmp_path}/set/*", write("set.zip", zipped(members))):
        assert list(tm.Corpus(source, "text")) == ["one"]
    assert list(tm.Corpus(tmp_path / "set/README.md", "text")) == ["is the review"]
    assert "MIT" in list(tm.Corpus(tmp_path / "set/LICENSE"))


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tar.xz"])
def test_a_tar_that_is_cut_off_gives_what_comes_before(write, name):
    whole = ARCHIVES[name]({"a.txt": "first", "b.txt": "\n".join(prose()), "c.txt": "last"})
    texts, [report] = skipping(write(name, whole[: len(whole) // 2]))
    assert len(texts) > 1000
    assert texts == ["first", *prose()][: len(texts)]
    assert "b.txt" in report
    assert "later files in it are lost" in report


def test_a_tar_that_is_cut_off_between_members(write):
    texts, [report] = skipping(write("a.tar", tarred({"a.txt": "first", "b.txt": "last"}, "w")[:1100]))
    assert texts == ["first"]
    assert "later files in it are lost" in report


@pytest.mark.parametrize("count", [2, 100_000])
@pytest.mark.parametrize(
    ("name", "field", "header", "line"),
    [
        ("a.jsonl", "text", "", '{"text": "a"}\n'),
        ("a.csv", "text", "n,text\n", "1,a\n"),
        ("a.txt", None, "", "a\n"),
    ],
)
def test_nul_bytes_at_the_end_spoil_only_the_end(write, name, field, header, line, count):
    path = write(name, header + line * count + "\0" * 5000)
    assert skipping(path, field)[0] == ["a"] * count
    with pytest.raises(tm.InputError, match="ends in NUL bytes"):
        list(tm.Corpus(path, field))


def test_the_advice_for_a_binary_member_works(write):
    path = write("a.zip", zipped({"logo.png": PNG, "texts/a.txt": "words"}))
    with pytest.raises(tm.InputError, match="on_error='skip', or name one file or folder of the archive"):
        list(tm.Corpus(path))
    assert skipping(path)[0] == list(tm.Corpus(path / "texts")) == ["words"]


def test_a_zip_in_a_pipe_is_refused_by_cause():
    command = [sys.executable, "-c", "import textmill; list(textmill.Corpus('-'))"]
    result = subprocess.run(command, input=zipped({"a.txt": "words"}), capture_output=True)
    assert b"a zip archive cannot be read from a pipe" in result.stderr


def test_json_in_an_archive_is_not_cleaned_to_a_table(write, tmp_path):
    corpus = tm.Corpus(write("a.zip", zipped({"a.jsonl": '{"text": "one"}'})), "text")
    with pytest.raises(tm.InputError, match="JSON records, which a table cannot hold"):
        tm.clean(corpus, tmp_path / "out.csv")


def test_any_space_ends_a_fasttext_label(write):
    path = write("a.txt", "__label__a\xa0one two\n__label__b\u3000三")
    assert labelled(tm.Corpus(path, format="fasttext")) == [("a", "one two"), ("b", "三")]


def test_an_object_for_a_label_is_refused_with_its_place(write):
    path = write("a.jsonl", '{"t": "one", "l": "a"}\n\n{"t": "two", "l": {"name": "b"}}')
    corpus = tm.Corpus(path, "t", label_field="l")
    with pytest.raises(tm.InputError, match=r"a\.jsonl, line 3: .*'name': 'b'"):
        tm.TextClassifier().fit(corpus)


def test_rows_of_short_cells_get_a_warning():
    rows = [["ham", "see you soon"], ["spam", "buy pills"], ["ham", "lunch"]]
    with pytest.warns(UserWarning, match="a table's rows.*'see you soon'"):
        tm.CountVectorizer().fit(rows)
    with warnings.catch_warnings(action="error"):
        tm.CountVectorizer().fit(iter(rows))
        tm.CountVectorizer().fit([*rows, ["New York"]])
        tm.CountVectorizer(analyzer=list).fit(rows)


def test_a_list_of_file_and_folder_names_is_no_corpus(write):
    names = [str(write("a.txt", "one")), str(write("more/b.txt", "two").parent)]
    with pytest.raises(tm.InputError, match="Corpus"):
        tm.CountVectorizer().fit(names)


def test_an_exception_in_the_test_for_a_boundary_is_raised(write):
    [split] = tm.Corpus(write("a.txt", "some words " * 100_000)).splits
    with pytest.raises(ZeroDivisionError):
        split.divided(1000, lambda before, after: 1 / 0)


@pytest.mark.parametrize(
    "contents",
    [
        "w1\tw2\tid\tscore\na\tb\t9\t1.5\nb\tć\t2\t2\na\tć\t5\t3\n",
        "id\tfirst\tsecond\tocena\n9\ta\tb\t1.5\n2\tb\tć\t2\n5\ta\tć\t3\n",
        "\tword1\tword2\tsim\n0\ta\tb\t1.5\n1\tb\tć\t2\n2\ta\tć\t3\n",
        "Word 1\tWord 2\tHuman (mean)\t1\t2\na\tb\t1.5\t9\t9\nb\tć\t2\t1\t1\na\tć\t3\t4\t4\n",
        "# a\tb\tid\tscore\na\tb\t9\t1.5\nb\tć\t2\t2\na\tć\t5\t3\n",
        "a\tb\t1,5\nb\tć\t2\na\tć\t3\n",
        "a\tb\t1.5\nb\tc\u0301\t2\na\tc\u0301\t3\n",
        '"a"\t"b"\t"1.5"\n"b"\t"ć"\t2\n"a" "ć" 3\n',
    ],
    ids=range(8),
)
def test_word_pairs_find_their_words_and_score(write, contents):
    vectors = tm.KeyedVectors.load(write("v.txt", "a 1 0\nb 0 1\nć 2 1\n"))
    clean = vectors.evaluate_word_pairs(write("clean.tsv", "a\tb\t1.5\nb\tć\t2\na\tć\t3\n"))
    assert vectors.evaluate_word_pairs(write("pairs.txt", contents)) == clean


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a\tb\t7\t1.5\n", "line 1: several columns.*'7', '1.5'"),
        ("x\ty\tfreq\tvalue\na\tb\t7\t1.5\n", "line 2: several columns.*'freq', 'value'"),
        ("x\ty\tscore\tsd\na\tb\t1\t2\na\tb\tN/A\t2\n", "line 3: .*'N/A'"),
        ("a\tb\t1.5.2\na\tb\t1\n", "line 1: .*'1.5.2'"),
    ],
    ids=range(4),
)
def test_word_pairs_in_doubt_are_refused(write, contents, message):
    vectors = tm.KeyedVectors.load(write("v.txt", "a 1 0\nb 0 1\n"))
    with pytest.raises(tm.InputError, match=message):
        vectors.evaluate_word_pairs(write("pairs.txt", contents))
