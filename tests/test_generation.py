import random
from collections import Counter

import numpy as np
import pytest
import textmill as tm
from samples import ALA, prose
from scipy.stats import chisquare

DRAWS = 8000


def corpus():
    lottery = random.Random(0)
    words = [f"w{n}" for n in range(60)] + ["<unk>"]
    return [
        lottery.choices(words, [1 / (1 + n % 60) for n in range(61)], k=lottery.randint(1, 9))
        for _ in range(300)
    ]


def assert_drawn_by(weights, lm, prompt, **options):
    drawn = Counter(
        lm.generate(prompt, 1, seed=seed, **options)[len(prompt) :].strip() or "</s>" for seed in range(DRAWS)
    )
    assert drawn.keys() <= weights.keys()
    expected = np.array(list(weights.values())) * DRAWS / sum(weights.values())
    observed, is_rare = np.array([drawn[word] for word in weights]), expected < 5
    pooled = [[*each[~is_rare], *[each[is_rare].sum()] * int(is_rare.any())] for each in (observed, expected)]
    assert chisquare(*pooled).pvalue > 1e-3


@pytest.mark.parametrize("smoothing", ["kneser-ney", "mle", "add-k", "stupid-backoff"])
@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("", {}),
        ("w1 w0", {}),
        ("never seen w2", {"temperature": 0.6}),
        ("w0", {"temperature": 2, "top_k": 7}),
        ("w0", {"temperature": 0.8, "top_p": 0.5}),
    ],
)
def test_words_are_drawn_from_the_true_distribution(smoothing, prompt, options):
    lm = tm.LanguageModel.train(corpus(), smoothing=smoothing)
    likeliest = [entry for entry in lm.next_words(prompt, None, bos=True) if entry[0] != "<unk>"][
        : options.get("top_k")
    ]
    words, weights = (
        [word for word, _ in likeliest],
        np.array([p for _, p in likeliest]) ** (1 / options.get("temperature", 1)),
    )
    count = np.searchsorted(weights.cumsum(), options.get("top_p", 2) * weights.sum()) + 1
    assert_drawn_by(dict(zip(words[:count], weights, strict=False)), lm, prompt, **options)


@pytest.mark.parametrize("options", [{"strength": 1}, {"strength": 6}, {"strength": 3, "top_k": 20}])
def test_a_guide_reweights_by_similarity(options):
    lm, guide = tm.LanguageModel.train(corpus()), tm.KeyedVectors(8)
    guide.add_vectors([f"w{n}" for n in range(50)], np.random.default_rng(0).normal(0.3, 1, (50, 8)))
    chances = np.array([lm.prob(word) for word in guide])
    centred = guide.get_normed_vectors() - np.average(guide.get_normed_vectors(), 0, chances)
    topic = (1e-3 / (1e-3 + chances) * np.isin(np.arange(50), [0, 30])) @ centred
    pulls = dict(zip(guide, options["strength"] * centred @ topic / np.linalg.norm(topic), strict=True))
    likeliest = [entry for entry in lm.next_words("w30 w0", None, bos=True) if entry[0] != "<unk>"][
        : options.get("top_k")
    ]
    assert_drawn_by(
        {word: p * np.exp(pulls.get(word, 0)) for word, p in likeliest}, lm, "w30 w0", guide=guide, **options
    )


def test_an_unsmoothed_model_repeats_its_text_and_stops():
    assert tm.LanguageModel.train([ALA], 4, smoothing="mle").generate("ala ma kota") == ALA


def test_a_seed_repeats_and_greedy_needs_none():
    lm = tm.LanguageModel.train(prose(500))
    assert lm.generate(seed=1) == lm.generate(seed=1) != lm.generate(seed=2)
    assert len({lm.generate() for _ in range(9)}) > 1
    assert (
        lm.generate("ka", temperature=0)
        == lm.generate("ka", temperature=1e-4)
        == lm.generate("ka", top_p=1e-6)
    )
    assert lm.generate("Qqq  ", 0) == "Qqq  "


def test_it_stops_where_only_an_unknown_word_could_follow():
    assert tm.LanguageModel.train([["a", "<unk>"]], 2, smoothing="mle").generate() == "a"


@pytest.mark.parametrize(
    "text",
    [
        """Milvus's well-known "index" (v2) costs $1,000.50, or 5%; it isn't free: ask 'why?'""",
        "In 1990, 200 people came at 10:30 in 1914–1918, and/or the dogs' owners.",
        "— Czy to „biało-czerwona” flaga? — spytał (cicho)... Tak!",
        "他说：“我爱北京天安门。”共有35个GPU，对吗？",
    ],
)
def test_text_is_spaced_as_people_write_it(text):
    lm = tm.LanguageModel.train([text], 6, smoothing="mle", sentences="lines")
    assert lm.generate(max_words=99) == text
    ends = [end for _, _, end in lm.analyzer.offsets(text)]
    assert {lm.generate(text[:end], 99) for end in ends} == {text}


def test_characters_and_tokens_are_joined_their_own_way():
    text = "Zażółć  gęślą, jaźń!"
    for analyzer in [tm.Analyzer.characters(), tm.Tokenizer.train(prose(200), 300)]:
        lm = tm.LanguageModel.train([text], 8, smoothing="mle", analyzer=analyzer)
        assert lm.generate() == lm.generate("Zażółć") == text
