import datetime
import enum
import json
import pickle

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import log_softmax
from textmill import reference
from textmill.bayes.models import class_sums
from textmill.classify import calibration
from textmill.classify.evidence import Evidence

MAIL = ["Kup viagra tanio teraz", "Viagra darmowa oferta", "Spotkanie jutro o 10", "Prześlij mi raport jutro"]
KINDS = ["spam", "spam", "ham", "ham"]
Colour = enum.Enum("Colour", ["RED", "BLUE"])


@given(
    model=st.sampled_from(
        [
            ("MultinomialNB", {}),
            ("MultinomialNB", {"fit_prior": False, "alpha": 0.1}),
            ("ComplementNB", {}),
            ("ComplementNB", {"norm": True}),
            ("BernoulliNB", {"binarize": 1}),
        ]
    ),
    seed=st.integers(0, 999),
    as_given=st.sampled_from([np.asarray, csr_matrix]),
)
def test_fit_and_partial_fit_equal_the_twin(kernels, model, seed, as_given):
    lottery = np.random.default_rng(seed)
    X, y, weights = (
        lottery.poisson(0.7, (12, 70)),
        lottery.choice(["a", "b", "c"], 12),
        lottery.random(12) + 0.1,
    )
    name, parameters = model
    expected = getattr(reference, name)(**parameters).fit(X, y, weights).predict_proba(X)
    whole, parts = (getattr(tm, name)(**parameters) for _ in range(2))
    for rows in (slice(5), slice(5, None)):
        parts = pickle.loads(
            pickle.dumps(parts.partial_fit(as_given(X[rows]), y[rows], np.unique(y), weights[rows]))
        )
    for fast in (whole.fit(as_given(X), y, weights), parts):
        np.testing.assert_allclose(fast.predict_proba(as_given(X)), expected, rtol=1e-9)


def test_the_worked_example():
    vectorizer = tm.CountVectorizer()
    model = tm.MultinomialNB().fit(vectorizer.fit_transform(MAIL), KINDS)
    row = vectorizer.transform(["Viagra jutro spotkanie"])
    assert (model.predict(row)[0], model.predict_proba(row).max()) == ("ham", pytest.approx(2 / 3))


def test_a_given_prior_decides_for_a_row_with_no_features():
    model = tm.MultinomialNB(class_prior=[0.2, 0.8]).fit(np.eye(2), ["b", "a"])
    np.testing.assert_allclose(model.predict_proba([[0, 0]]), [[0.2, 0.8]])


def test_a_held_out_text_is_scored_as_if_its_new_words_were_not_there():
    vectorizer = tm.TfidfVectorizer().fit([*MAIL, "qqq"])
    sums = class_sums(vectorizer.transform(MAIL), np.uint32([0, 0, 1, 1]), np.ones(4), 2)
    scores = Evidence.of(sums, 0.3).scores_of_unseen(
        vectorizer.transform(["viagra tanio", "viagra tanio qqq"])
    )
    np.testing.assert_allclose(scores[0], scores[1])


def test_a_failed_fit_leaves_the_model_as_it_was():
    model, malformed = tm.MultinomialNB().partial_fit(np.eye(2), [0, 1], [0, 1]), csr_matrix(np.eye(3))
    malformed.indices[0] = 10**6
    with pytest.raises(tm.InputError, match="indices"):
        model.fit(malformed, [0, 1, 2])
    with pytest.raises(tm.InputError, match="not among the classes"):
        model.partial_fit(np.eye(2), [0, 7])
    assert (model.feature_count_.tolist(), model.n_features_in_) == ([[1, 0], [0, 1]], 2)


def test_the_classifiers_scores_are_complement_nbs_but_for_a_constant(kernels):
    rows = tm.TfidfVectorizer().fit_transform(prose(60))
    places = np.arange(60, dtype=np.uint32) % 7 % 4
    scores = Evidence.of(class_sums(rows, places, np.ones(60), 4), 0.3).scores_of_unseen(rows)
    gaps = scores - reference.ComplementNB(alpha=0.3).fit(rows.toarray(), places).predict_joint_log_proba(
        rows.toarray()
    )
    np.testing.assert_allclose(gaps - gaps[:, :1], 0, atol=1e-9)


def test_calibration_finds_the_likeliest_scales_and_biases():
    lottery = np.random.default_rng(0)
    scores, weights = lottery.normal(size=(20_000, 3)) / 4, lottery.random(20_000) * 2
    places = (
        (scores * [3, 6, 12] + [1, 0, -1] + lottery.gumbel(size=scores.shape))
        .argmax(axis=1)
        .astype(np.uint32)
    )

    def loss(point):
        return -weights @ log_softmax(scores * point[:3] + point[3:], axis=1)[np.arange(len(places)), places]

    best, (scales, biases) = minimize(loss, np.zeros(6)).x, calibration.fit(scores, places, weights)
    np.testing.assert_allclose([*scales, *biases - biases[0]], [*best[:3], *best[3:] - best[3]], atol=0.1)


