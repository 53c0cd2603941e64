import pickle

import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from textmill import reference

WORDS = st.sampled_from(["a", "b", "c", "a_b", "a_a"])
PASSES = st.lists(st.lists(st.tuples(WORDS, WORDS), max_size=5), min_size=1, max_size=3)


@given(passes=PASSES, lists=st.lists(st.lists(WORDS, min_size=1, max_size=12), min_size=1, max_size=4))
def test_joining_equals_the_twin(passes, lists):
    fast, slow = tm.Analyzer(), reference.Analyzer()
    for pairs in passes:
        fast, slow = fast.with_phrases(pairs), slow.with_phrases(pairs)
    texts = [" ".join(words).upper() for words in lists]
    assert list(map(fast, texts)) == list(map(slow, texts))
    for word, start, end in fast.offsets(texts[0]):
        assert texts[0][start:end].lower().replace(" ", "_") == word
    for given_texts in (texts, lists):
        for order in (1, 2):
            counts = tm.NgramCounts.count(given_texts, order, analyzer=fast)
            assert (
                counts.most_common()
                == reference.NgramCounts.count(given_texts, order, analyzer=slow).most_common()
            )


@pytest.mark.parametrize("scoring", ["default", "npmi"])
def test_found_phrases_are_saved_with_the_model(scoring):
    texts = [*prose(1000), *["New York."] * 30]
    analyzer = tm.NgramCounts.count(texts, 2, analyzer=tm.Analyzer(punctuation=True)).phrases(scoring=scoring)
    assert ("new", "york") in analyzer.phrases
    vectors = pickle.loads(pickle.dumps(tm.Word2Vec(texts, analyzer=analyzer, vector_size=4, epochs=1).wv))
    assert vectors.analyzer("In New York.") == ["in", "new_york", "."]
    assert vectors.get_vecattr("New York", "count") == 30


def test_what_cannot_make_phrases_is_refused():
    with pytest.raises(tm.InputError, match="order 2"):
        tm.NgramCounts.count(["a b"], 1).phrases()
    with pytest.raises(tm.InputError, match="pair of words"):
        tm.Analyzer().with_phrases([("new", "york", "times")])
