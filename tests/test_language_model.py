import math
import pickle

import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import ALA, prose
from textmill import reference
from textmill.reference import language_model as twin

START, END = tm.LanguageModel.START, tm.LanguageModel.END
WORDS = st.sampled_from(["a", "a", "b", "b", "c", "d", "e", "<unk>", "<s>"])
CORPUS = st.lists(st.lists(WORDS, min_size=1, max_size=9), max_size=12).map(
    lambda lists: [*lists, ["a", "a"]]
)
SMOOTHINGS = [
    {},
    {"prune": [0, 1]},
    {"prune": [2]},
    {"smoothing": "mle"},
    {"smoothing": "add-k", "k": 0.3},
    {"smoothing": "stupid-backoff", "backoff": 0.3},
    {"smoothing": "stupid-backoff", "prune": [1]},
]
LIMITS = st.sampled_from([{}, {}, {"max_vocab": 2}, {"min_count": 2}])


def close(expected):
    return pytest.approx(expected, rel=2e-5, abs=1e-6)


@pytest.mark.parametrize("options", SMOOTHINGS, ids=str)
@given(
    corpus=CORPUS,
    order=st.integers(1, 5),
    limit=LIMITS,
    text=st.lists(WORDS | st.just("new"), max_size=7),
    bos=st.booleans(),
)
def test_every_answer_equals_the_twins(options, corpus, order, limit, text, bos):
    order = max(order, len(options.get("prune", ())))
    fast, slow = (each.LanguageModel.train(corpus, order, **options, **limit) for each in (tm, reference))
    state, steps = fast.begin_state(bos), []
    for at in range(len(text) + 1):
        context = [twin.START] * bos + text[:at]
        expected = {END if word is twin.END else word: slow.prob(word, context) for word in slow.vocabulary}
        # A plain "<s>" that the model does not know would mean the boundary.
        known = [word if word in fast else "new" for word in text[:at]]
        found = fast.next_words(known, None, bos=bos)
        assert dict(found) == close({word: chance for word, chance in expected.items() if chance})
        assert [chance for _, chance in fast.next_words(known, 2, bos=bos)] == [
            chance for _, chance in found[:2]
        ]
        assert [fast.prob(word, [START] * bos + known) for word in expected] == close(list(expected.values()))
        if fast.smoothing != "stupid-backoff":
            assert sum(chance for _, chance in found) == close(1)
        score, state = fast.advance(
            state, END if at == len(text) else text[at] if text[at] in fast else "new"
        )
        steps.append(score)
    assert [entry.log10 for entry in fast.full_scores(text, bos)] == steps
    for eos in (True, False):
        assert fast.score(text, bos, eos) == close(slow.score(text, bos, eos))


@pytest.mark.parametrize(("order", "lines"), [(3, 4000), (10, 300)])
def test_a_larger_model_equals_the_twin_and_that_from_counts(order, lines):
    corpus, texts = (
        [line.split() for line in prose(lines)],
        [*prose(3), " ".join(prose(30, seed=1)), "ka\n\nto mi", ""],
    )
    fast = tm.LanguageModel.train(corpus, order, analyzer=tm.Analyzer.whitespace(), max_vocab=900)
    slow = reference.LanguageModel.train(corpus, order, analyzer=str.split, max_vocab=900)
    assert fast.score_batch(texts) == close([slow.score(text) for text in texts])
    counts = tm.NgramCounts.count(corpus, order + 1, analyzer=fast.analyzer)
    assert pickle.dumps(tm.LanguageModel.train(counts, order, max_vocab=900)) == pickle.dumps(fast)


@given(
    texts=st.lists(st.lists(WORDS, max_size=4), min_size=1, max_size=5), bos=st.booleans(), eos=st.booleans()
)
def test_no_context_reaches_from_one_text_of_a_batch_into_the_next(texts, bos, eos):
    corpus = [list("abcdeabdcaebba"), list("ccaa")]
    fast, slow = (each.LanguageModel.train(corpus, 3) for each in (tm, reference))
    assert fast.score_batch(texts, bos, eos) == close([slow.score(text, bos, eos) for text in texts])


