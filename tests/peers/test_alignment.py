"""Spans, word ids, sequence ids and overflow, beside tokenizers."""

from functools import cache

import pytest
import tokenizers
from hypothesis import assume, given, settings, strategies as st
from shapes import AWKWARD, REAL, SHAPES, awkward_texts
from textmill.reference.analyzer import without_surrogates

FAMILIES = [*REAL, "llama-2", "clip", *SHAPES]
TEXT = st.lists(st.sampled_from([*AWKWARD, "<mask>", "</s>"]) | st.text(max_size=3), max_size=25).map(
    lambda parts: without_surrogates("".join(parts))
)


def rows_of(batch):
    columns = [batch.ids, batch.spans, batch.word_ids, batch.sequence_ids]
    bounds = zip(batch.sources.tolist(), batch.offsets[:-1], batch.offsets[1:], strict=True)
    return [[source, *(column[start:end].tolist() for column in columns)] for source, start, end in bounds]


def expected_rows(encodings, has_template):
    def numbers(ids, mask):
        return [-1 if is_template or id is None else id for id, is_template in zip(ids, mask, strict=True)]

    return [
        [
            source,
            row.ids,
            list(map(list, row.offsets)),
            numbers(row.word_ids, row.special_tokens_mask),
            # Without a post-processor, tokenizers takes all of an overflowing pair for its first text.
            numbers(row.sequence_ids if has_template else row.type_ids, row.special_tokens_mask),
        ]
        for source, first in enumerate(encodings)
        for row in [first, *first.overflowing]
    ]


@cache
def truncating_copy(theirs):
    return tokenizers.Tokenizer.from_str(theirs.to_str())


def assert_aligned_alike(ours, theirs, texts, pairs=None, *, words=False, **truncation):
    if truncation:
        theirs = truncating_copy(theirs)
        theirs.enable_truncation(
            truncation["max_length"],
            stride=truncation["stride"],
            strategy=truncation["truncation"],
            direction=truncation["truncation_side"],
        )
    batch = ours.encode_batch(
        texts, pairs, alignment=True, allowed_special="all", is_split_into_words=words, **truncation
    )
    inputs = list(zip(texts, pairs, strict=True)) if pairs else texts
    expected = expected_rows(
        theirs.encode_batch(inputs, is_pretokenized=words), theirs.post_processor is not None
    )
    for row, expected_row in zip(rows_of(batch), expected, strict=True):
        assert row == expected_row, ascii(inputs[row[0]])[:300]


def windows(max_length, stride, truncation="longest_first", side="right"):
    return {"max_length": max_length, "stride": stride, "truncation": truncation, "truncation_side": side}


@pytest.mark.parametrize("name", FAMILIES)
def test_real_documents_and_pairs(pair_of, lines_of, whole, name):
    ours, theirs = pair_of(name)
    each, longest = (200, 1500) if whole else (25, 300)
    corpora = [lines_of(corpus) for corpus in ("en", "pl", "zh", "code", "multi")]
    texts = [line[:longest] for lines in corpora for line in lines[:: len(lines) // each][:each]]
    questions = [text[:8] for text in reversed(texts)]
    assert_aligned_alike(ours, theirs, texts)
    assert_aligned_alike(ours, theirs, texts, texts[::-1])
    assert_aligned_alike(ours, theirs, [text.split() for text in texts], words=True)
    assert_aligned_alike(ours, theirs, texts, **windows(32, 0))
    assert_aligned_alike(ours, theirs, texts, texts[::-1], **windows(128, 0))
    assert_aligned_alike(ours, theirs, questions, texts, **windows(80, 16, "only_second"))
    assert_aligned_alike(ours, theirs, texts, questions, **windows(80, 7, "only_first", "left"))


@pytest.mark.parametrize("name", FAMILIES)
def test_generated_text(pair_of, name):
    ours, theirs = pair_of(name)
    added = [token.content for token in theirs.get_added_tokens_decoder().values()]
    texts = awkward_texts(600, added[:3] + added[-2:])
    assert_aligned_alike(ours, theirs, [*texts, "".join(texts) * 3])


@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=25)
@given(
    st.lists(TEXT, min_size=2, max_size=5),
    st.integers(14, 40),
    st.integers(0, 3),
    st.sampled_from(["left", "right"]),
)
def test_any_text(pair_of, name, texts, max_length, stride, side):
    ours, theirs = pair_of(name)
    # It has no token for some bytes, and tokenizers' spans are off after one that it has dropped.
    assume(name != "smollm2" or ours.decode_batch(ours.encode_batch(texts)) == texts)
    assert_aligned_alike(ours, theirs, texts, texts[::-1], **windows(max_length, stride, side=side))
    assert_aligned_alike(
        ours, theirs, [texts], [texts[1:]], words=True, **windows(max_length, stride, side=side)
    )
