import random

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from test_search import assert_ranks_as
from textmill import reference

NAMES = st.lists(st.text("abcÉ -", max_size=8), max_size=12)


@given(NAMES, st.none() | NAMES, st.sampled_from([0, 1, 3, 100]), st.sampled_from([0, 0.4321]))
def test_equals_the_twin(names, others, k, min_score):
    everything = reference.match(names, others, 100, min_score=min_score)
    for hits, expected in zip(tm.match(names, others, k, min_score=min_score), everything, strict=True):
        assert_ranks_as(hits, expected, k)


@pytest.mark.parametrize("k", [1, 5, 80])
@pytest.mark.parametrize(
    "analyzer", [tm.Analyzer.char_ngrams(2, 3), tm.Analyzer.char_ngrams(3), tm.Analyzer()]
)
def test_pruning_gives_the_whole_products_best(analyzer, k):
    words, lottery = " ".join(prose()).split(), random.Random(0)
    others = [" ".join(lottery.choices(words, k=lottery.randint(1, 4))) for _ in range(3000)]
    names = ["".join(letter for letter in name if lottery.random() > 0.1) for name in others[:300]]
    vectors = tm.TfidfVectorizer(analyzer=analyzer).fit_transform(names + others)
    products = (vectors[:300] @ vectors[300:].T).toarray()
    for hits, scores in zip(tm.match(names, others, k, analyzer=analyzer), products, strict=True):
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        assert_ranks_as(hits, list(zip(best, scores[best], strict=True)), k)


def test_equal_names_reach_1_and_the_earlier_wins():
    names = prose(200)
    for row, hits in enumerate(tm.match(names, names + names, min_score=1)):
        assert hits == [(names.index(names[row]), 1)]


def test_names_in_any_script():
    others = ["Müller GmbH", "北京大学", "张三丰", "Иван Петров", "서울대학교"]
    names = ["MUELLER gmbh", "北京大學", "张山丰", "петров иван", "서울대", "", "qqq"]
    assert [[hit.id for hit in hits] for hits in tm.match(names, others)] == [[0], [1], [2], [3], [4], [], []]


def test_n_grams_are_scikit_learns_within_words():
    from sklearn.feature_extraction.text import CountVectorizer

    theirs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()
    assert tm.Analyzer.char_ngrams(3, 5)("A mill by the River") == theirs("A mill by the River")
