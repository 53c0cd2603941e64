"""A call on one small item has its own short way into the core, which must give what the long way gives."""

import copy
import inspect
import pickle
import sys
import threading

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

ANALYZERS = [
    tm.Analyzer(),
    tm.Analyzer(lowercase=False, punctuation=True),
    tm.Analyzer(stemmer="english", stop_words=["the"]),
    tm.Analyzer(min_length=2, strip_accents=True, language="tr"),
    tm.Analyzer(keep_words=["C++"], compounds=True),
    tm.Analyzer().with_phrases([("the", "mill")]),
    tm.Analyzer.whitespace(),
    tm.Analyzer.whitespace(lowercase=True),
    tm.Analyzer.characters(),
]
PARTS = [
    "the",
    "The",
    "mill",
    "MILLS",
    "I",
    "żółw",
    "ŻÓŁW",
    "C++",
    "don't",
    "a_b",
    "北京",
    "<s>",
    "x" * 16,
    "y" * 16,
]
TEXTS = st.lists(st.sampled_from([*PARTS, " ", " ", " ", "\n", ",", "\0", "\ud800"]), max_size=20).map(
    "".join
)
CORPUS = [" ".join(PARTS[start:]) for start in range(len(PARTS))]


@pytest.mark.parametrize("analyzer", ANALYZERS, ids=repr)
def test_a_few_short_texts_give_what_a_stream_of_them_gives(analyzer):
    model = tm.LanguageModel.train(CORPUS, analyzer=analyzer)
    vectorizer = tm.TfidfVectorizer(analyzer=analyzer).fit(CORPUS)
    vectors = tm.Word2Vec(CORPUS, vector_size=5, min_count=1, epochs=1, analyzer=analyzer).wv

    @given(st.lists(TEXTS, min_size=1, max_size=3))
    def check(texts):
        scores = model.score_batch(iter(texts)).tolist()
        assert model.score_batch(texts).tolist() == scores == list(map(model.score, texts))
        assert [sum(word.log10 for word in model.full_scores(text)) for text in texts] == scores
        assert vectors.embed(texts).tolist() == vectors.embed(iter(texts)).tolist()
        assert (vectorizer.transform(texts) != vectorizer.transform(iter(texts))).nnz == 0
        for text in texts:
            assert analyzer(text) == [span.word for span in analyzer.offsets(text)]

    check()


@given(st.lists(TEXTS, min_size=1, max_size=6))
def test_a_list_has_the_exact_duplicates_that_a_stream_has(texts):
    texts += texts[::2]
    assert tm.find_duplicates(texts, "exact").tolist() == tm.find_duplicates(iter(texts), "exact").tolist()


@pytest.mark.parametrize(
    "options", [{}, {"stop_words": ["the"]}, {"token_pattern": r"\S+", "lowercase": False}]
)
def test_a_vectorizers_analyzer_is_scikit_learns(options):
    options = {"token_pattern": CountVectorizer().token_pattern} | options
    ours, theirs = (kind(**options).build_analyzer() for kind in (tm.CountVectorizer, CountVectorizer))
    ours = pickle.loads(pickle.dumps(ours))
    for text in [*CORPUS, "İZMİR ΟΔΟΣ", b"The mill"] * 2:
        assert ours(text) == theirs(text)


def test_an_analyzer_is_right_after_more_words_than_it_caches():
    analyzer = tm.Analyzer()
    for start in range(0, 100_000, 200):
        words = [f"w{number}" for number in range(start, start + 200)]
        assert analyzer(" ".join(["The", *words]).upper()) == ["the", *words]


def test_small_calls_keep_the_gil():
    texts, labels = prose(60), [0, 1] * 30
    text, analyzer = texts[0], tm.Analyzer()
    word = analyzer(text)[-1]
    model, counts = tm.LanguageModel.train(texts), tm.NgramCounts.count(texts)
    vectors = tm.Word2Vec(texts, vector_size=8, min_count=1, epochs=1).wv
    vectorizer, classifier = tm.TfidfVectorizer().fit(texts), tm.TextClassifier().fit(texts, labels)
    row, transformer = vectorizer.transform([text]), tm.TfidfTransformer().fit(vectorizer.transform(texts))
    calls = {
        "Analyzer": lambda: (analyzer(text), analyzer.offsets(text)),
        "counts": lambda: (counts[word], counts[word, word], word in counts),
        "score": lambda: (model.score(text), model.full_scores(text), model.perplexity([text])),
        "advance": lambda: (model.advance(model.begin_state(), word), word in model),
        "lookups": lambda: (vectors[word], vectors.similarity(word, word), vectors.get_mean_vector([word])),
        "most_similar": lambda: vectors.most_similar(word),
        "embed": lambda: vectors.embed([text]),
        "transform": lambda: (vectorizer.transform([text]), transformer.transform(row)),
        "scores of a classifier": lambda: classifier._learned.core.best([text]),
    }
    for name, call in calls.items():
        assert not gives_up_the_gil(call), name
    assert gives_up_the_gil(lambda: model.score_batch(texts * 200), attempts=200)


