import pickle

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import prose
from scipy.sparse import csr_matrix
from textmill import reference
from textmill.bayes.models import class_sums
from textmill.classify.evidence import Evidence

MAIL = ["Kup viagra tanio teraz", "Viagra darmowa oferta", "Spotkanie jutro o 10", "Prześlij mi raport jutro"]
KINDS = ["spam", "spam", "ham", "ham"]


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
    with pytest.raises(tm.InputError, match="malformed"):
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
