import sys

import numpy as np
import pytest
import textmill as tm
from samples import mixed_texts
from sklearn import naive_bayes
from sklearn.feature_extraction import text as scikit_learn
from textmill.vectorizers import TOKEN_PATTERN


def assert_same(matrix, expected):
    expected = expected.sorted_indices()
    assert (type(matrix), matrix.shape, matrix.dtype) == (type(expected), expected.shape, expected.dtype)
    assert np.array_equal(matrix.indptr, expected.indptr)
    assert np.array_equal(matrix.indices, expected.indices)
    np.testing.assert_allclose(matrix.data, expected.data, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("TfidfVectorizer", {}),
        (
            "TfidfVectorizer",
            {"sublinear_tf": True, "smooth_idf": False, "norm": "l1", "lowercase": False, "max_df": 0.2},
        ),
        ("CountVectorizer", {"ngram_range": (1, 2), "min_df": 2}),
    ],
)
def test_the_same_matrix_on_ascii_lines(lines_of, name, parameters):
    lines = [line for line in lines_of("en", 3) if line.isascii()]
    ours, theirs = (getattr(package, name)(**parameters) for package in (tm, scikit_learn))
    unseen = [line for line in lines_of("code") if line.isascii()]
    for method, documents in [("fit_transform", lines), ("transform", unseen)]:
        assert_same(getattr(ours, method)(documents), getattr(theirs, method)(documents))
    assert ours.vocabulary_ == theirs.vocabulary_


@pytest.mark.parametrize("corpus", ["en", "pl", "zh", "code", "multi"])
def test_its_pattern_gives_its_matrix(lines_of, corpus):
    ours, theirs = tm.TfidfVectorizer(token_pattern=TOKEN_PATTERN), scikit_learn.TfidfVectorizer()
    expected = theirs.fit_transform(lines_of(corpus))
    assert_same(ours.fit_transform(lines_of(corpus)), expected)
    assert_same(ours.transform(lines_of(corpus)), expected)
    assert ours.vocabulary_ == theirs.vocabulary_


@pytest.mark.parametrize("name", ["CountVectorizer", "HashingVectorizer"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"ngram_range": (1, 3), "stop_words": "english", "strip_accents": "unicode"},
        {"lowercase": False, "strip_accents": "ascii", "binary": True},
        {"analyzer": "char", "ngram_range": (1, 3)},
        {"analyzer": "char_wb", "ngram_range": (4, 6), "strip_accents": "unicode"},
        {"token_pattern": r"\S+", "ngram_range": (2, 2), "stop_words": "english"},
    ],
)
def test_every_analyzer_gives_its_matrix(lines_of, name, parameters):
    lines = lines_of("multi")[:: len(lines_of("multi")) // 500]
    lines += [text for text in mixed_texts(500) if text.encode(errors="ignore").decode() == text]
    ours = getattr(tm, name)(**{"token_pattern": TOKEN_PATTERN} | parameters)
    theirs = getattr(scikit_learn, name)(**parameters)
    assert_same(ours.fit_transform(lines), theirs.fit_transform(lines))
    assert list(map(ours.build_analyzer(), lines)) == list(map(theirs.build_analyzer(), lines))


@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_its_pattern_agrees_on_every_character(strip_accents):
    codes = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200), sys.maxunicode]
    text = " ".join(f"a{chr(code)}b" for code in codes)
    ours = tm.CountVectorizer(token_pattern=TOKEN_PATTERN, strip_accents=strip_accents).build_analyzer()
    found, expected = (
        ours(text),
        scikit_learn.CountVectorizer(strip_accents=strip_accents).build_analyzer()(text),
    )
    assert set(found) ^ set(expected) == set()


@pytest.fixture(scope="module")
def splits_of(shared):
    def splits(name):
        [path] = (shared / "classify").glob(f"{name}.*")
        records = list(tm.Corpus(path, "text", label_field="label", id_field="split").records())
        return [
            zip(*((record.text, record.label) for record in records if record.id == split), strict=True)
            for split in ("train", "test")
        ]

    return splits


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_naive_bayes_gives_its_probabilities(splits_of, name):
    (texts, labels), (unseen, _) = splits_of("zh_csl_titles")
    vectorizer = tm.TfidfVectorizer()
    rows, weights = vectorizer.fit_transform(texts), np.arange(len(texts)) % 3
    ours, theirs = (
        getattr(package, name)(alpha=0.1).fit(rows, labels, weights) for package in (tm, naive_bayes)
    )
    np.testing.assert_allclose(
        *(model.predict_proba(vectorizer.transform(unseen)) for model in (ours, theirs)), rtol=1e-8
    )


@pytest.mark.parametrize(
    ("model", "name", "lowest"),
    [
        ("bayes", "sms_spam", 98),
        ("bayes", "20newsgroups", 84),
        ("bayes", "pl_8tags", 72.5),
        ("bayes", "zh_waimai", 87),
        ("bayes", "zh_csl_titles", 75),
        ("bayes", "banking77", 70),
        ("bayes", "tweet_emotion", 67),
        ("bayes", "langid75", 93),
        ("linear", "sms_spam", 98.4),
        ("linear", "20newsgroups", 87),
        ("linear", "pl_8tags", 75.5),
        ("linear", "zh_waimai", 88.5),
        ("linear", "zh_csl_titles", 78),
        ("linear", "banking77", 90.9),
        ("linear", "tweet_emotion", 72),
        ("linear", "langid75", 97),
    ],
)
def test_the_classifier_is_accurate_and_calibrated(splits_of, model, name, lowest):
    train, (texts, labels) = splits_of(name)
    classifier = tm.TextClassifier(model=model).fit(*train)
    chances = classifier.predict_proba(texts)
    confidence, is_right = (
        chances.max(axis=1),
        classifier.classes_[chances.argmax(axis=1)] == np.array(labels),
    )
    error = np.abs(
        np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - is_right)
    ).sum() / len(texts)
    print(f"{model}, {name}: accuracy {is_right.mean():.2%}, expected calibration error {error:.3f}")
    assert 100 * is_right.mean() >= lowest
    # Naive Bayes is a poor model of banking77's many close classes, and the manual says so.
    assert error <= (0.05 if model == "linear" else 0.13 if name == "banking77" else 0.06)


def test_the_likeliest_of_several_labels_is_calibrated_and_mostly_right(splits_of):
    train, (texts, label_lists) = splits_of("cooking_multilabel")
    best = [ranking[0] for ranking in tm.TextClassifier().fit(*train).top(texts)]
    precision = np.mean([label in labels for (label, _), labels in zip(best, label_lists, strict=True)])
    confidence = np.mean([probability for _, probability in best])
    print(f"cooking_multilabel: precision at 1 {precision:.3f}, mean probability {confidence:.3f}")
    assert precision >= 0.67
    assert confidence == pytest.approx(precision, abs=0.1)