def gives_up_the_gil(call, attempts=2000):
    """With a switch interval this long, a thread that waits for the GIL runs only if the call hands it over."""
    call()
    may_run, has_run, interval = threading.Lock(), [], sys.getswitchinterval()
    may_run.acquire()
    waiter = threading.Thread(target=lambda: has_run.append(may_run.acquire()))
    sys.setswitchinterval(1000)
    try:
        waiter.start()
        may_run.release()
        for _ in range(attempts):
            call()
            if has_run:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        waiter.join()


class ShoutingCounts(tm.NgramCounts):
    def __getitem__(self, word):
        return super().__getitem__(word.lower())


class LabelledVectors(tm.KeyedVectors):
    def similarity(self, w1, w2):
        return "similarity", super().similarity(w1, w2)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_classes_with_compiled_methods_can_be_subclassed_and_pickled(protocol):
    counts, vectors = ShoutingCounts.count(["ala ma kota"]), LabelledVectors(2)
    vectors["a"] = [3, 4]
    for again in (copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model, protocol))):
        assert again(counts)["ALA"] == 1
        assert again(vectors).similarity("a", "a") == ("similarity", 1)


def test_compiled_methods_have_signatures_and_docstrings():
    vectors, model = tm.KeyedVectors(1), tm.LanguageModel.train(["a"])
    tokenizer = tm.Tokenizer.train(["a"], 256)
    signatures = {
        vectors.get_index: "(key, default=None)",
        vectors.get_vector: "(key, norm=False)",
        vectors.add_vector: "(key, vector)",
        vectors.similarity: "(w1, w2)",
        model.advance: "(state, word)",
        tokenizer.decode: "(ids, *, skip_special_tokens=False)",
        tokenizer.count_tokens: "(texts, *, add_special_tokens=True, allowed_special=())",
        tokenizer.id_to_token: "(id)",
        tm.ngrams: "(tokens, n)",
    }
    for method, signature in signatures.items():
        assert str(inspect.signature(method)) == signature
        assert inspect.getdoc(method)


def test_a_long_text_is_not_left_holding_a_utf8_copy():
    text = "żółw " * 200
    size = sys.getsizeof(text)
    tm.Analyzer()(text)
    tm.LanguageModel.train([text]).score(text)
    tm.find_duplicates([text], "exact")
    assert sys.getsizeof(text) == size


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("columns", [[0, 2, 1], [2, 0, 1], [2, 2, 1]])
def test_an_ordinary_matrix_is_weighed_as_by_scikit_learn(dtype, columns):
    def counts():
        return csr_matrix((np.array([3, 1, 2], dtype), columns, [0, 2, 3]), (2, 3))

    ours, theirs = (kind().fit(np.eye(3) + np.eye(3)[0]) for kind in (tm.TfidfTransformer, TfidfTransformer))
    weights, expected = ours.transform(counts()), theirs.transform(counts())
    assert weights.dtype == expected.dtype
    np.testing.assert_allclose(weights.toarray(), expected.toarray(), rtol=1e-6)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("data", np.nan, "NaN"),
        ("indices", 3, "malformed"),
        ("indices", -1, "malformed"),
        ("indptr", 1, "malformed"),
    ],
)
def test_a_bad_matrix_is_still_refused(part, value, message):
    matrix = csr_matrix(np.eye(3))
    calls = tm.TfidfTransformer().fit(matrix).transform, tm.MultinomialNB().fit(matrix, [0, 1, 1]).predict
    getattr(matrix, part)[0] = value
    for call in (*calls, tm.TfidfTransformer().fit):
        with pytest.raises(tm.InputError, match=message):
            call(matrix)
