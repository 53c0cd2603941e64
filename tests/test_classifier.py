import datetime
import enum
import json
import pickle
import tracemalloc
import unicodedata

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, settings, strategies as st
from samples import prose
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer
from textmill import _core, reference
from textmill.classify import calibration
from textmill.classify.calibration import HeldOut, Prior
from textmill.classify.linear import Supervision
from textmill.vectorizers.terms import Recipe

MAIL = ["Kup viagra tanio teraz", "Viagra darmowa oferta", "Spotkanie jutro o 10", "Prześlij mi raport jutro"]
KINDS = ["spam", "spam", "ham", "ham"]
Colour = enum.Enum("Colour", ["RED", "BLUE"])
ANALYZER = tm.Analyzer(punctuation=True)
WORDS = ["a", "cat", "cats", "banana", "Żółw", "żółty", "北京", "京", "ねこ", "😍", "!", "x" * 45, "x" * 50]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)


@pytest.fixture(params=["linear", "bayes"])
def model(request):
    return request.param


def trained(texts, label_lists, weights, folds):
    """The core's training, with fold 0 held out and all of it sampled."""
    recipe = Recipe.of(ANALYZER, (1, 2))
    supervision = Supervision(
        max(map(max, filter(None, label_lists))) + 1,
        np.uint32([label for labels in label_lists for label in labels]),
        np.uint64(np.cumsum([0, *map(len, label_lists)])),
        weights,
        np.uint8(folds),
        np.uint32(np.flatnonzero(folds == 0)),
    )
    bags = recipe.core.read(tm.corpus.inputs.source(texts))
    return recipe, _core.Training(bags, supervision, {"cost": 0.5, "passes": 200, "alpha": 0.1, "folds": 1})


def scores_by(twin, texts):
    rows = twin.features_.rows(texts)
    return rows @ twin.coef_.T + twin.intercept_, rows @ twin.evidence_.T


@st.composite
def examples(draw):
    """With 3, 6 and 9 classes, the blocks have each of their widths."""
    classes = draw(st.sampled_from([3, 6, 9]))
    lottery = np.random.default_rng(draw(st.integers(0, 99)))
    texts = ["cat", *draw(st.lists(TEXTS, min_size=5, max_size=9))]
    label_lists = [list(range(classes))] + [
        np.flatnonzero(lottery.random(classes) < 0.3).tolist() for _ in texts[1:]
    ]
    return texts, label_lists, lottery.random(len(texts)) + 0.5


@settings(max_examples=12)
@given(examples=examples())
def test_held_out_scores_equal_the_twins(kernels, examples):
    texts, label_lists, weights = examples
    folds = np.arange(1, len(texts) + 1) % 3
    _, training = trained(texts, label_lists, weights, folds)
    twin = reference.TextClassifier(analyzer=ANALYZER).fit(texts, label_lists, weights * (folds > 0))
    svm, bayes = scores_by(twin, texts[2::3])
    # The core stops once its steps are small.
    np.testing.assert_allclose(training.held_out_scores()[0], svm.ravel(), atol=0.02)
    np.testing.assert_allclose(training.held_out_scores()[1], bayes.ravel(), rtol=1e-3, atol=1e-4)


@settings(max_examples=12)
@given(examples=examples(), unseen=st.lists(TEXTS, max_size=3))
def test_so_do_the_models_scores_of_new_words(kernels, examples, unseen):
    texts, label_lists, weights = examples
    unseen = [f"{text} bananas cat catty catty 南京" for text in unseen]
    recipe, training = trained(texts, label_lists, weights, np.ones(len(texts)))
    twin = reference.TextClassifier(analyzer=ANALYZER).fit(texts, label_lists, weights)
    zeros = np.zeros(len(twin.classes_))
    classifier = _core.Classifier.linear(recipe.core, training.finish([1, 0.3], zeros, zeros, True))
    svm, bayes = scores_by(twin, unseen)
    # The core also drops weights that are small.
    np.testing.assert_allclose(
        np.exp(classifier.log_probabilities(unseen)), expit(svm + 0.3 * bayes).ravel(), atol=0.03
    )


def test_the_twin_labels_the_worked_example_alike():
    unseen = ["Darmowe oferty", "Raporty na spotkaniu"]
    for package in (tm, reference):
        assert package.TextClassifier().fit(MAIL, KINDS).predict(unseen).tolist() == ["spam", "ham"]


