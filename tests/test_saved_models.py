"""Each file in saved/ is from the first release that had its kind. Later ones must open it: never rewrite it."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from samples import REVIEWS
from textmill._base.model import KINDS

SAVED = Path(__file__).parent / "saved"
COUNTS = np.arange(12.0).reshape(3, 4) % 5


def answer(model):
    """Words, and numbers."""
    match model:
        case tm.Analyzer():
            return model(REVIEWS[2]), []
        case tm.Tokenizer():
            return model.tokenize(REVIEWS[2]), model.encode(REVIEWS[2])
        case tm.CountVectorizer() | tm.HashingVectorizer():
            return list(getattr(model, "vocabulary_", [])), model.transform(REVIEWS).toarray()
        case tm.TfidfTransformer():
            return [], model.transform(COUNTS).toarray()
        case tm.MultinomialNB() | tm.ComplementNB() | tm.BernoulliNB():
            return model.classes_.tolist(), model.predict_proba(COUNTS)
        case tm.TextClassifier() | tm.FastTextClassifier():
            return model.classes_.tolist(), model.predict_proba(REVIEWS)
        case tm.NgramCounts():
            return [" ".join(words) for words, _ in model.most_common()], model.to_arrays()[1]
        case tm.LanguageModel():
            return model.words, model.score_batch([*REVIEWS, "film nowy"])
        case tm.SearchIndex():
            hits = model.search("świetny film", where={"year": range(2020, 2030)} if model.fields else None)
            return [model.text(hit.id) for hit in hits], [hit.score for hit in hits]
        case tm.TextEmbedder():
            return [], model.transform(REVIEWS)
        case tm.FastText():
            return model.wv.index_to_key, [*model.wv[["film", "filmy"]].flat, *model.context_vectors.flat]
        case tm.Word2Vec():
            return model.wv.index_to_key, [*model.wv.vectors.flat, *model.context_vectors.flat, *model.losses]
        case tm.KeyedVectors():
            return model.index_to_key, [*model.vectors.flat, *model.counts]
    raise TypeError(model)


FILES = [
    *(f"{kind}.tm" for kind in KINDS),
    "linear-classifier.tm",
    "multilabel-classifier.tm",
    "mixed-model.tm",
    "prose-counts.tm",
    "catalogue-index.tm",
    "ngram-analyzer.tm",
    "tokenizer.json",
]


def assert_answers_as(model, name):
    expected = json.loads((SAVED / "answers.json").read_text(encoding="utf-8"))[name]
    words, numbers = answer(model)
    assert words == expected["words"]
    np.testing.assert_allclose(np.ravel(numbers), expected["numbers"], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", FILES)
def test_a_released_file_gives_its_answers(name):
    assert_answers_as(tm.load(SAVED / name), name)


@pytest.mark.parametrize("name", FILES)
def test_so_does_a_released_pickle(name):
    assert_answers_as(pickle.loads((SAVED / name).with_suffix(".pickle").read_bytes()), name)


@pytest.fixture(scope="module")
def others():
    """What else people pickle."""
    return pickle.loads((SAVED / "others.pickle").read_bytes())


def test_released_unfitted_estimators_can_be_fitted(others):
    tfidf, counts, hashing, transformer, bayes, classifier = others["unfitted"]
    assert list(tfidf.fit(REVIEWS).vocabulary_) == ["film", "jest", "ten", "świetny"]
    assert "świetn" in counts.fit(REVIEWS).vocabulary_
    assert transformer.fit_transform(hashing.transform(REVIEWS)).shape == (3, 8)
    assert bayes.fit(np.eye(2), [0, 1]).predict_proba([[1, 0]])[0] == pytest.approx([0.75, 0.25])
    assert classifier.fit(REVIEWS, [1, 0, 1]).predict(REVIEWS).tolist() == [1, 0, 1]


def test_released_estimators_keep_their_code_and_their_fit(others):
    vectorizer = others["with code"]
    assert vectorizer.transform(["Świetny film"]).indices.tolist() == [0, 3]
    assert others["fitted classifier"].predict(REVIEWS).tolist() == ["good", "bad", "good"]
    assert others["fitted bayes"].predict_proba(np.zeros((1, 10))).tolist() == [[0.5, 0.5]]
    assert [step("Ten film jest") for step in others["steps"]] == [
        ["film", "jest", "film jest"],
        "ten film jest",
        ["Ten", "film", "jest"],
    ]


def test_released_corpora_and_results_open(others):
    assert others["batch"].tolist() == tm.load(SAVED / "tokenizer.json").encode_batch(REVIEWS).tolist()
    assert (others["corpus"].files, others["cleaned"].report.kept) == (["/data/reviews.csv"], 3)
    hit, explanation, score, span, record, *_ = others["results"]
    assert (hit.id, explanation.label, score.order, span.word, record.line) == (3, "good", 1, "film", 1)
    assert others["boundary"] is tm.NgramCounts.END
    assert isinstance(others["error"], tm.InputError)
