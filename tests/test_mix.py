"""LanguageModel.mix"""

import pickle

import pytest
import textmill as tm
from hypothesis import given, strategies as st


def corpora(words):
    return st.lists(st.lists(st.sampled_from(words), min_size=1, max_size=8), min_size=1, max_size=6)


def models(words):
    smoothings = st.sampled_from(["kneser-ney", "mle", "add-k"])
    return st.builds(tm.LanguageModel.train, corpora(words), st.integers(1, 4), smoothing=smoothings)


def exact(parts, word, context):
    """The mixture itself: a model gives nothing to a word that only another knows."""
    is_special = word in (tm.LanguageModel.END, "<unk>")
    return sum(weight * lm.prob(word, context) for lm, weight in parts if is_special or word in lm)


@given(
    first=models(["a", "b", "c", "<unk>"]),
    second=models(["b", "c", "d"]),
    weight=st.floats(0.01, 0.99),
    contexts=corpora(["a", "b", "d", "new"]),
)
def test_a_mix_sums_to_one_and_is_exact_on_its_ngrams(first, second, weight, contexts):
    mix = tm.LanguageModel.mix([first, second], [weight, 1 - weight])
    for context in [[], *contexts, *([mix.START, *context[:2]] for context in contexts)]:
        assert sum(probability for _, probability in mix.next_words(context, None)) == pytest.approx(
            1, abs=1e-4
        )
    for words in contexts:
        for at, score in enumerate(mix.full_scores(words, bos=False, eos=False)):
            if all(word in mix for word in words[: at + 1]):
                expected = exact(
                    [(first, weight), (second, 1 - weight)], words[at], words[at + 1 - score.order : at]
                )
                if score.order == min(at + 1, mix.order):
                    assert 10**score.log10 == pytest.approx(expected, rel=1e-4)


NEWS = tm.LanguageModel.train([f"The U.S. team won {n} games." for n in range(20)])
CHAT = tm.LanguageModel.train([f"lol I won {n} :-)" for n in range(20)], 2)


def test_tuning_finds_the_shares_of_the_held_out_text():
    held_out = ["The U.S. team won 3 games."] * 3 + ["lol I won 3 :-)"]
    mix = tm.LanguageModel.mix([NEWS, CHAT], tune=iter(held_out))
    assert mix.weights == pytest.approx([0.79, 0.21], abs=0.03)
    for weights in ([1, 1], [19, 1]):
        assert mix.perplexity(held_out) < tm.LanguageModel.mix([NEWS, CHAT], weights).perplexity(held_out)


def test_a_mix_is_an_ordinary_model(tmp_path):
    mix = tm.LanguageModel.mix([NEWS, CHAT], [3, 1])
    assert (mix.order, mix.smoothing, pickle.loads(pickle.dumps(mix)).weights) == (3, "mix", (0.75, 0.25))
    assert mix.generate("The U", 4, temperature=0) == "The U.S. team"
    assert mix.generate("lol I won 3 :", temperature=0) == "lol I won 3 :-)"
    mix.save_arpa(tmp_path / "mix.arpa")
    texts = ["lol The team won.", "Nothing known"]
    assert tm.LanguageModel.load(tmp_path / "mix.arpa").score_batch(texts) == pytest.approx(
        mix.score_batch(texts)
    )
    assert tm.LanguageModel.mix([NEWS, CHAT], [1, 0]).score_batch(texts) == pytest.approx(
        NEWS.score_batch(texts), abs=1e-3
    )


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (tm.LanguageModel.train(["a b"], analyzer=tm.Analyzer()), {}, "split text alike"),
        (tm.LanguageModel.train(["a b"], sentences="lines"), {}, "sentences='lines'"),
        (tm.LanguageModel.train(["a b"], smoothing="stupid-backoff"), {}, "stupid backoff"),
        ("chat.tm", {}, "list of LanguageModels"),
        (CHAT, {"weights": [1]}, "each of the 2 models"),
        (CHAT, {"weights": [1, -1]}, "weights"),
        (CHAT, {"weights": [1, 1], "tune": ["a"]}, "weights= cannot apply"),
        (CHAT, {"tune": [" "]}, "tune= has no words"),
    ],
)
def test_what_cannot_be_mixed(other, options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.LanguageModel.mix([NEWS, other], **options)
