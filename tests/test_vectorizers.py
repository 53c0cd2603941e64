import pickle

import numpy as np
import pandas as pd
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import DOCUMENTS, REVIEWS, TOKEN_LISTS, prose, texts
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from textmill import reference
from textmill.vectorizers import TOKEN_PATTERN

COUNTING = {
    "lowercase": st.booleans(),
    "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 4), (3, 4)]),
    "min_df": st.sampled_from([1, 2, 0.3]),
    "max_df": st.sampled_from([1.0, 3, 0.7]),
    "max_features": st.sampled_from([None, 1, 3]),
    "binary": st.booleans(),
    "stop_words": st.sampled_from([None, ["ab", "kot"]]),
    "vocabulary": st.sampled_from([None, None, ["kot", "ab", "ab kot"]]),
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
    if parameters.get("vocabulary"):
        # Or a term that no document has would weigh infinitely much.
        parameters.pop("smooth_idf", None)
    fast, slow = getattr(tm, name)(**parameters), getattr(reference, name)(**parameters).fit(seen)
    if not slow.vocabulary_:
        with pytest.raises(tm.InputError, match=r"empty vocabulary|min_df"):
            fast.fit(seen)
        return
    assert_same(fast.fit_transform(iter(seen)), slow.transform(seen))
    assert_same(fast.transform(unseen), slow.transform(unseen))
    assert fast.vocabulary_ == slow.vocabulary_


CUTTING = st.fixed_dictionaries(
    {"analyzer": st.sampled_from(["word", "char", "char_wb"])},
    optional={
        "token_pattern": st.just(TOKEN_PATTERN),
        "strip_accents": st.sampled_from(["unicode", "ascii"]),
        "lowercase": st.booleans(),
        "ngram_range": COUNTING["ngram_range"],
    },
)
HASHING = {"binary": st.booleans(), "alternate_sign": st.booleans(), "norm": WEIGHING["norm"]}


@given(
    cutting=CUTTING,
    hashing=st.fixed_dictionaries(HASHING),
    documents=st.lists(texts(), min_size=1, max_size=3),
)
def test_terms_and_hashed_rows_equal_the_twins(kernels, cutting, hashing, documents):
    fast, slow = (each.HashingVectorizer(n_features=37, **cutting, **hashing) for each in (tm, reference))
    assert list(map(fast.build_analyzer(), documents)) == list(map(slow._terms, documents))
    assert_same(fast.transform(documents), slow.transform(documents))


@given(
    parameters=st.fixed_dictionaries({}, optional=COUNTING),
    scheme=st.sampled_from(["scikit-learn", "textbook"]),
    batches=st.lists(DOCUMENTS, min_size=1, max_size=3),
)
def test_partial_fit_and_the_transformer_equal_one_fit_of_the_twin(parameters, scheme, batches):
    everything = [document for batch in batches for document in batch]
    fast, slow = (each.TfidfVectorizer(scheme=scheme, **parameters) for each in (tm, reference))
    for batch in batches:
        fast = pickle.loads(pickle.dumps(fast.partial_fit(batch)))
    assert fast.vocabulary_ == slow.fit(everything).vocabulary_
    if slow.vocabulary_:
        assert_same(fast.transform(everything), slow.transform(everything))
        steps = make_pipeline(tm.CountVectorizer(**parameters), tm.TfidfTransformer(scheme=scheme))
        assert_same(steps.fit_transform(everything), slow.transform(everything))


def test_a_long_row_of_large_counts_equals_the_twin():
    documents = ["aa bb " * 40_000 + "cc " * 64 + "dd " * 63, "aa"]
    fast, slow = (each.TfidfVectorizer(sublinear_tf=True) for each in (tm, reference))
    expected = slow.fit(documents).transform(documents)
    assert_same(fast.fit_transform(documents), expected)
    assert_same(fast.transform(documents), expected)


def test_partial_fit_goes_on_from_fit_unless_that_dropped_terms():
    assert len(tm.CountVectorizer().fit(REVIEWS[:1]).partial_fit(REVIEWS[1:]).vocabulary_) == 6
    with pytest.raises(tm.InputError, match="partial_fit from the start"):
        tm.CountVectorizer(min_df=2).fit(REVIEWS).partial_fit(REVIEWS)


def test_the_textbook_scheme_and_top_terms():
    vectorizer = tm.TfidfVectorizer(scheme="textbook", norm=None).fit(REVIEWS)
    np.testing.assert_allclose(vectorizer.transform(REVIEWS).toarray()[0, [5, 1]], [0.0440, 0], atol=5e-5)
    top = [[term for term, _ in terms] for terms in vectorizer.top_terms([*REVIEWS[1:], "film"], 2)]
    assert top == [["beznadziejny", "jest"], ["polecam", "świetny"], []]


def pairs(text):
    return tm.ngrams(text.split(), 2)


def test_a_callable_may_give_numbers_and_tuples_and_is_pickled_but_not_saved(tmp_path):
    numbers = tm.CountVectorizer(analyzer=list).fit([[10, 9, -1], np.array([10])])
    assert numbers.vocabulary_ == {-1: 0, 9: 1, 10: 2}
    vectorizer = pickle.loads(pickle.dumps(tm.TfidfVectorizer(analyzer=pairs).fit(["a b", "ab a b"])))
    assert vectorizer.inverse_transform(vectorizer.transform(["c ab a"]))[0].tolist() == [("ab", "a")]
    with pytest.raises(tm.InputError, match="analyzer is Python code"):
        vectorizer.save(tmp_path / "model.tm")


def test_a_subclass_can_build_on_the_analyzer(tmp_path):
    class Prefixes(tm.CountVectorizer):
        def build_analyzer(self):
            words = super().build_analyzer()
            return lambda text: [word[:2] for word in words(text)]

    (tmp_path / "reviews.txt").write_text("\n".join(REVIEWS), encoding="utf-8")
    vectorizer = Prefixes(stop_words=["ten"]).fit(tmp_path / "reviews.txt")
    assert list(vectorizer.vocabulary_) == ["be", "fi", "je", "po", "św"]
    with pytest.raises(tm.InputError, match="build_analyzer"):
        vectorizer.save(tmp_path / "model.tm")


def test_bytes_are_decoded_and_a_missing_value_is_named():
    assert list(tm.CountVectorizer(encoding="cp1250").fit(["żółw".encode("cp1250"), "kot"]).vocabulary_) == [
        "kot",
        "żółw",
    ]
    with pytest.raises(tm.InputError, match="row 1 is missing"):
        tm.CountVectorizer(preprocessor=str.upper).fit(["kot", None])


def test_stop_words_that_cannot_match_are_warned_of():
    with pytest.warns(UserWarning, match=r"\['and', 've'\]"):
        tm.CountVectorizer(stop_words=["you've", "you", "AND"]).fit(REVIEWS)


def test_a_named_stop_list_loses_its_accents_with_the_text():
    assert list(
        tm.CountVectorizer(stop_words="polish", strip_accents="unicode").fit(["kot się myje"]).vocabulary_
    ) == ["kot", "myje"]


def test_idf_and_vocabulary_can_be_set_in_either_order_but_must_fit(tmp_path):
    vectorizer = tm.TfidfVectorizer(norm=None)
    vectorizer.idf_ = [2, 3]
    vectorizer.vocabulary_ = {"film": 1, "ten": 0}
    assert vectorizer.transform(REVIEWS[2:]).toarray().tolist() == [[0, 3]]
    vectorizer.vocabulary_ = {"film": 0}
    with pytest.raises(tm.InputError, match="differ in length"):
        vectorizer.save(tmp_path / "model.tm")


def test_a_new_scheme_needs_a_new_fit():
    with pytest.raises(NotFittedError):
        tm.TfidfVectorizer().fit(REVIEWS).set_params(scheme="textbook").transform(REVIEWS)


def test_a_parameter_that_is_set_after_fitting_applies():
    vectorizer = tm.CountVectorizer().fit(REVIEWS)
    assert [vectorizer.set_params(lowercase=each).transform(["FILM"]).nnz for each in (True, False)] == [1, 0]


def test_ngrams_of_long_documents_equal_the_twin():
    documents = [
        " ".join(["aa", "bb", "cc"][n * n % 7 % 3] for n in range(length))
        for length in (160, 161, 16_384, 16_386, 70_000)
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


def test_all_work_in_a_parallel_grid_search_over_columns():
    frame = pd.DataFrame({"title": REVIEWS[:2] * 4, "body": ["dobry", "zły"] * 4})
    columns = ColumnTransformer(
        [
            ("tfidf", tm.TfidfVectorizer(analyzer=tm.Analyzer()), "title"),
            ("counts", make_pipeline(tm.CountVectorizer(), tm.TfidfTransformer()), "body"),
            ("hashed", tm.HashingVectorizer(n_features=8, alternate_sign=False), "body"),
        ]
    )
    grid = {"multinomialnb": [tm.MultinomialNB(), tm.ComplementNB(), tm.BernoulliNB()]}
    search = GridSearchCV(clone(make_pipeline(columns, tm.MultinomialNB())), grid, cv=2, n_jobs=2).fit(
        frame, [1, 0] * 4
    )
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1, 1]
    search = GridSearchCV(tm.TextClassifier(), {"alpha": [0.1, 1]}, cv=2, n_jobs=2, scoring="accuracy")
    assert search.fit(frame["title"], [1, 0] * 4).best_score_ == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"ngram_range": (2, 1)}, "ngram_range's end"),
        ({"ngram_range": 2}, "ngram_range must be a pair"),
        ({"min_df": 1.5}, "min_df"),
        ({"min_df": 3, "max_df": 2}, "max_df=2 allows fewer"),
        ({"max_features": 0}, "max_features"),
        ({"stop_words": iter(["ten"])}, "read again"),
        ({"norm": "l3"}, "norm"),
        ({"dtype": str}, "dtype"),
        ({"analyzer": "words"}, "analyzer"),
        ({"analyzer": tm.Analyzer(), "lowercase": False}, "conflicts"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(tm.InputError, match=message):
        tm.TfidfVectorizer(**parameters).fit(REVIEWS)


def test_parameters_set_after_fitting_take_effect():
    texts, counts = ["ma ala", "ala kot"], np.array([[1, 1], [1, 0]])
    freed = tm.CountVectorizer(vocabulary=["ma", "ala"]).fit(texts).set_params(vocabulary=None)
    assert freed.partial_fit(texts).vocabulary_ == {"ala": 0, "kot": 1, "ma": 2}
    transformer = tm.TfidfTransformer(norm=None).fit(counts).set_params(use_idf=False)
    assert np.array_equal(transformer.transform(counts).toarray(), counts)
    assert not hasattr(transformer.set_params(scheme="textbook"), "idf_")


@pytest.mark.parametrize("ngram_range", [(1, 2), (2, 3)])
def test_fitting_and_transforming_find_the_same_ngrams(ngram_range):
    # The long document spans several tasks. The tokens have spaces, so two n-grams can have one spelling.
    tokens = [["a b", "c", "a", "b c", "a\tb", "", "a", "b", "c"], []]
    for documents in ([*prose(), " ".join(prose() * 4), "", "one"], tokens):
        vectorizer = tm.CountVectorizer(ngram_range=ngram_range)
        matrix = vectorizer.fit_transform(documents)
        terms = vectorizer.get_feature_names_out().tolist()
        assert terms == sorted({term for each in documents for term in vectorizer.build_analyzer()(each)})
        assert (matrix != vectorizer.transform(documents)).nnz == 0