@pytest.mark.parametrize(
    ("first", "second", "can_be_saved"),
    [
        ("spam", "ham", True),
        (True, False, True),
        (0.5, 1.5, True),
        (np.int8(3), 2**70, True),
        (1, "one", True),
        (("a", 1), ("b", 2), True),
        (Colour.RED, Colour.BLUE, False),
        (datetime.date(2020, 1, 1), datetime.date(2021, 1, 1), False),
    ],
)
def test_labels_of_any_ordinary_type(first, second, can_be_saved, tmp_path):
    labels = [first, first, second, second]
    classifier = pickle.loads(pickle.dumps(tm.TextClassifier().fit(MAIL, iter(labels))))
    if can_be_saved:
        classifier.save(tmp_path / "model.tm")
        classifier = tm.load(tmp_path / "model.tm")
    else:
        with pytest.raises(tm.InputError, match="cannot hold the label"):
            classifier.save(tmp_path / "model.tm")
    assert (classifier.predict(MAIL).tolist(), classifier.score(MAIL, labels)) == (labels, 1)


def test_a_class_of_one_example_and_a_text_with_no_known_word():
    classifier = tm.TextClassifier().fit([*MAIL * 30, "faktura za prąd"], [*KINDS * 30, "bill"])
    assert classifier.predict(["faktura za prąd", "darmowa viagra"]).tolist() == ["bill", "spam"]
    np.testing.assert_allclose(classifier.predict_proba(["", "qqq"]), [[1 / 121, 60 / 121, 60 / 121]] * 2)
    assert (classifier.explain("qqq").words, classifier.predict([]).shape) == ([], (0,))


def test_one_example_among_thousands_is_recognised_at_any_scale_of_weights():
    texts = [*prose(2600), *prose(400, seed=1), "zorblax quux frobnitz"]
    labels = ["ham"] * 2600 + ["spam"] * 400 + ["rare"]
    models = [tm.TextClassifier().fit(texts, labels, np.full(3001, weight)) for weight in (1, 1e-4)]
    assert models[0].predict(texts[-1:]).tolist() == ["rare"]
    np.testing.assert_allclose(*(model.predict_proba(texts) for model in models), atol=1e-6)


def test_probabilities_are_calibrated_where_the_words_say_little():
    """One word in each text tells the label's true probability. The others are noise, which a model can overfit."""
    lottery, true_chances = np.random.default_rng(0), np.resize([0.1, 0.5, 0.9], 6000)
    texts = [
        f"{f'cue{chance * 10:.0f} ' * 8}{text}"
        for chance, text in zip(true_chances, prose(6000), strict=True)
    ]
    labels = lottery.random(6000) < true_chances
    chances = tm.TextClassifier().fit(texts[:3000], labels[:3000]).predict_proba(texts[3000:])[:, 1]
    assert chances.std() > 0.15
    for tenth in np.array_split(np.argsort(chances), 10):
        assert chances[tenth].mean() == pytest.approx(true_chances[3000:][tenth].mean(), abs=0.12)


def test_an_explanation_adds_up_to_the_log_odds():
    classifier, text = tm.TextClassifier().fit(MAIL, KINDS), "Viagra tanio, viagra jutro qqq"
    label, probability, runner_up, words, bias = classifier.explain(text)
    assert (label, runner_up, [word for word, _ in words], words[2][1] < 0) == (
        "spam",
        "ham",
        ["viagra", "tanio", "jutro"],
        True,
    )
    assert sum(weight for _, weight in words) + bias == pytest.approx(np.log(probability / (1 - probability)))


def test_a_corpus_brings_its_labels(tmp_path):
    (tmp_path / "mail.jsonl").write_text(
        "\n".join(json.dumps({"t": t, "l": kind}) for t, kind in zip(MAIL, KINDS, strict=True))
    )
    corpus = tm.Corpus(tmp_path / "mail.jsonl", "t", label_field="l")
    assert tm.TextClassifier().fit(corpus).score(corpus) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "needs labels"),
        (KINDS[:3], "4 texts but 3 labels"),
        (["a"] * 4, "labels have 1"),
        (["a", "b", float("nan"), "a"], "row 2 is missing"),
        ([["a"], ["b"]] * 2, "one label"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(tm.InputError, match=message):
        tm.TextClassifier().fit(MAIL, labels)
