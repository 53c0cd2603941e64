import numpy as np
import pytest
import textmill as tm
from hypothesis import given
from hypothesis import strategies as st
from samples import DOCUMENTS, REVIEWS, TOKEN_LISTS, prose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from textmill import reference

COUNTING = {
    "lowercase": st.booleans(),
    "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 4), (3, 4)]),
    "min_df": st.sampled_from([1, 2, 0.3]),
    "max_df": st.sampled_from([1.0, 3, 0.7]),
    "max_features": st.sampled_from([None, 1, 3]),
    "binary": st.booleans(),
}
WEIGHING = {
    "norm": st.sampled_from(["l1", "l2", None]),
    "use_idf": st.booleans(),
    "smooth_idf": st.booleans(),
    "sublinear_tf": st.booleans(),
    "dtype": st.sampled_from([np.float32, np.float64]),
}
CASES = st.tuples(st.just("CountVectorizer"), st.fixed_dictionaries({}, optional=COUNTING)) | st.tuples(
    st.just("TfidfVectorizer"), st.fixed_dictionaries({}, optional=COUNTING | WEIGHING)
)


def assert_same(sparse, dense):
    sparse.check_format()
    assert all(np.all(np.diff(row.indices) > 0) for row in sparse)
    assert sparse.dtype == dense.dtype
    np.testing.assert_allclose(sparse.toarray(), dense, rtol=1e-6 if dense.dtype == np.float32 else 1e-12)


@given(case=CASES, seen=DOCUMENTS | TOKEN_LISTS, unseen=DOCUMENTS | TOKEN_LISTS)
def test_equals_the_twin(kernels, case, seen, unseen):
    name, parameters = case
    fast, slow = getattr(tm, name)(**parameters), getattr(reference, name)(**parameters).fit(seen)
    if not slow.vocabulary_:
        with pytest.raises(tm.InputError, match=r"empty vocabulary|min_df"):
            fast.fit(seen)
        return
    assert_same(fast.fit_transform(iter(seen)), slow.transform(seen))
    assert_same(fast.transform(unseen), slow.transform(unseen))
    assert fast.vocabulary_ == slow.vocabulary_


def test_ngrams_of_long_documents_equal_the_twin():
    documents = [
        " ".join(["aa", "bb", "cc"][n * n % 7 % 3] for n in range(length))
        for length in (1024, 1025, 1026, 5000)
    ]
    fast, slow = (each.CountVectorizer(ngram_range=(1, 3)) for each in (tm, reference))
    assert_same(fast.fit_transform(documents), slow.fit_transform(documents))


def test_a_tokenizer_as_analyzer():
    tokenizer = tm.Tokenizer.train(prose(200), 400)
    fast = tm.CountVectorizer(analyzer=tokenizer, ngram_range=(1, 2))
    slow = reference.CountVectorizer(analyzer=tokenizer.tokenize, ngram_range=(1, 2))
    assert_same(fast.fit_transform(prose(50)), slow.fit_transform(prose(50)))


def test_three_reviews():
    vectorizer = tm.CountVectorizer()
    rows = vectorizer.fit_transform(REVIEWS).toarray()
    assert list(vectorizer.get_feature_names_out()) == [
        "beznadziejny",
        "film",
        "jest",
        "polecam",
        "ten",
        "świetny",
    ]
    assert ["".join(map(str, row)) for row in rows] == ["011011", "111010", "010101"]
    assert tm.CountVectorizer(ngram_range=(1, 2)).fit_transform(REVIEWS).shape == (3, 12)
    weights = tm.TfidfVectorizer().fit_transform(REVIEWS).toarray()[0]
    np.testing.assert_allclose(weights, [0, 0.4091, 0.5268, 0, 0.5268, 0.5268], atol=5e-5)


def test_single_letters_go_but_single_syllables_stay():
    assert list(tm.CountVectorizer().fit(["a 7 ż bb 물 水"]).vocabulary_) == ["bb", "水", "물"]


def test_max_features_cuts_ties_alphabetically():
    assert list(tm.CountVectorizer(max_features=3).fit(["zz zz dd bb cc aa"]).vocabulary_) == [
        "aa",
        "bb",
        "zz",
    ]


def test_a_count_too_large_for_the_dtype_is_an_error():
    assert tm.CountVectorizer(dtype=np.int8).fit_transform(["word " * 127]).toarray().tolist() == [[127]]
    vectorizer = tm.CountVectorizer(dtype=np.int8)
    with pytest.raises(tm.InputError, match=r"200 times.*int8"):
        vectorizer.fit_transform(["word " * 200])
    with pytest.raises(NotFittedError):
        vectorizer.transform(["word"])


def test_works_in_a_pipeline():
    pipeline = make_pipeline(tm.TfidfVectorizer(analyzer=tm.Analyzer()), LogisticRegression(C=100))
    assert list(clone(pipeline).fit(REVIEWS, [1, 0, 1]).predict(["beznadziejny", "świetny"])) == [0, 1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"ngram_range": (2, 1)}, "ngram_range's end"),
        ({"ngram_range": 2}, "ngram_range must be a pair"),
        ({"min_df": 1.5}, "min_df"),
        ({"min_df": 3, "max_df": 2}, "max_df=2 allows fewer"),
        ({"max_features": 0}, "max_features"),
        ({"norm": "l3"}, "norm"),
        ({"dtype": str}, "dtype"),
        ({"analyzer": "words"}, "analyzer"),
        ({"analyzer": tm.Analyzer(), "lowercase": False}, "conflicts"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(tm.InputError, match=message):
        tm.TfidfVectorizer(**parameters).fit(REVIEWS)
