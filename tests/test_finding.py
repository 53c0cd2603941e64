"""A search finds what people type: other spellings, fields, filters and snippets."""

import datetime
import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import textmill as tm
from textmill import reference

OTHERS = ["nothing here", "Vitamin C pills", "上海"]


def found(index, query, **options):
    return [hit.id for hit in index.search(query, **options)]


@pytest.mark.parametrize("language", [None, "english", "polish", "german", "chinese", "turkish", "arabic"])
@pytest.mark.parametrize(
    ("document", "query"),
    [
        ("Zorbex™ cleans", "zorbex"),
        ("Die Straße", "STRASSE"),
        ("DIE STRASSE", "straße"),
        ("İzmir", "izmir"),
        ("ΟΔΌΣ", "οδος"),
        ("résumé", "resume"),
        ("resume", "résumé"),
        ("telefonów", "telefonow"),
        ("telefonow", "telefonów"),
        ("ёлка", "елка"),
        ("كِتَاب", "كتاب"),
        ("كتـــاب", "كتاب"),
        ("أحمد", "احمد"),
        ("٢٠٢٤", "2024"),
        ("שָׁלוֹם", "שלום"),
        ("می\u200cخواهم", "میخواهم"),
        ("부산에서", "부산"),
        ("집에서", "집"),
        ("iPhone을", "iphone"),
        ("電腦", "电脑"),
        ("电脑", "電腦"),
        ("北京大学", "北京"),
        ("e-mail", "email"),
        ("email", "e‑mail"),
        ("don’t", "don't"),
        ("Hawaiʻi", "hawaii"),
        ("McDonald's", "mcdonalds"),
        ("ＷｉＦｉ", "wi-fi"),
        ("Jobs for C# developers", "C#"),
        ("Jobs for C++ developers", "c++"),
    ],
)
def test_a_document_is_found_first_by_another_spelling(document, query, language):
    index = tm.SearchIndex([*OTHERS, document], language=language, store_text=True)
    assert found(index, query)[:1] == [3]
    assert index.snippet(3, query).spans


@pytest.mark.parametrize("language", [None, "english", "polish", "french"])
@pytest.mark.parametrize("spellings", [["résumé", "resume"], ["telefonów", "telefonow"], ["łaska", "laska"]])
def test_the_accents_that_were_typed_rank_first(spellings, language):
    for texts in (spellings, spellings[::-1]):
        index = tm.SearchIndex(texts, language=language)
        assert [found(index, query) for query in texts] == [[0, 1], [1, 0]]


@pytest.mark.parametrize(("plain", "accented", "hits"), [(499, 1, 500), (500, 25, 500), (500, 26, 526)])
def test_a_common_word_does_not_stand_for_a_much_rarer_spelling(plain, accented, hits):
    for side in (tm, reference):
        index = side.SearchIndex(["a"] * plain + ["ă"] * accented)
        assert [len(index.search(query, 1000)) for query in ("a", "ă")] == [hits, plain + accented]


def test_a_common_name_still_finds_its_rare_spelling():
    assert found(tm.SearchIndex(["José", *["Jose"] * 600]), "jose", allowed=[0]) == [0]


def test_a_rare_misspelling_does_not_outrank_the_word():
    assert found(tm.SearchIndex(["sie", *["się"] * 50]), "się", k=51)[-1] == 0


@pytest.mark.parametrize(
    ("one", "other"), [("कम", "काम"), ("ไม่", "ไม้"), ("かき", "かぎ"), ("мой", "мои"), ("1-2", "12")]
)
def test_marks_that_are_letters_stay(one, other):
    assert tm.Analyzer(fold=True)(one) != tm.Analyzer(fold=True)(other)
    assert found(tm.SearchIndex([one]), other) == []


def test_folded_words_have_their_places_in_the_text():
    text = "Zorbex™ ﬁne E-Mail, C++"
    spans = [(word, text[start:end]) for word, start, end in tm.Analyzer(fold=True).offsets(text)]
    assert spans == [
        *[("zorbex", "Zorbex"), ("fine", "ﬁne"), ("email", "E-Mail"), ("e", "E"), ("mail", "Mail")],
        *[("c++", "C++"), ("c", "C")],
    ]


