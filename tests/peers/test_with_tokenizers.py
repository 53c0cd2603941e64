import json
import sys

import pytest
import textmill as tm
import tokenizers
from samples import mixed_texts
from textmill.reference.analyzer import without_surrogates
from tokenizers import pre_tokenizers

CORPORA = ["en", "pl", "zh", "code", "multi"]


def in_sixteens(lines):
    return ["".join(lines[start : start + 16]) for start in range(0, len(lines), 16)]


def assert_same_ids(ours, theirs, documents):
    for start in range(0, len(documents), 1000):
        some = documents[start : start + 1000]
        batch = ours.encode_batch(some, allowed_special="all")
        for document, ids, expected in zip(some, batch, theirs.encode_batch_fast(some), strict=True):
            assert ids.tolist() == expected.ids
            assert ours.decode(ids) == document


@pytest.mark.parametrize("name", CORPORA)
def test_gpt2_gives_the_same_ids(shared, gpt2, lines_of, name):
    theirs = tokenizers.Tokenizer.from_file(str(shared / "tokenizers/gpt2/tokenizer.json"))
    assert_same_ids(gpt2, theirs, in_sixteens(lines_of(name)))


@pytest.mark.parametrize(
    ("name", "split"), [("en", "gpt2"), ("zh", "gpt2"), ("code", "o200k"), ("multi", "o200k")]
)
def test_training_learns_the_same_merges_and_saves_a_file_with_the_same_ids(
    lines_of, whole, tmp_path, name, split
):
    documents, size = in_sixteens(lines_of(name, 0.5)), 32_000 if whole else 4000
    ours = tm.Tokenizer.train(documents, size, split=split, special_tokens=["<|end|>"])
    ours.save(tmp_path / "tokenizer.json")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))

    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = (
        pre_tokenizers.ByteLevel(add_prefix_space=False) if split == "gpt2" else saved.pre_tokenizer
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=["<|end|>"], show_progress=False
    )
    theirs.train_from_iterator(documents, trainer)
    assert ours.merges == list(map(tuple, json.loads(theirs.to_str())["model"]["merges"]))
    assert ours.get_vocab() == theirs.get_vocab()

    awkward = [without_surrogates(text) + "<|end|>" for text in mixed_texts(2000)]
    assert_same_ids(ours, saved, documents[:2000] + awkward)
    assert saved.decode(ours.encode(documents[0])) == documents[0]


@pytest.mark.parametrize("split", ["gpt2", "o200k"])
def test_every_character_is_split_alike(whole, tmp_path, split):
    """A neighbour merges with a character's bytes only if the two are in one piece."""
    codes = [code for code in range(0, sys.maxunicode + 1, 1 if whole else 37) if not 0xD800 <= code < 0xE000]
    documents = [f"a{character}a|1{character}1|!{character}!|{character}Aa" for character in map(chr, codes)]
    tm.Tokenizer.train(["text"], 256, split=split).save(tmp_path / "tokenizer.json")
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    vocab, alphabet = file["model"]["vocab"], list(file["model"]["vocab"])
    file["model"]["merges"] = [
        *([first, byte] for first in "a1!" for byte in alphabet),
        *([byte, "A"] for byte in alphabet[100:]),
    ]
    for pair in file["model"]["merges"]:
        vocab.setdefault("".join(pair), len(vocab))
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    assert_same_ids(
        tm.load(tmp_path / "tokenizer.json"), tokenizers.Tokenizer.from_str(json.dumps(file)), documents
    )