def test_a_very_long_sentence_keeps_its_context_throughout():
    lm = tm.LanguageModel.train(["a b a c a b a c"], 4)
    scores = lm.full_scores("a b a c " * 70_000, eos=False)
    assert scores[8:] == scores[4:-4]


def test_a_token_is_looked_up_as_given_then_as_the_analyzer_writes_it():
    lm = tm.LanguageModel.train([ALA], analyzer=tm.Analyzer())
    assert lm.score(["ALA", "ma"]) == lm.score("ala ma") > lm.score(["Ola", "ma"])


def test_the_worked_examples():
    lm = tm.LanguageModel.train([ALA], 2, smoothing="mle")
    pairs = [("ma", "ala"), ("lubi", "ala"), ("kota", "ma"), ("lubi", "kot")]
    assert [lm.prob(word, [before]) for word, before in pairs] == close([2 / 3, 1 / 3, 1 / 2, 1])
    lm = tm.LanguageModel.train(
        ["Milvus is a vector database .", "vector search with Milvus .", "Milvus rocks ."], 2, smoothing="mle"
    )
    assert [lm.prob("Milvus", ["<s>"]), lm.prob("database", "a vector"), lm.prob("</s>", ["."])] == close(
        [2 / 3, 1 / 2, 1]
    )


def test_tiny_corpora_and_unknown_words():
    assert sum(chance for _, chance in tm.LanguageModel.train(["a b c"], 5).next_words("a b", None)) == close(
        1
    )
    lm = tm.LanguageModel.train(["a car"])
    assert [entry[1:] for entry in lm.full_scores("a bike")] == [(2, False), (1, True), (1, False)]
    assert lm.perplexity(["a bike", ""]) == close(10 ** (-lm.score("a bike") / 3))
    assert lm.perplexities(["a bike", "a car"]) == close(
        [lm.perplexity([text]) for text in ("a bike", "a car")]
    )
    assert (lm.unknown_share(["a bike", "a car"]), "car" in lm, "bike" in lm) == (0.25, True, False)
    assert tm.LanguageModel.train(["a car"], smoothing="mle").perplexity(["a bike"]) == math.inf
    with pytest.warns(UserWarning, match="50% of the words are unknown"):
        lm.perplexity(["A car"] * 50)


def test_markers_in_a_text_are_no_boundaries():
    lm = tm.LanguageModel.train(["a </s> <s> b"], 2, smoothing="mle", analyzer=tm.Analyzer.whitespace())
    assert (lm.prob("</s>", ["a"]), lm.prob(END, ["a"]), lm.prob("b", [START]), lm.score("a </s> <s> b")) == (
        1,
        0,
        0,
        0,
    )
    assert tm.LanguageModel.train(["a"], analyzer=tm.Analyzer.whitespace()).unknown_share(["<s> </s>"]) == 1


def test_states_forget_what_cannot_matter():
    lm = tm.LanguageModel.train([ALA], 4)
    after = [lm.advance(lm.advance(lm.begin_state(), word)[1], "mleko")[1] for word in ("ma", "psa", "lubi")]
    assert after[0] == after[1] != after[2]
    with pytest.raises(tm.InputError, match="another model"):
        lm.advance((999,), "ala")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 33}, "order"),
        ({"smoothing": "kn"}, "smoothing"),
        ({"k": 0.5}, "is for smoothing='add-k'"),
        ({"prune": [1, 0]}, "none below"),
        ({"prune": 1}, "for each length"),
        ({"prune": [1], "smoothing": "mle"}, "no backoff"),
        ({"min_count": 9}, "min_count=9"),
        ({"texts": tm.NgramCounts.count([ALA], 2), "order": 3}, "counts of order 2"),
        ({"texts": tm.NgramCounts.count([ALA]), "analyzer": tm.Analyzer()}, "another analyzer"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.LanguageModel.train(**{"texts": [ALA]} | options)