def test_folding_equals_the_twin_on_links_signs_and_marks(kernels):
    pieces = [*"aB1é_ -'’‘‐+#™ʼ´ß한에İـَأ٣\u0301\u200c", "++", "국어", "word"]
    lottery = random.Random(0)
    texts = ["".join(lottery.choices(pieces, k=lottery.randrange(12))) for _ in range(4000)]
    for compounds in (True, False):
        fast, slow = (each.Analyzer(fold=True, compounds=compounds) for each in (tm, reference))
        for text in [*texts, " ".join(texts), ";".join(texts).replace(" ", "")]:
            assert fast(text) == slow(text)


def test_a_language_adds_stems_and_stop_words_and_keeps_the_rest():
    analyzer = tm.Analyzer(keep_words=["node.js"], stop_words=["very"])
    index = tm.SearchIndex(["The very running Node.js dogs"], analyzer=analyzer, language="en")
    assert index.terms == ["dog", "node.js", "run"]


def test_word_order_counts_with_pairs():
    index = tm.SearchIndex(["chocolate milk", "milk chocolate"], ngram_range=(1, 2))
    assert [found(index, query) for query in ("milk chocolate", "chocolate milk")] == [[1, 0], [0, 1]]


CATALOGUE = {
    "sku": ["case", "phone", "cable"],
    "title": ["Slim leather case with a stand", "iPhone 15 Pro", "USB cable"],
    "body": ["For iPhone 15 Pro. Fits iPhone 15 Pro only.", "A titanium frame and a fast chip. " * 2, None],
    "year": [2023, 2024, None],
    "price": [9.5, 999.0, 12.0],
}
RECORDS = [dict(zip(CATALOGUE, row, strict=True)) for row in zip(*CATALOGUE.values(), strict=True)]


def corpus_of(path):
    if path.suffix == ".csv":
        pl.DataFrame(CATALOGUE).write_csv(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(CATALOGUE), path)
    else:
        present = ({key: value for key, value in record.items() if value is not None} for record in RECORDS)
        path.write_text("\n".join(map(json.dumps, present)))
    return tm.Corpus(path, "title", id_field="sku")


@pytest.mark.parametrize(
    "kind", [dict, pd.DataFrame, pl.DataFrame, pa.table, list, ".csv", ".jsonl", ".parquet"]
)
def test_fields_and_metadata_come_from_any_table(kind, tmp_path):
    if isinstance(kind, str):
        given = [corpus_of(tmp_path / f"catalogue{kind}")]
    else:
        given = [RECORDS if kind is list else kind(CATALOGUE), "sku"]
    index = tm.SearchIndex(
        *given, fields={"title": 3, "body": 1}, metadata=["year", "price"], store_text=True
    )
    index.save(tmp_path / "index.tm")
    index = tm.load(tmp_path / "index.tm")
    assert found(index, "iphone 15 pro") == ["phone", "case"]
    assert found(index, "iphone cable", where={"price": range(9, 13)}) == ["cable", "case"]
    assert found(index, "iphone cable", where={"year": None}) == ["cable"]
    assert index.metadata("case") == {"price": 9.5, "year": 2023}
    assert (index.text("cable", "title"), index.text("cable", "body")) == ("USB cable", "")
    if isinstance(kind, str):
        assert found(tm.SearchIndex(*given, metadata=["year"]), "iphone case", where={"year": "2024"}) == [
            "phone"
        ]


def test_without_fields_the_case_outranks_the_phone():
    joined = [f"{record['title']} {record['body']}" for record in RECORDS]
    assert found(tm.SearchIndex(joined), "iphone 15 pro") == [0, 1]


def test_one_field_of_weight_1_is_bm25():
    titles = CATALOGUE["title"]
    plain, fielded = tm.SearchIndex(titles), tm.SearchIndex({"title": titles})
    assert dict(fielded.search("usb case")) == pytest.approx(dict(plain.search("usb case")))


