"""Sentences, and language models of prose."""

import pickle
import textwrap

import pytest
import textmill as tm
from hypothesis import given, settings, strategies as st
from textmill import reference

SPLIT = [
    "Mr. J. K. Smith met Dr. Lee in St. Louis.|They left at 5 p.m. on Jan. 3.",
    "The U.S. Army won.|It was in the U.S.|The end came in World War I.|It cost $3.50, i.e. little.",
    '"Why?" he asked.|"Because."|She left (quickly).|Wait... no!|See example.com/a.b.',
    "It fell.[12][13]|Pears, plums etc. are good.|20 were left.",
    "1. Wash it.|2. Dry it.",
    "i went home.|it was late!|why not",
    "Prof. Nowak mieszka przy ul. Długiej, m.in. z kotem.|W 1990 r. miał ok. 20 lat.|— Co? — zapytał.",
    "他说：“你好！”然后走了。|“再见。”|真的吗？|是的",
    "यह घर है।|वह बड़ा है।",
]


@pytest.mark.parametrize("marked", SPLIT)
def test_sentences_end_where_a_reader_would_end_them(kernels, marked):
    space = "" if "。" in marked else " "
    assert tm.sentences(marked.replace("|", space)) == marked.split("|")


def test_a_line_end_is_a_space_and_a_blank_line_ends_a_sentence():
    assert tm.sentences("A title\r\n \r\nOne long\r\n   sentence.\nTwo.\n") == [
        "A title",
        "One long sentence.",
        "Two.",
    ]
    assert tm.sentences(" \n") == []


def test_a_language_has_its_own_habits():
    assert len(tm.sentences("Am 3. Oktober kam er.")) == 2
    assert len(tm.sentences("Am 3. Oktober kam er.", "german")) == 1


FRAGMENTS = [
    *(
        "Mr",
        "St",
        "etc",
        "np",
        "e.g",
        "U.S",
        "J",
        "A",
        "The",
        "Nie",
        "cat",
        "żółw",
        "Łódź",
        "7",
        "1990",
        "好",
    ),
    *(" ", " ", "\n", "\r\n", ".", ". ", "...", "!", "? ", "。", "！", ")", "”", ",", " - "),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_sentences_equal_the_twins(kernels, text):
    assert tm.sentences(text) == reference.sentences(text)


@given(st.text())
def test_no_character_is_lost(text):
    assert "".join("".join(tm.sentences(text)).split()) == "".join(text.split())


PARAGRAPHS = [
    f"Mr. Smith had {n} cats. Why did he, of all men, keep them? Nobody in the town knew."
    for n in range(9000)
]


@pytest.mark.parametrize("between", ["\n\n", "\n"])
def test_a_wrapped_book_gives_whole_sentences(tmp_path, between):
    (tmp_path / "book.txt").write_text(between.join(textwrap.fill(each, 30) for each in PARAGRAPHS))
    expected = [sentence for paragraph in PARAGRAPHS for sentence in tm.sentences(paragraph)]
    assert list(tm.Corpus(tmp_path / "book.txt", unit="sentence")) == expected
    counts = tm.NgramCounts.count(tm.Corpus(tmp_path / "book.txt", unit="paragraph"))
    assert counts[counts.START] == len(expected) == 3 * len(PARAGRAPHS)


def test_generation_stops_at_a_sentences_end():
    lm = tm.LanguageModel.train(PARAGRAPHS[:50], smoothing="mle")
    assert all(len(tm.sentences(lm.generate(seed=seed))) == 1 for seed in range(50))
    assert (
        lm.generate("Nobody knew. Why did", temperature=0)
        == "Nobody knew. Why did he, of all men, keep them?"
    )


def copies_of(lm, folder):
    lm.save_arpa(folder / "lm.arpa")
    return [lm, pickle.loads(pickle.dumps(lm)), tm.LanguageModel.load(folder / "lm.arpa")]


def test_scoring_splits_as_training_did(tmp_path):
    for lm in copies_of(tm.LanguageModel.train(PARAGRAPHS[:9]), tmp_path):
        assert lm.sentences == "split"
        assert lm.score("Why\nnot? Nobody knew.") == pytest.approx(
            lm.score("Why not?") + lm.score("Nobody knew.")
        )
    for lm in copies_of(tm.LanguageModel.train(PARAGRAPHS[:9], sentences="lines"), tmp_path):
        assert lm.score("Why\nnot? No.") == pytest.approx(lm.score("Why") + lm.score("not? No."))


def test_tokens_keep_a_sentence_a_line():
    for analyzer in (
        tm.Analyzer.whitespace(),
        tm.Analyzer.characters(),
        tm.Tokenizer.train(PARAGRAPHS[:9], 260),
    ):
        assert tm.LanguageModel.train(PARAGRAPHS[:9], analyzer=analyzer).sentences == "lines"
    lm = tm.LanguageModel.train([["don", "’t"]])
    assert (lm.sentences, lm.unknown_share(["don’t"])) == ("lines", 0)
    with pytest.raises(tm.InputError, match="sentences="):
        tm.NgramCounts.count(["a"]) + tm.NgramCounts.count(["a"], sentences="lines")


SENTENCES = [
    "Of those 200, 15 came.",
    "He said 'no' twice.",
    "The U.S. team won.",
    "It was -5 degrees.",
    "I write C++.",
    "I don’t know the dogs’ names (yet)!",
    'A well-known man - "Tom" - paid 1,000\xa0zł ; why ?',
    "他在 2020 年说：“北京 很大”。",
]


@pytest.mark.parametrize("sentence", SENTENCES)
def test_a_model_of_one_sentence_gives_it_back(sentence, tmp_path):
    for lm in copies_of(tm.LanguageModel.train([sentence], smoothing="mle"), tmp_path):
        assert lm.generate() == sentence
        assert lm.generate(sentence.split(" ")[0]) == sentence


def test_spacing_is_learned_from_a_large_corpus_too():
    filler = [f"Word{n} and term{n} came, as w{n} said." for n in range(3000)]
    counts = tm.NgramCounts.count(filler[:9] + SENTENCES[:5], 4) + tm.NgramCounts.count(filler[9:], 4)
    assert pickle.dumps(counts) == pickle.dumps(tm.NgramCounts.count(filler + SENTENCES[:5], 4))
    lm = tm.LanguageModel.train(counts, smoothing="mle")
    assert [lm.generate(" ".join(sentence.split()[:2])) for sentence in SENTENCES[:5]] == SENTENCES[:5]


@pytest.mark.parametrize("written", ["'", "’"])
def test_both_apostrophes_score_alike(written):
    lm = tm.LanguageModel.train([f"I don{written}t know.", "I know."])
    assert lm.score("I don’t know.") == lm.score("I don't know.")
    assert lm.unknown_share(["I don’t, I don't"]) == 1 / 7


def test_a_sentence_that_starts_within_a_context_starts_with_its_marker():
    model = tm.LanguageModel.train(
        ["It rained. The cat sat.", "The cat sat.", *["We saw The Who play."] * 3], order=3
    )
    assert (
        model.prob("cat", "It rained. The")
        == model.prob("cat", [model.START, "The"])
        > model.prob("cat", "The")
    )


def test_wrapped_chinese_gains_no_space():
    assert tm.sentences("中华人民共\n和国在\n1949年成立。See fig. 3.") == [
        "中华人民共和国在 1949年成立。",
        "See fig. 3.",
    ]