def test_calibration_finds_the_likeliest_scales_and_biases():
    lottery = np.random.default_rng(0)
    scores, weights = lottery.normal(size=(20_000, 3)) / 4, lottery.random(20_000) * 2
    truth = np.eye(3, dtype=bool)[
        (scores * [3, 6, 12] + [1, 0, -1] + lottery.gumbel(size=scores.shape)).argmax(axis=1)
    ]
    best = minimize(lambda at: -weights @ log_softmax(scores * at[:3] + at[3:], axis=1)[truth], np.zeros(6)).x
    vague = Prior(1.0, 5.0, own_spread=5.0)
    [scales], biases = calibration.fit([(scores, vague)], vague, np.zeros(3), HeldOut(truth, weights, False))
    np.testing.assert_allclose([*scales, *biases - biases[0]], [*best[:3], *best[3:] - best[3]], atol=0.1)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_with_many_classes_it_finds_shared_ones(is_multilabel):
    lottery = np.random.default_rng(0)
    scores, commonness = lottery.normal(size=(2000, 300)), np.linspace(-9, -5, 300)
    logits = 2 * scores + commonness
    if is_multilabel:
        truth = lottery.random(scores.shape) < expit(logits)
    else:
        truth = np.eye(300, dtype=bool)[(logits + lottery.gumbel(size=scores.shape)).argmax(axis=1)]
    vague, held_out = Prior(1.0, 5.0, own_spread=5.0), HeldOut(truth, np.ones(2000), is_multilabel)
    [scales], biases = calibration.fit([(scores, vague)], vague, commonness, held_out)
    np.testing.assert_allclose([scales[0], scales[-1], biases[-1] - biases[0]], [2, 2, 4], rtol=0.15)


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


def test_a_class_of_one_example_and_a_text_with_no_known_word(model):
    classifier = tm.TextClassifier(model=model).fit([*MAIL * 30, "faktura za prąd"], [*KINDS * 30, "bill"])
    assert classifier.predict(["faktura za prąd", "darmowa viagra"]).tolist() == ["bill", "spam"]
    np.testing.assert_allclose(classifier.predict_proba(["", "qqq"]), [[1 / 121, 60 / 121, 60 / 121]] * 2)
    assert (classifier.explain("qqq").words, classifier.predict([]).shape) == ([], (0,))


def test_one_example_among_thousands_is_recognised_at_any_scale_of_weights(model):
    texts = [*prose(2600), *prose(400, seed=1), "zorblax quux frobnitz"]
    labels = ["ham"] * 2600 + ["spam"] * 400 + ["rare"]
    models = [
        tm.TextClassifier(model=model).fit(texts, labels, np.full(3001, weight)) for weight in (1, 1e-4)
    ]
    assert models[0].predict(texts[-1:]).tolist() == ["rare"]
    np.testing.assert_allclose(*(each.predict_proba(texts) for each in models), atol=1e-6)


def test_probabilities_are_calibrated_where_the_words_say_little(model):
    """One word in each text tells the label's true probability. The others are noise, which a model can overfit."""
    lottery, true_chances = np.random.default_rng(0), np.resize([0.1, 0.5, 0.9], 6000)
    texts = [
        f"{f'cue{chance * 10:.0f} ' * 8}{text}"
        for chance, text in zip(true_chances, prose(6000), strict=True)
    ]
    labels = lottery.random(6000) < true_chances
    chances = (
        tm.TextClassifier(model=model).fit(texts[:3000], labels[:3000]).predict_proba(texts[3000:])[:, 1]
    )
    assert chances.std() > 0.15
    for tenth in np.array_split(np.argsort(chances), 10):
        assert chances[tenth].mean() == pytest.approx(true_chances[3000:][tenth].mean(), abs=0.12)