DAY = datetime.date(2024, 5, 1)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([2**63, 2**63 + 1], 2**63 + 1),
        ([-(2**62), -(2**62) - 1], slice(None, -(2**62))),
        ([-1e-300, -0.0], 0),
        ([float("nan"), float("inf")], slice(0, None)),
        (np.array([1, 2], np.int8), np.array([2, 3])),
        (np.array([4, 4.1], np.float32), 4.1),
        ([np.float32(4), np.float32(4.1)], slice(4.1, None)),
        (pd.Series([None, 4.1], dtype="Float32"), np.float32(4.1)),
        (pd.Series([None, 4.1], dtype="float32[pyarrow]"), 4.1),
        (pl.Series([None, 4.1], dtype=pl.Float32), [4.1]),
        ([4, 4.1], pa.array([4.1], pa.float32())),
        ([False, True], True),
        (["false", "true"], True),
        (["7", "007"], "007"),
        ([Decimal("1.5"), Decimal("2.5")], range(2, 3)),
        (pd.Series(pd.to_datetime([None, "2024-05-01"])), DAY),
        (np.array(["2024-04-30T23:59", "2024-05-01T08:00"], "datetime64[ns]"), slice(DAY, None)),
        (["2024-04-30", "2024-05-01T10:00:00"], slice(DAY, datetime.date(2025, 1, 1))),
        (["2024-05-01 12:00:00", "2024-05-01T15:00:00+05:00"], datetime.datetime(2024, 5, 1, 10)),
        ([datetime.datetime(2024, 5, 1, hour) for hour in (10, 13)], slice("2024-05-01 12:00", None)),
        (pd.Series(["a", "b"], dtype="category"), pd.Series(["b"])),
    ],
)
def test_values_of_any_usual_type(values, wanted):
    index = tm.SearchIndex(["a", "a"], metadata={"key": values})
    assert found(pickle.loads(pickle.dumps(index)), "a", where={"key": wanted}) == [1]


def test_a_float32_in_parquet_is_the_number_that_was_written(tmp_path):
    table = pa.table({"text": ["a", "a"], "rating": pa.array([None, 4.1], pa.float32())})
    pq.write_table(table, tmp_path / "a.parquet")
    index = tm.SearchIndex(tm.Corpus(tmp_path / "a.parquet", "text"), metadata=["rating"])
    assert found(index, "a", where={"rating": 4.1}) == [1]


def test_records_that_are_added_bring_their_metadata(tmp_path):
    index = tm.SearchIndex(RECORDS, "sku", fields=["title", "body"], metadata=["price"])
    index.add([{"sku": "new", "title": ["Red Shoe", "Café"], "price": 3}], "sku")
    assert found(index, "cafe", where={"price": 3}) == ["new"]
    index.add(corpus_of(tmp_path / "again.csv"), replace=True)
    assert found(index, "iphone", where={"price": 999}) == ["phone"]


def test_records_that_are_added_bring_their_ids(tmp_path):
    tm.SearchIndex([], "sku", fields=["title", "body"]).save(tmp_path / "index.tm")
    index = tm.load(tmp_path / "index.tm")
    index.add([{"sku": "A1", "title": "shoe"}])
    index.add(pd.DataFrame({"sku": ["A1"], "title": ["boot"], "body": [""]}), replace=True)
    index.add([{"sku": "unused", "title": "sock"}], ids=["B2"])
    assert (index.ids, found(index, "boot")) == (["A1", "B2"], ["A1"])
    with pytest.raises(tm.InputError, match="no column 'sku'"):
        index.add({"title": ["hat"], "body": [""]})
    (tmp_path / "more.csv").write_text("sku,title,body\nC3,hat,\n")
    with pytest.raises(tm.InputError, match="id_field='sku'"):
        index.add(tm.Corpus(tmp_path / "more.csv", "title"))


@pytest.mark.parametrize("stored", [True, "True", "true", "TRUE"])
@pytest.mark.parametrize("wanted", [True, "True", "true", "TRUE"])
def test_a_truth_value_is_found_however_it_is_written(stored, wanted):
    index = tm.SearchIndex(["a", "a"], metadata={"stock": ["False", stored]})
    assert found(index, "a", where={"stock": wanted}) == [1]


def test_a_column_of_csv_is_of_numbers_only_if_every_cell_is(tmp_path):
    (tmp_path / "a.csv").write_text("text,zip,size\na,01234,.5\na,12345,1e3\na,,N/A\n")
    index = tm.SearchIndex(tm.Corpus(tmp_path / "a.csv", "text"), metadata=["zip", "size"])
    assert [list(index.metadata(id).values()) for id in index.ids] == [
        [0.5, "01234"],
        [1000, "12345"],
        [None] * 2,
    ]
    assert found(index, "a", where={"zip": 12345}) == [1]


def test_documents_added_without_a_key_have_no_value():
    index = tm.SearchIndex(["a"] * 5000, metadata={"year": [1] * 5000})
    index.add(["a"])
    assert found(index, "a", where={"year": None}) == [5000]
    assert 5000 not in found(index, "a", k=9000, where={"year": 1})


