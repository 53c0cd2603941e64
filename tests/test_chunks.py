"""A text in pieces of at most so many tokens."""

from functools import cache
from itertools import pairwise

import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import FRAGMENTS, prose
from textmill.reference.analyzer import without_surrogates

RECIPES = {
    "bytes": {},
    "wordpiece": {"model": "wordpiece", "cls_token": "[CLS]", "sep_token": "[SEP]", "normalize": "nfd"},
    "unigram": {"model": "unigram", "byte_fallback": True, "normalize": "nfc"},
}
TEXT = st.lists(
    st.sampled_from([*FRAGMENTS, ". ", " The", "\n\n", "。"]) | st.text(max_size=4), max_size=60
).map(lambda parts: without_surrogates("".join(parts)))
STORY = " ".join(f"The cat number {number} sat on a mat." for number in range(60))


@cache
def trained(name):
    return tm.Tokenizer.train([*prose(300), STORY], 500, **RECIPES[name])


@pytest.mark.parametrize("name", RECIPES)
@given(TEXT, st.integers(16, 40))
def test_chunks_fit_and_join_to_the_text(name, text, most):
    chunks = trained(name).chunks(text, most)
    assert "".join(chunks) == text
    assert all(chunk and len(trained(name).encode(chunk)) <= most for chunk in chunks)


@pytest.mark.parametrize("name", RECIPES)
@given(TEXT, st.integers(16, 40), st.integers(1, 13))
def test_overlapping_chunks_fit_and_cover_the_text(name, text, most, overlap):
    chunks = trained(name).chunks(text, most, overlap)
    assert all(chunk in text and len(trained(name).encode(chunk)) <= most for chunk in chunks)
    remaining = iter("".join(chunks))
    assert all(character in remaining for character in text)


@pytest.mark.parametrize("name", RECIPES)
def test_chunks_end_at_sentences_and_take_all_that_fit(name):
    tokenizer = trained(name)
    chunks = tokenizer.chunks(STORY, 50)
    assert [sentence for chunk in chunks for sentence in tm.sentences(chunk)] == tm.sentences(STORY)
    for chunk, following in pairwise(chunks):
        assert len(tokenizer.encode(f"{chunk.rstrip()} {tm.sentences(following)[0]}")) > 50


@pytest.mark.parametrize("name", RECIPES)
def test_a_long_sentence_is_cut_at_spaces_and_overlap_repeats_words(name):
    words = [f"w{number}" for number in range(200)]
    chunks = trained(name).chunks(" ".join(words), 30)
    assert [word for chunk in chunks for word in chunk.split()] == words
    first, second, *_ = map(str.split, trained(name).chunks(" ".join(words), 30, overlap=10))
    repeated = first[first.index(second[0]) :]
    assert second[: len(repeated)] == repeated
    assert 5 < trained(name).count_tokens(" ".join(repeated), add_special_tokens=False) <= 10


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("bytes", ["🫠", 2], "alone has more"),
        ("bytes", ["a", 5, 5], "overlap=5"),
        ("wordpiece", ["a", 2], "no room"),
    ],
)
def test_impossible_limits_are_refused(name, arguments, cause):
    with pytest.raises(tm.InputError, match=cause):
        trained(name).chunks(*arguments)