def test_an_explanation_adds_up_to_the_log_odds(model):
    classifier, text = tm.TextClassifier(model=model).fit(MAIL, KINDS), "Viagra tanio, viagra jutro qqq"
    label, probability, runner_up, words, bias = classifier.explain(text)
    assert (label, runner_up, words[0][0]) == ("spam", "ham", "viagra")
    assert {word: weight > 0 for word, weight in words} == {"viagra": True, "tanio": True, "jutro": False}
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
        ([[["a"]], ["b"]] * 2, "row 0 has a list"),
        ([["a"], ["b", None]] * 2, "row 1 is missing"),
        ([[0, 1, 1], [1, 0, 0]] * 2, "rows of 0 and 1"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(tm.InputError, match=message):
        tm.TextClassifier().fit(MAIL, labels)


@pytest.mark.parametrize(
    ("good", "bad", "unseen"),
    [
        ("food 😍", "food 😡", ["😍", "😡"]),
        ("good , not bad", "bad , not good", ["not bad", "not good"]),
        ("wonderful", "terrible", ["wonderfully", "terribly"]),
        ("很好吃", "很难吃", ["好", "难"]),
    ],
    ids=["emoji", "word order", "unseen forms", "Han"],
)
def test_what_words_alone_would_miss(good, bad, unseen):
    texts = [f"{text} {number}" for number in range(10) for text in (good, bad)]
    chances = tm.TextClassifier().fit(texts, [1, 0] * 10).predict_proba(unseen)[:, 1]
    assert chances[0] > 0.6 > 0.4 > chances[1]


def test_an_explanation_credits_pairs_and_parts_to_their_words():
    texts = [f"{text} {number}" for number in range(10) for text in ("not bad at all", "bad ending, not all")]
    why = tm.TextClassifier().fit(texts, ["good", "bad"] * 10).explain("Not bad endings")
    assert {word for word, _ in why.words} == {"not", "bad", "endings"}
    assert expit(sum(weight for _, weight in why.words) + why.bias) == pytest.approx(
        why.probability, abs=1e-5
    )


def test_copies_do_not_make_it_overconfident(model):
    """The labels are random, so no text deserves more than an even chance."""
    texts, labels = prose(900), np.random.default_rng(0).integers(2, size=600).tolist()
    classifier = tm.TextClassifier(model=model).fit(texts[:600] * 5, labels * 5)
    assert classifier.predict_proba(texts[600:]).max(axis=1).mean() < 0.58


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["spam", "SPAM", " spam ", "ham"], "' spam ' and 'SPAM' and 'spam'"),
        (["café", unicodedata.normalize("NFD", "café"), "a", "b"], r"'cafe\\u0301' and 'caf\\xe9'"),
    ],
)
def test_labels_that_look_alike_are_named(labels, message):
    with pytest.warns(UserWarning, match=message) as caught:
        tm.TextClassifier().fit(MAIL, labels)
    assert caught[0].filename == __file__


def test_balancing_finds_more_of_a_rare_class(model):
    lottery = np.random.default_rng(0)
    is_rare = lottery.random(6000) < 0.05
    has_cue = lottery.random(6000) < np.where(is_rare, 0.8, 0.2)
    texts = [
        f"{'hint ' * 4 * cue}{text[:12]}" for cue, text in zip(has_cue.tolist(), prose(6000), strict=True)
    ]
    plain, balanced = (
        tm.TextClassifier(model=model, class_weight=weight)
        .fit(texts[:4000], is_rare[:4000])
        .predict(texts[4000:])
        for weight in (None, "balanced")
    )
    assert (
        balanced_accuracy_score(is_rare[4000:], balanced)
        > balanced_accuracy_score(is_rare[4000:], plain) + 0.1
    )


@pytest.mark.parametrize("model", ["linear", "bayes"])
@pytest.mark.parametrize("rare", [7, 11, 13, 29])
def test_among_balanced_classes_an_unknown_text_is_an_exact_tie(model, rare):
    labels = ["spam"] * rare + ["ham"] * (300 - rare)
    classifier = tm.TextClassifier(model=model, class_weight="balanced").fit(prose(300), labels)
    assert classifier.predict_proba([""]).tolist() == [[0.5, 0.5]]
    assert classifier.predict([""]).tolist() == ["ham"]


def tagged(count, seed):
    """Each tag is true of a third of the texts, which then have its word."""
    tags = np.array(["bread", "cake", "soup"])
    label_lists = [tags[row].tolist() for row in np.random.default_rng(seed).random((count, 3)) < 1 / 3]
    fillers = (" ".join(text.split()[:3]) for text in prose(count, seed=seed))
    return [
        " ".join([*labels, filler]) for labels, filler in zip(label_lists, fillers, strict=True)
    ], label_lists


