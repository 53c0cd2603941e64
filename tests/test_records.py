"""CSV, TSV, JSON Lines and Parquet."""

import csv
import gzip
import io
import json
import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from models import TRAINERS
from samples import prose
from textmill.corpus import inputs

ROWS = [["id", "text", "label"], ["1", 'Żółw, "kot"; pies', "a"], ["2", "", "b"], ["3", "two\nlines", "a"]]
TEXTS = [row[1] for row in ROWS[1:]]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def corpus_of(tmp_path):
    def write(name, contents, field="text", **options):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tm.Corpus(tmp_path / name, field, **options)

    return write


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("clean.csv", as_csv(ROWS)),
        ("bom.CSV", as_csv(ROWS).encode("utf-8-sig")),
        ("crlf.csv", as_csv(ROWS).replace("\n", "\r\n").rstrip()),
        ("semicolons.csv", as_csv(ROWS, delimiter=";")),
        ("quoted.csv", as_csv(ROWS, quoting=csv.QUOTE_ALL)),
        ("unicode.txt", as_csv(ROWS, delimiter="\t").encode("utf-16")),
        ("tabs.tsv.gz", gzip.compress(as_csv(ROWS, delimiter="\t").encode())),
        ("title.csv", as_csv([["Reviews, by text; 2024", "", ""], [], *ROWS], delimiter=";")),
        ("named.csv", "Text\n\n" + as_csv(ROWS, delimiter=";")),
        ("dated.csv", as_csv([["Exported", "2024-01-31", "by Ala"], *ROWS])),
        ("noted.csv", as_csv([["Source", "shop", "Warsaw"], [], *ROWS])),
        ("hint.csv", "sep=|\n" + as_csv(ROWS, delimiter="|")),
        ("case.csv", as_csv([["ID", " Text ", "LABEL"], *ROWS[1:]])),
        ("blanks.csv", as_csv([*ROWS[:2], [], ["", "", ""], [" "], *ROWS[2:], ["", "", ""]])),
        ("padded.csv", as_csv([ROWS[0], *([*row, "", ""] for row in ROWS[1:])])),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_table_as_people_save_it(corpus_of, name, contents):
    corpus = corpus_of(name, contents, label_field="label", id_field="id")
    assert (list(corpus), corpus.labels(), corpus.ids()) == (TEXTS, ["a", "b", "a"], ["1", "2", "3"])


def test_prose_in_one_column_is_no_header(corpus_of):
    assert list(corpus_of("a.csv", "text\nHello, text, and more\nsecond, line")) == [
        "Hello, text, and more",
        "second, line",
    ]


CELLS = st.lists(st.sampled_from(["a", "ż", ",", ";", "\t", '"', "\n", " ", "\\", "\b", "🤗"])).map("".join)


@given(texts=st.lists(CELLS), delimiter=st.sampled_from(",;\t"), ascii=st.booleans())
def test_what_python_writes_is_read_back(corpus_of, texts, delimiter, ascii):
    assert (
        list(
            corpus_of(
                "a.csv",
                as_csv([["text", "n"], *([text, 1] for text in texts)], delimiter=delimiter),
                quotes=True,
            )
        )
        == texts
    )
    lines = (json.dumps({"n": {"text": 1}, "text": text}, ensure_ascii=ascii) for text in texts)
    assert list(corpus_of("a.jsonl", "\n".join(lines))) == texts


def test_rows_longer_than_a_batch_and_their_lines(corpus_of):
    texts = [*prose(), "\n".join(prose()), "last"]
    records = list(corpus_of("a.csv", as_csv([["n", "text"], *enumerate(texts)])).records())
    assert [record.text for record in records] == texts
    assert [records[at].line for at in (0, -2, -1)] == [2, 6002, 12_002]


def test_tables_typed_by_hand(corpus_of):
    assert list(corpus_of("a.csv", 'n, text\n1, "a, b" \n2,"Jaws" was better\n3,a 5" disk')) == [
        "a, b",
        '"Jaws" was better',
        'a 5" disk',
    ]
    assert list(corpus_of("a.csv", 'text\nyes, and no\n""\n\n"x; y"')) == ["yes, and no", "", "x; y"]
    assert list(corpus_of("a.tsv", 'n\ttext\n1\t"open\n2\tsaid "hi" twice')) == ['"open', 'said "hi" twice']
    assert list(corpus_of("a.tsv", 'n\ttext\n1\t"open\n2\tclose"', quotes=False)) == ['"open', 'close"']
    assert (
        list(corpus_of("a.csv", ""))
        == list(corpus_of("a.csv", "n,text\n"))
        == list(corpus_of("a.jsonl", "\n"))
        == []
    )


def test_json_lines_as_people_save_them(corpus_of):
    lines = [
        '{"text": "NaN \\"NaN\\\\", "score": NaN, "label": 1}',
        "",
        '\ufeff{"TEXT": "\\ud83e\\udd17\\ud800\\n", "label": [true]}',
    ]
    records = list(corpus_of("a.jsonl", "\r\n".join(lines).encode("utf-16"), label_field="label").records())
    assert [(record.text, record.label, record.line) for record in records] == [
        ('NaN "NaN\\', 1, 1),
        ("🤗\ufffd\n", [True], 3),
    ]


def with_missing_values(suffix):
    frame = pd.DataFrame({"label": ["x", "y", None, "z"], "text": ["a", None, "c", ""]})
    return {
        "csv": "label,text\nx,a\ny\n,c\nz,",
        "jsonl": frame.to_json(orient="records", lines=True),
        "parquet": frame.to_parquet(),
    }[suffix]


