import csv
import json
import random

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from test_cleaning import _in_a_folder, read_lines, write_csv  # noqa: F401
from textmill.filters import Gopher, Label, Overlap, Perplexity, Verdicts
from textmill.filters.gopher import STOP_WORDS
from textmill.reference import filters as reference

TOKENS = st.sampled_from(["the", "of", "a", "żółw", "42", "-", "•", "#", "...", "…", "a b c a b c d"])
LINES = st.lists(TOKENS, max_size=12).map(" ".join)


@given(st.lists(st.tuples(LINES, st.integers(1, 3)), max_size=6))
def test_gophers_measures_are_the_twins(lines):
    text = "\n".join(line for line, times in lines for _ in range(times))
    found = {name: values[0] for name, values in Gopher().measure([text]).items()}
    assert found == pytest.approx(reference.gopher_measures(text, text.split(), STOP_WORDS))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("(It's well-known.)", "( It 's well - known . )"),
        (
            "Dr. J. Smith of the U.S. paid $3.50, or 5%...",
            "Dr. J. Smith of the U.S. paid $ 3.50 , or 5 % ...",
        ),
        ("“don’t” and/or 1990-95 end.Next", "“ do n’t ” and / or 1990 - 95 end . Next"),
        ("see https://a.b/c-d, now", "see https://a.b/c-d , now"),
    ],
)
def test_gopher_counts_punctuation_and_clitics_as_tokens(text, tokens):
    expected = reference.gopher_measures(text, tokens.split(), STOP_WORDS)
    assert {name: values[0] for name, values in Gopher().measure([text]).items()} == pytest.approx(expected)


def words(count, seed=0):
    lottery = random.Random(seed)
    return " ".join("".join(lottery.choices("abcdefgh", k=6)) for _ in range(count))


GOOD = f"the {words(60)} of"


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (GOOD, None),
        (f"the {words(48)} of", None),
        (f"the {words(47)} of", "words"),
        (words(60), "stop_words"),
        (GOOD + " #" * 7, "hashes"),
        (GOOD + "".join(f" {number}" for number in range(16)), "alphabetic_words"),
        (f"- {GOOD}", "bullet_lines"),
        (f"{GOOD}...", "ellipsis_lines"),
        (f"{GOOD}\nhome\nhome", "duplicate_lines"),
        (GOOD + "".join(f" bargains galore {words(1, seed)}" for seed in range(1, 12)), "top_2_gram"),
        (f"{GOOD} {words(20)}", "duplicate_5_grams"),
    ],
    ids=range(11),
)
def test_gopher_names_the_first_rule_that_a_text_breaks(text, rule):
    verdicts = Gopher()([text])
    assert (verdicts.passed[0], verdicts.scores[0] == 0, verdicts.details[0]) == (not rule, not rule, rule)


WORDS = st.lists(st.sampled_from("abc"), max_size=7)


@given(st.lists(WORDS, max_size=5), st.lists(WORDS, min_size=1, max_size=4), st.integers(1, 5))
def test_overlaps_are_the_twins(documents, benchmark, length):
    found = Overlap([" ".join(text) for text in benchmark], length)(
        [", ".join(text).upper() for text in documents]
    )
    assert found.scores.tolist() == [reference.first_overlap(text, benchmark, length) for text in documents]


def test_exclude_takes_a_run_of_13_words_and_reports_which_text():
    question = words(30).split()
    texts = [f"x {' '.join(question[5 : 5 + length])} y" for length in (12, 13)] + [
        "So: WHO wrote it?",
        "who wrote",
    ]
    cleaned = tm.clean(texts, "out.txt", exclude=["Who wrote it", " ".join(question)], report="report.jsonl")
    assert list(cleaned) == [texts[0], texts[3]]
    assert read_lines("report.jsonl") == [
        {"row": 1, "reason": "excluded", "benchmark": 1},
        {"row": 2, "reason": "excluded", "benchmark": 0},
    ]