def test_a_text_may_have_several_labels_or_none(tmp_path):
    tm.TextClassifier().fit(*tagged(600, 0)).save(tmp_path / "tags.tm")
    classifier = tm.load(tmp_path / "tags.tm")
    assert classifier.score(*tagged(200, 1)) > 0.95
    assert list(map(sorted, classifier.predict(["soup and bread", "ka to"]))) == [["bread", "soup"], []]
    assert classifier.predict_proba(["bread cake soup"]).min() > 0.9
    why = classifier.explain("cake ka")
    assert (why.label, why.runner_up, why.words[0][0]) == ("cake", None, "cake")
    assert expit(sum(weight for _, weight in why.words) + why.bias) == pytest.approx(
        why.probability, abs=1e-5
    )


def test_if_every_training_text_had_a_label_so_does_every_other(tmp_path):
    lines = [
        f"{' '.join(f'__label__{tag}' for tag in tags)} {text}\n"
        for text, tags in zip(*tagged(600, 0), strict=True)
        if tags
    ]
    (tmp_path / "train.txt").write_text("".join(lines))
    corpus = tm.Corpus(tmp_path / "train.txt", format="fasttext")
    classifier = tm.TextClassifier().fit(corpus)
    assert (classifier.score(corpus) > 0.95, len(classifier.predict(["ka to"])[0])) == (True, 1)
    with pytest.raises(tm.InputError, match='use model="linear"'):
        tm.TextClassifier(model="bayes").fit(corpus)


def test_top_agrees_with_the_probabilities(model):
    texts = prose(200)
    classifier = tm.TextClassifier(model=model).fit(texts, [len(text) % 5 for text in texts])
    chances = classifier.predict_proba(texts)
    for k, threshold in [(1, 0), (3, 0.21), (None, 0)]:
        orders = np.argsort(-chances, axis=1, kind="stable")[:, :k]
        expected = [
            [(label, pytest.approx(row[label])) for label in order if row[label] >= threshold]
            for order, row in zip(orders, chances, strict=True)
        ]
        assert classifier.top(texts, k, threshold) == expected


def test_many_classes_need_no_table_of_all_texts(model):
    labels = np.arange(1500) % 300
    texts = [f"topic{label} item{row}" for row, label in enumerate(labels)]
    classifier = tm.TextClassifier(model=model).fit(texts, labels)
    tracemalloc.start()
    predicted = classifier.predict(texts * 10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (np.mean(predicted[:1500] == labels) > 0.99, peak < 2_000_000) == (True, True)


def test_a_fit_past_the_budget_names_the_model_that_keeps_to_it():
    # A word of 40 random characters has about 150 n-grams of its own.
    letters = np.random.default_rng(0).integers(0x430, 0x450, (40_000, 40), dtype=np.uint32)
    texts = letters.view("U40").ravel().tolist()
    tm.set_memory("64MB")
    try:
        with pytest.raises(MemoryError, match='model="bayes"'):
            tm.TextClassifier().fit(texts, np.arange(40_000) % 20)
    finally:
        tm.set_memory(None)


@pytest.mark.parametrize("exponent", [0, 1], ids=["evenly", "by Zipf's law"])
def test_texts_that_keep_coming_are_known_with_confidence(model, exponent):
    lottery = np.random.default_rng(0)
    names = np.array(["".join(lottery.choice(list("abcdefghijklmnopqrstuvwxyz"), 8)) for _ in range(200)])
    kinds, shares = lottery.choice(4, 200, p=[0.7, 0.15, 0.1, 0.05]), 1 / np.arange(1, 201) ** exponent
    seen, later = lottery.choice(200, (2, 3000), p=shares / shares.sum())
    chances = tm.TextClassifier(model=model).fit(names[seen], kinds[seen]).predict_proba(names[later])
    assert np.mean(chances.argmax(axis=1) == kinds[later]) > 0.97
    assert chances.max(axis=1).mean() > 0.9


def test_a_table_of_labels_works_with_scikit_learns_tools():
    texts, label_lists = tagged(600, 0)
    table = MultiLabelBinarizer().fit_transform(label_lists)
    assert cross_val_score(tm.TextClassifier(), texts, table, cv=2, scoring="f1_micro").min() > 0.95
    classifier = pickle.loads(pickle.dumps(tm.TextClassifier().fit(texts, table)))
    assert (classifier.predict(["soup and bread"]).tolist(), classifier.score(texts, table)) == (
        [[1, 0, 1]],
        1,
    )


def test_a_model_of_no_terms_is_refused():
    with pytest.raises(tm.InputError, match="no run of words is in two texts"):
        tm.TextClassifier(ngram_range=(2, 2)).fit(["a b", "c d"], [0, 1])