@pytest.mark.parametrize(("suffix", "place"), [("csv", "line 3"), ("jsonl", "line 2"), ("parquet", "row 1")])
def test_missing_values(corpus_of, suffix, place):
    def read(missing):
        corpus = corpus_of(f"a.{suffix}", with_missing_values(suffix), label_field="label", missing=missing)
        return list(corpus), corpus.labels()

    assert read("empty") == (["a", "", "c", ""], ["x", "y", None, "z"])
    assert read("skip") == (["a", ""], ["x", "z"])
    with pytest.raises(tm.InputError, match=f"{place}: the field \"text\" is missing; pass missing='skip'"):
        read("error")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "options",
    [
        {"field": None},
        {"field": "body"},
        {"field": "body", "missing": "empty"},
        {"id_field": "id", "missing": "skip"},
    ],
)
def test_an_unknown_or_absent_field_lists_those_that_exist(corpus_of, suffix, options):
    corpus = corpus_of(f"a.{suffix}", with_missing_values(suffix), **options)
    for read in [list, TRAINERS["tokenizer"]]:
        with pytest.raises(tm.InputError, match='"label", "text"'):
            read(corpus)


def test_records_are_prose_only_when_asked(corpus_of):
    with pytest.raises(tm.InputError, match="format='text'"):
        list(corpus_of("dump.txt", '{"text": "a"}', None))
    assert list(corpus_of("a.csv", "a,b", None, format="text")) == ["a,b"]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", 'n,text\n1,a\n2,"cut off', "line 3: a quote is never closed.*quotes=False"),
        ("a.csv", 'n,text\n1,"open\n2,"b"\n', "line 2: a quote is never closed"),
        ("a.csv", "n,text\n1,a, b", "line 2: the row has 3 cells but the header has 2"),
        ("a.csv", "text,text\na,b", "line 1: several columns"),
        ("a.tsv", 'n\ttext\n1\t"open\n2\tclose"', "line 2: quotes seem to join.*quotes=False"),
        (
            "a.jsonl",
            '{"text": "a"}\n' * 50_000 + '{"text": "cut',
            "line 50001: the record is broken or cut off",
        ),
        ("a.tsv", 'text\tn\n"open\t1\nb\t2"', "line 2: quotes seem to join"),
        ("a.tsv", 'text\n"one\ntwo"', "line 2: quotes seem to join"),
        ("a.jsonl", '{"text": "a"}\n{"text": 7}', "line 2: the text is 7, not a string"),
        ("a.jsonl", '{"text": "a"}\n"bare"', "line 2: the record is broken"),
        ("a.json", '[{"text": "a"},\n"bare"]', "line 2: the array holds a value that is no object"),
        ("a.parquet", with_missing_values("parquet")[:-9], "is not Parquet, or is cut off"),
        ("a.parquet", pd.DataFrame({"text": [1]}).to_parquet(), "holds int64"),
        ("a.xlsx", "PK", "save its sheet as CSV"),
        ("a.csv", 'n,body,kind\n1,"a\nb",image\n2,c,text\n3,d,text\n4,e,video', 'line 1: .*"body", "kind"'),
    ],
    ids=range(15),
)
def test_a_broken_record_is_an_error_with_its_place(corpus_of, name, contents, message):
    with pytest.raises(tm.InputError, match=f"{name}.*{message}"):
        tm.CountVectorizer().fit(corpus_of(name, contents))


COLUMNS = {
    "pandas": lambda values: pd.Series(["skipped", *values], dtype="string[pyarrow]")[1:],
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas categories": lambda values: pd.Series(values, dtype="category"),
    "polars": lambda values: pl.concat(
        [pl.Series(["skipped", *values[:2]]), pl.Series(values[2:], dtype=pl.String)], rechunk=False
    )[1:],
    "polars categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "arrow": lambda values: pa.array(["skipped", *values])[1:],
    "arrow chunks": lambda values: pa.chunked_array([values[:2], [], values[2:]], pa.string_view()),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
}


@pytest.mark.parametrize("name", TRAINERS)
def test_every_kind_of_source_gives_the_same_model(corpus_of, name):
    texts = prose()
    frame = pd.DataFrame({"text": texts})
    sources = [
        texts,
        iter(texts),
        tm.Corpus(
            [
                corpus_of("1.txt", "\n".join(texts[:99]), None, unit="line"),
                corpus_of("2.csv", frame[99:].to_csv()),
            ]
        ),
        corpus_of("a.txt.gz", gzip.compress("\n\n".join(texts).encode()), None, unit="paragraph"),
        corpus_of("a.tsv", frame.to_csv(sep="\t").encode("gb18030"), encoding="gb18030"),
        corpus_of("a.jsonl", frame.to_json(orient="records", lines=True)),
        corpus_of("a.parquet", frame.to_parquet(row_group_size=1000)),
        corpus_of("b.parquet", frame.astype("category").to_parquet()),
        *(column(texts) for column in COLUMNS.values()),
    ]
    assert len({pickle.dumps(TRAINERS[name](source)) for source in sources}) == 1


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_missing_value_in_a_column_is_refused_with_its_row(kind):
    with pytest.raises(tm.InputError, match="row 9 is missing"):
        tm.CountVectorizer().fit(COLUMNS[kind]([*prose(9), None, "last"]))


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "arrow chunks"])
def test_arrow_memory_is_read_without_python_strings(kind):
    assert isinstance(next(inputs.source(COLUMNS[kind](prose(9))).parts), tm._core.ArrowColumn)


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_a_column_of_token_lists(column):
    assert list(tm.CountVectorizer().fit(column([["New York", "a"], ["B"]])).vocabulary_) == [
        "B",
        "New York",
        "a",
    ]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_whole_table_is_refused(table):
    with pytest.raises(tm.InputError, match="one column"):
        tm.CountVectorizer().fit(table({"text": ["some words"]}))