TOPICS = ["cheap pills now", "the mill by the river", "bread and wheat"]
CLASSIFIER = tm.TextClassifier().fit(TOPICS * 5, ["spam", "mill", "bread"] * 5)


def test_labels_are_kept_or_dropped_by_their_probability():
    texts = [*TOPICS, "cheap mill"]
    spam = CLASSIFIER.predict_proba(texts)[:, CLASSIFIER.classes_.tolist().index("spam")]
    kept = Label(CLASSIFIER, keep={"spam"}, min_probability=spam[3])(texts)
    assert kept.passed.tolist() == [True, False, False, True]
    assert np.array_equal(kept.scores, spam)
    assert kept.details.tolist() == ["spam", "mill", "bread", "spam"]
    assert Label(CLASSIFIER, drop=["spam", "bread"])(TOPICS).passed.tolist() == [False, True, False]
    assert len(Label(CLASSIFIER, "spam")([]).passed) == 0


def test_any_of_several_labels_counts():
    classifier = tm.TextClassifier().fit(["a b", "a", "b", "c"] * 9, [["a", "b"], ["a"], ["b"], ["c"]] * 9)
    for label, expected in [("a", [True, True, False]), ("b", [True, False, False])]:
        assert Label(classifier, label)(["a b", "a", "c"]).passed.tolist() == expected


def test_filters_apply_in_order_under_their_names():
    seen = []

    def has_no_digit(text):
        seen.append(text)
        return not any(map(str.isdigit, text))

    filters = [lambda text: "x" not in text, has_no_digit, lambda text: "y" not in text]
    cleaned = tm.clean(["x1", "1y", "y", "z", "z"], "out.txt", filters=filters)
    assert cleaned.report == (5, 1, {"keep": 1, "has_no_digit": 1, "keep_2": 1, "duplicate": 1})
    assert seen == ["1y", "y", "z", "z"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        *(("in.jsonl", output) for output in ("out.jsonl", "out.parquet", "out/")),
        *(("in.csv", output) for output in ("out.csv", "out.jsonl", "out.parquet")),
        *(("in.parquet", output) for output in ("out.parquet", "out.jsonl", "out/")),
    ],
)
def test_annotating_drops_nothing(source, output):
    records = [{"text": text, "day": "2024-01-02"} for text in [*TOPICS[:2], TOPICS[1], "no"]]
    write_csv("in.csv", records)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), "in.parquet")
    with open("in.jsonl", "w") as file:
        file.writelines(f"{json.dumps(record)} \n" for record in records)
    model = tm.LanguageModel.train(TOPICS)
    options = {
        "filters": [Label(CLASSIFIER, drop="spam"), Perplexity(model)],
        "min_length": 3,
        "annotate": True,
    }
    cleaned = tm.clean(tm.Corpus(source, "text"), output, **options)
    [path] = cleaned.files
    if path.endswith("csv"):
        with open(path, newline="") as file:
            rows = list(csv.DictReader(file))
    else:
        rows = read_lines(path) if path.endswith("jsonl") else pyarrow.parquet.read_table(path).to_pylist()
    assert [{name: row[name] for name in ("text", "day")} for row in rows] == records
    assert [row["drop_reason"] or None for row in rows] == ["label", None, "duplicate", "too short"]
    assert [str(row["label_passed"]).lower() for row in rows[:2]] == ["false", "true"]
    assert [row["label_label"] for row in rows[:2]] == ["spam", "mill"]
    perplexities = model.perplexities([record["text"] for record in records])
    assert [float(row["perplexity_score"]) for row in rows] == pytest.approx(perplexities)
    with pytest.raises(tm.InputError, match="have already"):
        tm.clean(cleaned, f"again.{path.rpartition('.')[2]}", **options)


