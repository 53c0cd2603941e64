"""Loading and using tokenizer.json files."""

import json
import sys

import numpy as np
import pytest
import textmill as tm
import tokenizers
from shapes import REAL, SHAPES, awkward_texts

CORPORA = ["en", "pl", "zh", "code", "multi"]


def assert_same(ours, theirs, documents, *, offsets_of_every=1):
    for start in range(0, len(documents), 1000):
        some = documents[start : start + 1000]
        rows = [encoding.ids for encoding in theirs.encode_batch_fast(some)]
        batch = ours.encode_batch(some, allowed_special="all")
        for document, ids, expected, text in zip(
            some, batch, rows, theirs.decode_batch(rows, False), strict=True
        ):
            assert ids.tolist() == expected, ascii(document[:300])
            assert ours.decode(ids) == text, ascii(document[:300])
        some = some[::offsets_of_every]
        for document, expected in zip(some, theirs.encode_batch(some), strict=True):
            assert ours.offsets(document, allowed_special="all") == expected.offsets, ascii(document[:300])


@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("name", REAL)
def test_corpora(pair_of, documents_of, name, corpus):
    assert_same(*pair_of(name), documents_of(corpus, 0.15), offsets_of_every=20 if corpus == "en" else 4)


@pytest.mark.parametrize("name", [*REAL, *SHAPES])
def test_generated_text(pair_of, name):
    ours, theirs = pair_of(name)
    added = [token.content for token in theirs.get_added_tokens_decoder().values()]
    texts = awkward_texts(2500, added[:3] + added[-2:])
    assert_same(ours, theirs, [*texts, "".join(texts[:400])])
    assert ours.get_vocab() == theirs.get_vocab()


@pytest.mark.parametrize("name", [*REAL, *SHAPES])
def test_a_file_in_many_parts_equals_its_text(pair_of, tmp_path, name):
    ours, theirs = pair_of(name)
    added = [token.content for token in theirs.get_added_tokens_decoder().values()]
    text = "x" + "".join(awkward_texts(1000, added[-2:])) * 12
    (tmp_path / "text.txt").write_bytes(text.encode())
    for allowed in [(), "all"]:
        assert ours.encode_batch(tmp_path / "text.txt", allowed_special=allowed).tolist() == [
            ours.encode(text, allowed_special=allowed)
        ]
    counts = tm.CountVectorizer(analyzer=ours).fit_transform([text[:30_000]])
    assert sorted(counts.data) == sorted(
        np.unique(ours.encode(text[:30_000], add_special_tokens=False), return_counts=True)[1]
    )


@pytest.mark.parametrize("name", [*REAL, *SHAPES])
def test_text_gives_no_special_token_by_default(pair_of, name):
    ours, _ = pair_of(name)
    fullwidth = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    texts = [
        f"a{form} {form}"
        for token in ours.special_tokens
        for form in (token, token.upper(), token.translate(fullwidth))
    ]
    ids = set(ours.encode_batch(texts, add_special_tokens=False).ids)
    assert ids & set(ours.special_tokens.values()) <= {ours.unk_id}


@pytest.mark.parametrize("name", [*REAL, *SHAPES])
def test_any_ids_decode_alike_whole_and_streamed(pair_of, name):
    ours, theirs = pair_of(name)
    lottery = np.random.default_rng(0)
    rows = [lottery.integers(0, limit, 12).tolist() for limit in (8, 300, ours.vocab_size) for _ in range(60)]
    for ids in [*rows, ours.encode("I am 🤗, 𠀀𠀀 and żółw")]:
        for skip in (False, True):
            text, stream = (
                ours.decode(ids, skip_special_tokens=skip),
                ours.decode_stream(skip_special_tokens=skip),
            )
            streamed = "".join(map(stream.step, ids)) + stream.finish()
            if streamed != text:
                # A broken byte token spoils its whole run, but a stream has given out the start by then.
                assert "\ufffd" in streamed
                assert ours.token_to_id("<0xFF>") is not None
                remaining = iter(streamed)
                assert all(character in remaining for character in text.replace("\ufffd", ""))
            # tokenizers panics when it has no token to decode.
            assert not text or text == theirs.decode(ids, skip)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("character", " a")
def test_a_million_equal_characters(pair_of, name, character):
    ours, theirs = pair_of(name)
    assert ours.encode(character * 1_000_000) == theirs.encode_batch_fast([character * 1_000_000])[0].ids


def test_t5_keeps_a_control_tokens_spelling_as_text(pair_of):
    assert pair_of("t5-small")[0].encode("a</s>b") == [3, 9, 2, 87, 7, 3155, 115, 1]


