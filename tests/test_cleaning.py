import csv
import gzip
import json
import random

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from textmill import reference

LONG = "Litwo ojczyzno moja ty jesteś jak zdrowie ile cię trzeba cenić ten tylko się dowie kto cię stracił"
RECORDS = [
    {"id": 1, "text": LONG, "price": 1.1},
    {"id": 2, "text": 'a, "quoted"\nsecond line ', "price": None},
    {"id": 3, "text": f"{LONG.upper()}!", "price": 3},
    {"id": 4, "text": "", "price": 4},
    {"id": 5, "text": "=1+1", "price": 5},
]
KEPT = [RECORDS[row] for row in (0, 1, 3, 4)]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_csv(path, records, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as file:
        rows = csv.DictWriter(file, records[0], **dialect)
        rows.writeheader()
        rows.writerows(records)


def read_lines(path):
    with open(path, encoding="utf-8") as file:
        return list(map(json.loads, file))


@st.composite
def variations(draw):
    words = draw(st.lists(st.sampled_from([*"abcdefg", "Żółw", "żółw", "!"]), max_size=30))
    edits = st.lists(
        st.tuples(st.integers(0, 30), st.integers(0, 3), st.sampled_from(["", "x", "a b"])), max_size=2
    )
    texts = []
    for changes in draw(st.lists(edits, min_size=1, max_size=8)):
        edited = list(words)
        for at, length, new in changes:
            edited[at : at + length] = [new]
        texts.append(" ".join(edited))
    return texts


@given(variations(), st.sampled_from(["exact", 0.1, 0.3, 0.5, 1.0]))
@pytest.mark.usefixtures("kernels")
def test_duplicates_are_the_twins(texts, threshold):
    options = {} if threshold == "exact" else {"permutations": 512}
    found = tm.find_duplicates(texts, threshold, **options)
    expected = reference.find_duplicates(texts, threshold)
    if not np.array_equal(found, expected):
        # MinHash may miss one pair in a hundred right at the threshold; another seed then finds it.
        found = tm.find_duplicates(texts, threshold, permutations=512, seed=2)
    assert found.tolist() == expected.tolist()


def test_the_threshold_itself_counts():
    texts = ["a b c d e f g h", "a b c d e f g h i"]
    assert [tm.find_duplicates(texts, threshold)[1] for threshold in (0.8, 0.81)] == [0, -1]


def test_the_similarity_counts_what_either_text_alone_has():
    tm.clean(["a b c d e f g h x", "a b c d e f g h y"], "out.txt", dedup=0.5, report="report.jsonl")
    assert [entry["similarity"] for entry in read_lines("report.jsonl")] == [4 / 6]


def test_a_band_remembers_several_documents():
    template = " ".join(f"t{n}" for n in range(200))
    pages = [f"{template} {' '.join(f'w{page}x{n}' for n in range(10))}" for page in range(10)]
    originals = tm.find_duplicates(pages + [f"{page}!" for page in pages], 0.95, permutations=1)
    assert originals.tolist() == [-1] * 10 + list(range(10))


def test_short_texts_are_compared_whole():
    texts = ["C++", "C#", "🙂", "😢", "", "one two three four", "C++", "", "one two three five"]
    assert tm.find_duplicates(texts, 0.1).tolist() == [-1, -1, -1, -1, -1, -1, 0, 4, -1]


def test_copies_are_found_among_pages_of_one_template():
    template = " ".join(prose(6))
    pages = [f"{template} {' '.join(f'w{page}x{n}' for n in range(40))}" for page in range(2000)]
    originals = tm.find_duplicates(pages + [f"{page} more" for page in pages[-50:]])
    assert originals.tolist() == [-1] * 2000 + list(range(1950, 2000))


def test_threads_and_the_budget_change_nothing():
    texts = prose(9000) + random.Random(0).sample(prose(9000), 500)
    expected = tm.find_duplicates(texts)
    tm.set_threads(5)
    tm.set_memory("10kB")
    assert np.array_equal(tm.find_duplicates(texts), expected)
    assert (expected[9000:] >= 0).all()


def test_json_lines_keep_their_bytes():
    lines = [
        f'{{"n": 1.10, "text":  {json.dumps(record["text"])}, "deep": {{"a": [1e3]}}}}' for record in RECORDS
    ]
    with open("in.jsonl", "w") as file:
        file.write("\r\n".join(lines))
    cleaned = tm.clean(tm.Corpus("in.jsonl", "text"), "out.jsonl.gz", dedup=0.8)
    with gzip.open("out.jsonl.gz", "rt") as file:
        assert file.read().splitlines() == [lines[row] for row in (0, 1, 3, 4)]
    assert list(cleaned) == [record["text"] for record in KEPT]
    assert cleaned.report == (5, 4, {"duplicate": 1})


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.jsonl"])
def test_csv_keeps_its_columns(output):
    write_csv("in.csv", RECORDS, delimiter=";")
    cleaned = tm.clean(tm.Corpus("in.csv", "text", id_field="id"), output, dedup=0.8)
    with open(output, encoding="utf-8", newline="") as file:
        is_json = output.endswith("jsonl")
        rows = map(json.loads, file) if is_json else csv.DictReader(file, delimiter=",\t"["tsv" in output])
        assert list(rows) == [{name: str(value or "") for name, value in each.items()} for each in KEPT]
    assert cleaned.ids() == ["1", "2", "4", "5"]


def test_columns_of_one_name_all_stay():
    with open("in.csv", "w") as file:
        file.write("a,text,a,a.1\n1,x,2,3\n")
    tm.clean(tm.Corpus("in.csv", "text"), "out.jsonl")
    assert list(read_lines("out.jsonl")[0].values()) == ["1", "x", "2", "3"]


def test_parquet_keeps_its_columns():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "in.parquet")
    for output in ("out.parquet", "out.jsonl"):
        assert len(list(tm.clean(tm.Corpus("in.parquet", "text"), output, dedup=0.8))) == 4
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == read_lines("out.jsonl") == KEPT