YEARS = tm.SearchIndex(["a"], metadata={"year": ["2020"], "size": [1]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: YEARS.search("a", where={"yaer": 1}), "yaer.*size.*year"),
        (lambda: YEARS.search("a", where={"year": range(3000)}), "range of numbers.*holds the string .2020"),
        (lambda: YEARS.search("a", where={"size": slice("a", "b")}), "range of strings.*holds the number 1"),
        (lambda: YEARS.search("a", where={"year": slice(DAY, None)}), "range of dates.*holds the string"),
        (lambda: YEARS.search("a", where={"size": "<100"}), "a string.*holds the number 1"),
        (lambda: YEARS.search("a", where={"size": {"$gt": 1}}), "a value, a set or a range"),
        (lambda: YEARS.search("a", where={"size": slice(1, "b")}), "of one kind"),
        (lambda: YEARS.search("a", where={"size": (1, 5)}), "two values or a range"),
        (lambda: tm.SearchIndex(pd.DataFrame([["a", "b"]], columns=["t", "t"])), "several columns"),
        (lambda: tm.SearchIndex(pl.DataFrame(CATALOGUE).lazy()), "collect"),
        (lambda: YEARS.search("a", where="size=1"), "must be a mapping"),
        (lambda: YEARS.add(["a"], metadata={"size": [1, 2]}), "1 texts but 2 values"),
        (lambda: YEARS.add(["a"], metadata={"size": [[1, 2]]}), "one string, number"),
        (lambda: YEARS.add(["a"], metadata={"size": [2**70]}), "64 bits"),
        (lambda: YEARS.add(["a"], metadata=["size"]), "have no columns"),
        (lambda: YEARS.add({"title": ["a"]}), "has no fields"),
        (lambda: YEARS.snippet(0, "a"), "store_text"),
        (lambda: tm.SearchIndex(CATALOGUE), "'year' holds 2023"),
        (lambda: tm.SearchIndex(CATALOGUE, fields=["titel"]), "no column 'titel'"),
        (lambda: tm.SearchIndex(CATALOGUE, fields={"title": 0}), "weight of 'title'"),
        (lambda: tm.SearchIndex({"a": ["x"], "b": []}), "1 texts, but"),
        (lambda: tm.SearchIndex(["x"], fields=["a"]), "mapping of columns"),
        (lambda: tm.SearchIndex({"a": ["x"]}, scoring="tfidf"), "fields= is for"),
        (lambda: tm.SearchIndex(ngram_range=(2, 1)), "ngram_range"),
        (lambda: tm.SearchIndex(language="en", analyzer=tm.Analyzer.char_ngrams()), "language= cannot apply"),
        (lambda: tm.Analyzer(fold=True, lowercase=False), "lowercase=False cannot apply"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(tm.InputError, match=message):
        call()
    assert len(YEARS) == 1


def test_a_key_that_no_record_has_is_refused(tmp_path):
    for name in ("a.csv", "a.jsonl", "a.parquet"):
        with pytest.raises(tm.InputError, match='"yaer" is not among'):
            tm.SearchIndex(corpus_of(tmp_path / name), metadata=["yaer"])


def test_a_snippet_is_the_passage_with_the_most_of_the_query():
    filler = "Nothing happens in this sentence. " * 20
    text = f"The mill. The mill. {filler}Old Mills stood by the RIVER then. {filler}"
    index = tm.SearchIndex([text, "otter"], language="english", store_text=True)
    snippet = index.snippet(0, "mill river", length=60)
    assert [snippet.text[start:end] for start, end in snippet.spans] == ["Mills", "RIVER"]
    assert 40 < len(snippet.text) <= 60
    assert f" {snippet.text} " == text[snippet.start - 1 : snippet.start + len(snippet.text) + 1]
    assert index.snippet(0, "absent", length=12) == ("The mill.", [], 0)
    assert index.snippet(1, "otter", length=2) == ("ot", [(0, 2)], 0)


def test_a_snippet_prefers_the_rarer_word_and_then_the_earlier_place():
    gap = " and so on" * 9
    index = tm.SearchIndex([f"mill{gap} zebra{gap} zebra", *["mill"] * 9], store_text=True)
    assert index.snippet(0, "mill zebra", length=5) == ("zebra", [(0, 5)], len(f"mill{gap} "))


def test_a_snippet_stays_text():
    snippet = tm.SearchIndex(["<script>mill</script>\n\x1b[2J"], store_text=True).snippet(0, "mill")
    assert "&lt;script&gt;<mark>mill</mark>" in snippet._repr_html_()
    assert str(snippet) == "<script>mill</script> \\x1b[2J"