@pytest.mark.parametrize("name", ["HerBERT", "RoBERTa", "Llama 3", "Qwen"])
@pytest.mark.parametrize(
    ("strategy", "direction"),
    [("longest_first", "right"), ("longest_first", "left"), ("only_second", "right")],
)
def test_pairs_truncation_and_padding_apply_only_when_asked(pair_of, tmp_path, name, strategy, direction):
    plain = pair_of(name)[1]
    theirs = tokenizers.Tokenizer.from_str(plain.to_str())
    theirs.enable_truncation(31, strategy=strategy, direction=direction)
    theirs.enable_padding(direction=direction, pad_id=3, pad_token="<pad>", pad_to_multiple_of=8)
    theirs.save(str(tmp_path / "tokenizer.json"))
    ours = tm.load(tmp_path / "tokenizer.json")
    firsts = [text[: 6 if strategy == "only_second" else 99] for text in awkward_texts(200)]
    seconds = awkward_texts(200, seed=1)

    pairs = list(zip(firsts, seconds, strict=True))
    assert ours.encode_batch(firsts, seconds).tolist() == [
        encoding.ids for encoding in plain.encode_batch(pairs)
    ]
    assert ours.count_tokens(seconds).tolist() == [len(encoding) for encoding in plain.encode_batch(seconds)]
    padded, expected = ours.encode_padded(firsts, seconds, truncation=True), theirs.encode_batch(pairs)
    for key, attribute in [
        ("input_ids", "ids"),
        ("attention_mask", "attention_mask"),
        ("token_type_ids", "type_ids"),
    ]:
        assert padded[key].tolist() == [getattr(encoding, attribute) for encoding in expected]
    theirs.no_padding()
    for pair, encoding in zip(pairs, theirs.encode_batch(pairs), strict=True):
        assert (ours.encode(*pair, truncation=True), ours.offsets(*pair, truncation=True)) == (
            encoding.ids,
            encoding.offsets,
        )


@pytest.mark.parametrize("name", ["bert-base-uncased", "t5-small", "CLIP"])
def test_every_character_is_normalized_alike(pair_of, whole, name):
    assert_same(
        *pair_of(name),
        [f"a{character}A {character}" for character in every_character(whole)],
        offsets_of_every=7,
    )


def every_character(whole):
    return [
        chr(code)
        for code in [*range(0x800), *range(0x800, sys.maxunicode + 1, 1 if whole else 97)]
        if not 0xD800 <= code < 0xE000
    ]


@pytest.mark.parametrize("split", ["gpt2", "o200k"])
def test_every_character_is_split_alike(whole, tmp_path, split):
    """A neighbour merges with a character's bytes only if the two are in one piece."""
    tm.Tokenizer.train(["text"], 256, split=split).save(tmp_path / "tokenizer.json")
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    vocab, alphabet = file["model"]["vocab"], list(file["model"]["vocab"])
    file["model"]["merges"] = [[first, byte] for first in "a1!" for byte in alphabet] + [
        [byte, "A"] for byte in alphabet[100:]
    ]
    for pair in file["model"]["merges"]:
        vocab.setdefault("".join(pair), len(vocab))
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    documents = [
        f"a{character}a|1{character}1|!{character}!|{character}Aa" for character in every_character(whole)
    ]
    ours, theirs = tm.load(tmp_path / "tokenizer.json"), tokenizers.Tokenizer.from_str(json.dumps(file))
    assert_same(ours, theirs, documents, offsets_of_every=1000)


POSIX_CLASSES = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
ONIGURUMAS_OWN = [
    *(f"[[:{name}:]]+" for name in POSIX_CLASSES.split()),
    *[
        r"[[:^alpha:]]+",
        r"[^[:upper:]\d]+",
        r"\w+",
        r"[\w]+",
        r"\W+",
        r"\b.",
        r"\B.",
        r"(?m).+",
        r"(?i)\p{Lu}+",
    ],
]


@pytest.mark.parametrize("pattern", ONIGURUMAS_OWN)
def test_an_imported_regex_means_what_it_does_to_tokenizers(pattern, tmp_path):
    text = "café Żółw_2 ½² ٣x a\u200db\tहिन्दी\xa0«€5»\x07 北京\nΣς"
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE({each: id for id, each in enumerate(set(text))}, []))
    # What is left of the text shows what matched.
    theirs.normalizer = tokenizers.normalizers.Replace(tokenizers.Regex(pattern), "")
    theirs.save(str(tmp_path / "tokenizer.json"))
    assert tm.Tokenizer.load(tmp_path / "tokenizer.json").tokenize(text) == theirs.encode(text).tokens