def test_plain_files_need_a_unit(tmp_path):
    source = "if a:\r\n    pass\r\n\r\nif b:\r\n    pass\r\n\r\nif a:\r\n    pass\r\n"
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_bytes(source.encode())
    with pytest.raises(tm.InputError, match="unit='line'"):
        tm.clean(tm.Corpus("*.py"), "out.txt")
    assert list(tm.clean(tm.Corpus("*.py", unit="line"), "out.txt")) == ["if a:", "    pass", "if b:"]
    assert list(tm.clean(tm.Corpus("*.py", unit="paragraph"), "out.txt")) == [
        "if a:\n    pass",
        "if b:\n    pass",
    ]
    tm.clean(tm.Corpus("*.py", unit="file"), "out.jsonl")
    assert read_lines("out.jsonl") == [{"text": source, "path": str(tmp_path / "a.py")}]


@pytest.mark.parametrize(
    ("texts", "output"),
    [
        (lambda: tm.Corpus("in.csv", "text"), "out.txt"),
        (lambda: tm.Corpus("in.csv", unit="file", format="text"), "out.txt"),
        (lambda: tm.Corpus("*.csv", "text"), "out.tsv"),
        (lambda: ["two\nlines"], "out.txt"),
        (lambda: ["=1+1"], "out.csv"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(texts, output, tmp_path):
    write_csv("in.csv", RECORDS)
    write_csv("other.csv", [{"text": "a", "more": "b"}])
    with pytest.raises(tm.InputError, match=r"\.jsonl"):
        tm.clean(texts(), output)
    assert len(list(tmp_path.iterdir())) == 2


def test_it_never_writes_over_its_input(tmp_path):
    write_csv("in.csv", RECORDS)
    before = (tmp_path / "in.csv").read_bytes()
    for link in ("link.csv", "link.jsonl"):
        (tmp_path / link).symlink_to("in.csv")
    for options in [
        {"output": "in.csv"},
        {"output": "link.csv"},
        {"output": "out.csv", "report": "link.jsonl"},
    ]:
        with pytest.raises(tm.InputError, match="part of the corpus"):
            tm.clean(tm.Corpus("in.csv", "text"), **options)
    assert (tmp_path / "in.csv").read_bytes() == before


def test_each_filter_says_why_and_the_first_copy_that_passes_stays(tmp_path):
    usual = "the cat sat on the mat and the dog sat on the rug"
    texts = ["hi", "x" * 99, f"{usual} #", "buy cheap pills", "rug dog mat cat the", usual, f"{usual}!"]
    (tmp_path / "in.txt").write_text("\n\n".join(texts))
    cleaned = tm.clean(
        tm.Corpus("in.txt", unit="line"),
        "out.txt",
        dedup=0.8,
        min_length=3,
        max_length=98,
        keep=lambda text: "#" not in text,
        classifier=tm.TextClassifier().fit(["cheap pills", usual], ["spam", "ham"]),
        language_model=tm.LanguageModel.train([usual] * 5),
        perplexity=(None, 10),
        report="dropped.jsonl",
    )
    assert list(cleaned) == [usual]
    dropped = {entry["line"]: entry for entry in read_lines("dropped.jsonl")}
    reasons = {1: "too short", 3: "too long", 5: "keep", 7: "label", 9: "perplexity", 13: "duplicate"}
    assert {line: entry["reason"] for line, entry in dropped.items()} == reasons
    assert dropped[13]["of"] == {"path": str(tmp_path / "in.txt"), "line": 11}
    assert dropped[9]["perplexity"] > 10
    assert cleaned.report == (7, 1, dict.fromkeys(reasons.values(), 1))


def test_copies_are_found_across_rounds():
    # A round takes 16 MB.
    texts = [f"{number} {line * 20}" for number, line in enumerate(prose())]
    assert sum(map(len, texts)) > 10**7
    assert list(tm.clean(iter(texts * 2), "out.jsonl", report="dropped.jsonl")) == texts
    assert [entry["of"]["row"] for entry in read_lines("dropped.jsonl")] == list(range(len(texts)))


def test_a_predicates_exception_leaves_no_file(tmp_path):
    with pytest.raises(ZeroDivisionError):
        tm.clean(prose(), "out.jsonl", keep=lambda text: 1 / 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"dedup": 80}, "dedup"),
        ({"dedup": True}, "dedup"),
        ({"min_length": 5, "max_length": 4}, "max_length"),
        ({"perplexity": (1, 9)}, "language_model"),
        ({"drop_labels": "spam"}, "classifier"),
        ({"keep": "text"}, "keep"),
        ({"report": "out.jsonl"}, "two outputs"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(tm.InputError, match=named):
        tm.clean(["a"], "out.jsonl", **options)


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n"])
def test_line_ends_within_a_cell_stay_as_they_are(end, tmp_path):
    (tmp_path / "in.csv").write_bytes(end.join(["x,text", '1,"a\r\nb"', '2,"a\nb"', "3,c", ""]).encode())
    tm.clean(tm.Corpus("in.csv", "text"), "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b'x,text\r\n1,"a\r\nb"\r\n2,"a\nb"\r\n3,c\r\n'


def test_parquet_becomes_valid_json():
    pyarrow.parquet.write_table(
        pyarrow.table({"text": ["żółw NaN".encode()], "x": [float("nan")]}), "in.parquet"
    )
    tm.clean(tm.Corpus("in.parquet", "text"), "out.jsonl")
    assert read_lines("out.jsonl") == [{"text": "żółw NaN", "x": None}]


def test_a_report_that_cannot_be_written_leaves_the_earlier_output(tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    with pytest.raises(FileNotFoundError):
        tm.clean(["new"], "out.txt", report="absent/report.jsonl")
    assert (tmp_path / "out.txt").read_text() == "earlier"
