import io
import json
import os
import subprocess
import sys

import pytest
import sentencepiece
import textmill as tm
import tokenizers
from samples import prose
from shapes import awkward_texts
from tokenizers import pre_tokenizers


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("en", "gpt2"),
        ("zh", "gpt2"),
        ("code", "o200k"),
        ("multi", "cl100k"),
        ("pl", "metaspace"),
        ("pl", "whitespace"),
    ],
)
def test_bpe_learns_the_same_merges(documents_of, whole, tmp_path, name, split):
    documents, size = documents_of(name, 0.4), 32_000 if whole else 3000
    ours = tm.Tokenizer.train(documents, size, split=split, special_tokens=["<|end|>"])
    ours.save(tmp_path / "tokenizer.json")
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs.pre_tokenizer = (
        pre_tokenizers.ByteLevel(add_prefix_space=False) if split == "gpt2" else saved.pre_tokenizer
    )
    alphabet = [] if split.endswith("space") else pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=["<|end|>"], show_progress=False
    )
    theirs.train_from_iterator(documents, trainer)
    assert ours.merges == list(map(tuple, json.loads(theirs.to_str())["model"]["merges"]))
    assert ours.get_vocab() == theirs.get_vocab()


RECIPES = [
    {"split": "gpt2"},
    {"split": "o200k", "bos_token": "<s>", "eos_token": "</s>", "add_eos": True},
    {"split": "cl100k", "split_digits": True, "normalize": "nfc"},
    {"split": r" ?\p{L}+|\d\d", "pad_token": "<pad>"},
    {"split": "whitespace", "unk_token": "<unk>", "normalize": ["strip_accents", "lowercase"]},
    {"split": "metaspace", "byte_fallback": True, "split_digits": True},
    {"model": "wordpiece"},
    {"model": "wordpiece", "split": "metaspace", "score": "likelihood"},
    {"model": "unigram", "normalize": "nfkc"},
    {"model": "unigram", "byte_fallback": True},
]
# Version 1.0 cannot share a process with 0.23.
WITH_VERSION_1 = """
import json, sys, tokenizers
assert tokenizers.__version__.startswith("1.0")
encoded = tokenizers.Tokenizer.from_file(sys.argv[1]).compile().encode_batch(json.load(sys.stdin))
print(json.dumps([list(map(int, row.ids)) for row in encoded]))
"""


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_a_saved_file_gives_the_same_ids_in_both_versions_of_tokenizers(tmp_path, recipe):
    ours = tm.Tokenizer.train(prose(300) + awkward_texts(30), 900, **recipe)
    ours = ours if "model" in recipe else ours.extend(prose(300, seed=2), 100)
    ours.save(path := tmp_path / "tokenizer.json")
    texts, theirs = (
        prose(100, seed=1) + awkward_texts(1000, seed=1),
        tokenizers.Tokenizer.from_file(str(path)),
    )
    rows = ours.encode_batch(texts).tolist()
    assert rows == [encoding.ids for encoding in theirs.encode_batch(texts)]
    assert ours.decode_batch(rows) == theirs.decode_batch(rows, False)

    folder = os.path.join(sys.prefix, "tokenizers-1")
    if not os.path.isdir(folder):
        pytest.skip(f"needs tokenizers 1.0 in {folder}, where make test puts it")
    command = [sys.executable, "-c", WITH_VERSION_1, path]
    result = subprocess.run(
        command,
        input=json.dumps(texts),
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": folder},
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == rows


@pytest.mark.parametrize("name", ["en", "zh"])
def test_unigram_needs_about_as_few_tokens_as_sentencepieces(lines_of, whole, name):
    lines = [line.strip() for line in lines_of(name, 2 if name == "en" else 0.6)]
    count = 59_000 if whole and name == "en" else len(lines) * (1 if whole else 4) // 5
    seen, unseen, size = lines[:count], lines[count:][:10_000], 16_000 if whole else 6000
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(seen),
        model_writer=model,
        vocab_size=size,
        num_threads=2,
        minloglevel=2,
        max_sentence_length=10**6,
    )
    theirs = sum(map(len, sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(unseen)))
    # SentencePiece gives up on the rarest characters, which in Chinese are a large part of the vocabulary.
    coverage = 0.9995 if name == "zh" else None
    ours = (
        tm.Tokenizer.train(seen, size, model="unigram", normalize="nfkc", character_coverage=coverage)
        .count_tokens(unseen)
        .sum()
    )
    print(f"{name}: {ours / theirs:.4f} of sentencepiece's tokens")
    assert ours <= 1.02 * theirs


def test_gpt2_extended_on_polish(shared, gpt2, lines_of):
    lines = list(tm.Corpus(shared / "corpora/pl.txt.xz"))
    bigger = gpt2.extend(lines[: len(lines) * 8 // 10], new_tokens=8000)
    tags = tm.Corpus(shared / "classify/pl_8tags.jsonl.xz", "text", label_field="split")
    savings = [
        1 - bigger.count_tokens(texts).sum() / gpt2.count_tokens(texts).sum()
        for texts in (
            lines[len(lines) * 9 // 10 :],
            [record.text for record in tags.records() if record.label == "test"],
        )
    ]
    print(f"tokens saved on the last tenth and on 8TAGS: {savings[0]:.1%}, {savings[1]:.1%}")
    assert savings[0] >= 0.45
    assert savings[1] >= 0.38
    assert gpt2.get_vocab().items() <= bigger.get_vocab().items()
    assert (bigger.count_tokens(lines_of("en")) <= gpt2.count_tokens(lines_of("en"))).all()


@pytest.mark.filterwarnings("ignore:as tokenizer.json")
@pytest.mark.parametrize("name", ["mistral-v1", "mistral-v1/tokenizer.model", "smollm2", "cl100k_base"])
def test_other_tokenizers_extend(shared, lines_of, tmp_path, name):
    old, texts = tm.load(shared / "tokenizers" / name), lines_of("pl", 0.3)[:2000]
    new = old.extend(texts, 500)
    new.save(tmp_path / "tokenizer.json")
    rows = new.encode_batch(texts).tolist()
    assert rows == [
        encoding.ids
        for encoding in tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode_batch(texts)
    ]
    assert new.vocab_size == old.vocab_size + 500
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert new.decode_batch(rows) == old.decode_batch(old.encode_batch(texts))
    assert sum(map(len, rows)) < 0.9 * old.count_tokens(texts).sum()
