import pickle

import pandas as pd
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import DOCUMENTS, TOKEN_LISTS, prose, texts
from textmill import reference

START, END = tm.NgramCounts.START, tm.NgramCounts.END


def assert_same(fast, slow):
    for n in range(1, slow.order + 1):
        assert fast.most_common(n=n) == slow.most_common(n=n)
        assert fast.most_common(3, n) == slow.most_common(3, n)
        assert (fast.total(n), fast.distinct(n)) == (slow.total(n), slow.distinct(n))
    boundaries = {slow.START: START, slow.END: END}
    for ngram, count in slow.counts.items():
        assert fast[tuple(boundaries.get(word, word) for word in ngram)] == count


@given(
    corpus=DOCUMENTS | TOKEN_LISTS | st.lists(texts(max_size=30), max_size=3),
    order=st.integers(1, 6),
    by_character=st.booleans(),
)
def test_equals_the_twin(kernels, corpus, order, by_character):
    def count(package):
        return package.NgramCounts.count(
            iter(corpus), order, analyzer=package.Analyzer.characters() if by_character else None
        )

    slow = count(reference)
    if slow.total(1):
        assert_same(count(tm), slow)
    else:
        with pytest.raises(tm.InputError, match="the corpus is empty"):
            count(tm)


@pytest.mark.parametrize(("lines", "order"), [(8000, 2), (600, 7), (200, 14), (60, 32)])
def test_equals_the_twin_with_many_tasks_and_wide_keys(lines, order):
    corpus = [line.split() for line in prose(lines) + prose(20)]
    assert_same(*(package.NgramCounts.count(corpus, order) for package in (tm, reference)))


def test_a_tokenizers_tokens():
    tokenizer = tm.Tokenizer.train(prose(200), 400)
    fast = tm.NgramCounts.count(prose(50), analyzer=tokenizer)
    assert_same(fast, reference.NgramCounts.count(prose(50), analyzer=tokenizer.tokenize))


def test_lines_are_sentences_and_markers_in_the_text_stay_text():
    counts = tm.NgramCounts.count(["<s> a\r\n\nb </s>"], 2, analyzer=tm.Analyzer.whitespace())
    assert (counts[START], counts[END], counts["a", "b"], counts["a", END], counts[START, "<s>"]) == (
        2,
        2,
        0,
        1,
        1,
    )
    assert counts.most_common() == [(("<s>", "a"), 1), (("b", "</s>"), 1)]


def test_a_word_is_looked_up_as_given_then_as_the_analyzer_writes_it():
    counts = tm.NgramCounts.count(["Ala ma kota, ala ma psa"], analyzer=tm.Analyzer())
    assert (counts["ALA", "ma"], counts["ala ma"], counts["kot"]) == (2, 2, 0)
    assert ("ma", "psa") in counts
    assert tm.NgramCounts.count([["Ala", "ala", "ala"]], analyzer=tm.Analyzer())["Ala"] == 1


@given(first=DOCUMENTS, second=DOCUMENTS, order=st.integers(1, 5))
def test_merged_counts_are_the_bytes_of_counting_at_once(first, second, order):
    first, second = ["a", *first], [*second, "b"]
    merged = tm.NgramCounts.count(first, order) + tm.NgramCounts.count(second, order)
    assert pickle.dumps(merged) == pickle.dumps(tm.NgramCounts.count(first + second, order))


def test_large_counts_merge():
    counts = tm.NgramCounts.count(["a b"] * 70_000, 2)
    assert (counts + counts)["a", "b"] == 140_000


def test_counts_that_differ_in_kind_do_not_merge():
    for other, message in [({"order": 2}, "orders 3 and 2"), ({"analyzer": tm.Analyzer()}, "same analyzer")]:
        with pytest.raises(tm.InputError, match=message):
            tm.NgramCounts.count(["a"]).merge(tm.NgramCounts.count(["a"], **other))


def test_successors_and_tables():
    counts = tm.NgramCounts.count(["b c", "b a", "b c b"], 2)
    assert counts.successors("b") == [("c", 2), (END, 1), ("a", 1)]
    assert (counts.successors(START), counts.successors("x"), counts.successors((), 1)) == (
        [("b", 3)],
        [],
        [("b", 4)],
    )
    assert pd.DataFrame(counts.to_table()).to_numpy().tolist() == [
        ["b", "a", 1],
        ["b", "c", 2],
        ["c", "b", 1],
    ]
    assert [array.tolist() for array in counts.to_arrays(2, min_count=2)] == [[[1, 2]], [2]]


def test_a_pair_that_is_rarer_than_chance_scores_below_zero():
    scores = dict(
        tm.NgramCounts.count(["a x"] * 50 + ["y b"] * 50 + ["a b"], 2).collocations(None, min_count=1)
    )
    assert scores["a", "b"] < 0 < scores["a", "x"]


def test_ngrams():
    assert tm.ngrams(iter("abc"), 2) == [("a", "b"), ("b", "c")]
    assert tm.ngrams("abc", 4) == []


def test_lengths_out_of_range_are_errors():
    counts = tm.NgramCounts.count(["a b c"], 2)
    for call in [
        lambda: counts["a", "b", "c"],
        lambda: counts.most_common(n=3),
        lambda: tm.NgramCounts.count(["a"], 0),
    ]:
        with pytest.raises(tm.InputError, match="from 1 to"):
            call()