def test_json_becomes_parquet_with_every_field():
    records = [{"text": text, "n": 1} for text in prose(3)] + [
        {"text": "a", "n": 1.5, "at": {"day": ["2024-01-02"]}}
    ]
    with open("in.jsonl", "w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    tm.clean(tm.Corpus("in.jsonl", "text"), "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == [
        {"at": None} | record for record in records
    ]
    with open("in.jsonl", "a") as file:
        file.write('{"text": "b", "n": "one"}')
    with pytest.raises(tm.InputError, match=r"Parquet cannot hold.*\.jsonl"):
        tm.clean(tm.Corpus("in.jsonl", "text"), "other.parquet")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Label(CLASSIFIER), "either keep= or drop="),
        (lambda: Label(CLASSIFIER, "eggs"), "keep has .eggs., but must be among"),
        (lambda: Gopher(min_words=9, max_words=8), "no text would pass"),
        (lambda: Gopher(max_top_ngrams=[0.2]), "3 shares"),
        (lambda: Gopher(max_bullet_lines=90), "max_bullet_lines"),
        (lambda: Overlap([]), "no texts"),
        (lambda: tm.clean(["a"], "out.txt", filters=[Gopher]), r"Gopher\(\)"),
        (lambda: tm.clean(["a"], "out.txt", filters=Gopher()), "must be a list"),
        (lambda: tm.clean(["a"], "out.txt", annotate=True), r"\.jsonl"),
        (lambda: tm.clean(["a"], "out.txt", resume=True), "resume= cannot apply"),
        (lambda: tm.clean(["a"], "out/"), "needs a tm.Corpus"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(tm.InputError, match=message):
        call()


class Answering(tm.filters.Filter):
    def __init__(self, answer):
        super().__init__("own")
        self.answer = answer

    def __call__(self, texts):
        return self.answer(texts)

    def settings(self):
        return {}


def test_a_filter_of_ones_own_gets_a_list():
    own = Answering(lambda texts: Verdicts([text != texts[0] for text in texts]))
    assert list(tm.clean(["a", "b"], "out.txt", filters=[own])) == ["b"]


@pytest.mark.parametrize("answer", [[True], Verdicts([1]), Verdicts([True, True]), Verdicts([True], [0.5])])
def test_verdicts_that_would_not_line_up_are_refused(answer):
    with pytest.raises(tm.InputError, match="the filter 'own'"):
        tm.clean(["a"], "out.txt", filters=[Answering(lambda _: answer)])


def test_a_stop_iteration_in_a_function_is_not_the_end_of_the_texts():
    with pytest.raises(StopIteration):
        tm.clean(["good", " ", "spam"], "out.jsonl", keep=lambda text: next(iter(text.split())) != "spam")


def test_nothing_is_written_over_the_benchmark_or_rounded(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "id": 9223372036854775809}')
    with pytest.raises(tm.InputError, match="part of the corpus"):
        tm.clean(["b"], "out.jsonl", exclude=tm.Corpus("a.jsonl", "text"), report="a.jsonl")
    with pytest.raises(tm.InputError, match="whole number 9223372036854775809"):
        tm.clean(tm.Corpus("a.jsonl", "text"), "out.parquet")


def test_a_measure_that_equals_its_threshold_passes():
    assert [Gopher(max_words=most)([GOOD]).passed[0] for most in (62, 61)] == [True, False]


def test_gophers_stop_words_may_be_a_named_list():
    text = ["Młyn stoi nad rzeką, która płynie przez wioskę oraz pola"]
    rules = {"min_words": 5, "max_top_ngrams": None}
    assert [Gopher(**rules, **more)(text).passed[0] for more in ({}, {"stop_words": "polish"})] == [
        False,
        True,
    ]


def test_a_perplexity_may_be_too_low():
    model = tm.LanguageModel.train(TOPICS)
    texts = [TOPICS[0], "river now cheap"]
    assert Perplexity(model, lowest=model.perplexities(texts).mean())(texts).passed.tolist() == [False, True]


def test_annotating_gives_the_first_reason(tmp_path):
    tm.clean(["a"], "out.jsonl", filters=[str.isdigit, str.isupper], annotate=True)
    assert read_lines("out.jsonl")[0]["drop_reason"] == "isdigit"
