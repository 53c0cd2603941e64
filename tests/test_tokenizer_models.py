"""BPE over characters, WordPiece and Unigram, and what a Tokenizer does with a corpus."""

import math
import pickle
from collections import Counter

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import FRAGMENTS, mixed_texts, prose, texts
from textmill import reference

pytestmark = pytest.mark.filterwarnings("ignore:the texts fill a vocabulary")

# Whole texts of these, since the twin takes its classes of characters from an older Unicode.
PLAIN = [fragment for fragment in FRAGMENTS if fragment not in ("\ud800", "\udc00")] + ["▁", "#", "##", "中"]
TEXTS = texts(PLAIN, max_size=40, with_any=False)
CORPORA = st.lists(TEXTS, min_size=1, max_size=5).map(lambda corpus: [*corpus, "ab"])
RECIPES = {
    "bpe, whitespace": {"split": "whitespace", "unk_token": "<unk>"},
    "bpe, metaspace": {"split": "metaspace", "unk_token": "<unk>"},
    "wordpiece": {"model": "wordpiece"},
    "wordpiece by likelihood": {"model": "wordpiece", "score": "likelihood"},
    "unigram": {"model": "unigram"},
}


def test_the_textbook_example():
    words = ["las"] * 10 + ["lak"] * 5 + ["lat"] * 12 + ["bat"] * 4 + ["lasy"] * 5
    tokenizer = tm.Tokenizer.train(words, 12, split="whitespace")
    assert tokenizer.merges == [("l", "a"), ("la", "s"), ("la", "t"), ("la", "k"), ("las", "y")]
    assert [" ".join(tokenizer.tokenize(word)) for word in ("last", "basa", "salatka")] == [
        "las t",
        "b a s a",
        "s a lat k a",
    ]
    for _ in range(2):
        with pytest.raises(tm.InputError, match=r"no token for 'x'.*unk_token="):
            tokenizer.encode("las lax")


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "unigram"])
@given(corpus=CORPORA, size=st.integers(130, 160))
def test_merging_equals_the_twin(name, corpus, size):
    fast, slow = (package.Tokenizer.train(corpus, size, **RECIPES[name]) for package in (tm, reference))
    assert (fast.get_vocab(), fast.merges) == (slow.get_vocab(), slow.merges)


def test_merging_equals_the_twin_on_a_large_alphabet():
    corpus = [" ".join(map(chr, range(0x4E00, 0x5400))), *prose(20)]
    fast, slow = (package.Tokenizer.train(corpus, 1600, split="whitespace") for package in (tm, reference))
    assert fast.merges == slow.merges != []


@pytest.mark.parametrize(("coverage", "kept"), [(1, "abcd"), (0.85, "abc"), (0.75, "ab"), (0.5, "a")])
def test_coverage_drops_the_rarest_characters_and_of_equals_the_later(coverage, kept):
    tokenizer = tm.Tokenizer.train(
        ["a a a a a a b b c d"], 9, split="whitespace", unk_token="<unk>", character_coverage=coverage
    )
    assert set(tokenizer.get_vocab()) == {"<unk>", *kept}


def test_likelihood_equals_the_twin_where_counts_are_large():
    corpus = [line * (1 + 37 * n % 300) for n, line in enumerate(prose(25))]
    fast, slow = (
        package.Tokenizer.train(corpus, 300, **RECIPES["wordpiece by likelihood"])
        for package in (tm, reference)
    )
    assert fast.get_vocab() == slow.get_vocab()


@given(corpus=CORPORA)
def test_unigrams_candidates_and_em_equal_the_twins(corpus):
    fast, slow = (package.Tokenizer.train(corpus, 10**5, model="unigram") for package in (tm, reference))
    assert dict(zip(fast.get_vocab(), fast.scores, strict=True)) == pytest.approx(
        dict(zip(slow.vocab, slow.scores, strict=True)), abs=2e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_unigrams_pruning_equals_the_twins(seed):
    fast, slow = (
        package.Tokenizer.train(prose(120, seed), 90, model="unigram") for package in (tm, reference)
    )
    assert dict(zip(fast.get_vocab(), fast.scores, strict=True)) == pytest.approx(
        dict(zip(slow.vocab, slow.scores, strict=True)), abs=2e-3
    )


@pytest.fixture(scope="module", params=RECIPES)
def twins(request):
    recipe = RECIPES[request.param]
    fast = tm.Tokenizer.train(mixed_texts(1500, PLAIN[::2]), 1500, **recipe)
    model = recipe.get("model", "bpe")
    split = recipe.get("split", "metaspace" if model == "unigram" else "whitespace")
    [unknown] = fast.special_tokens
    return fast, reference.Tokenizer(
        fast.get_vocab(), split, model, fast.merges, fast.scores, [unknown], unknown
    )


@given(text=TEXTS)
def test_encoding_equals_the_twin(twins, kernels, text):
    fast, slow = twins
    assert fast.encode(text) == slow.encode(text)


@given(corpus=CORPORA, new_tokens=st.integers(1, 30))
def test_extending_equals_the_twin(corpus, new_tokens):
    fast, slow = (
        package.Tokenizer.train(["the theta a b"], 262).extend(corpus, new_tokens)
        for package in (tm, reference)
    )
    assert (fast.get_vocab(), fast.merges) == (slow.get_vocab(), slow.merges)


@pytest.mark.parametrize("name", RECIPES)
def test_training_gives_the_same_file_on_any_threads(name):
    files = set()
    for threads in (1, 2, 3):
        tm.set_threads(threads)
        files.add(pickle.dumps(tm.Tokenizer.train(prose(), 2000, **RECIPES[name])))
    assert len(files) == 1


@pytest.mark.parametrize("model", ["bpe", "unigram"])
def test_byte_fallback_loses_nothing(model):
    tokenizer = tm.Tokenizer.train(prose(200), 500, model=model, split="metaspace", byte_fallback=True)
    assert tokenizer.decode(tokenizer.encode("kato  北京\n🤗")) == "kato  北京\n🤗"
    assert tokenizer.decode_bytes(tokenizer.encode("🤗")[:-1]) == "🤗".encode()[:3]


@pytest.mark.parametrize("model", ["bpe", "unigram"])
def test_byte_fallback_keeps_rare_spaces_and_byte_tokens_names(model):
    tokenizer = tm.Tokenizer.train(["abc" * 5000], 400, model=model, split="metaspace", byte_fallback=True)
    assert tokenizer.decode(tokenizer.encode("a b <0x41>")) == "a b <0x41>"


def test_a_special_token_decodes_as_it_is_written():
    assert tm.Tokenizer.train(["text"], 258, special_tokens=["<początek>"]).decode([0]) == "<początek>"


def test_a_folders_settings_apply_and_are_saved_again(marked, tmp_path):
    marked.save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"truncation_side": "left", "model_max_length": 3}')
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    tm.load(tmp_path).save_pretrained(tmp_path / "again")
    assert tm.load(tmp_path / "again").encode(prose()[0], truncation=True) == [
        0,
        *marked.encode(prose()[0])[-2:],
    ]
    assert "{{ messages }}" in (tmp_path / "again/tokenizer_config.json").read_text()


def test_digits_and_normalizers():
    tokenizer = tm.Tokenizer.train(
        ["Żal 2024 "] * 5, 300, split_digits=True, normalize=["lowercase", "strip_accents"]
    )
    assert tokenizer.tokenize("ŻAL2024") == ["zal", "2", "0", "2", "4"]


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_samples_follow_the_models_distribution(alpha):
    tokenizer = tm.Tokenizer.train(prose(300), 200, model="unigram")
    vocab, scores = tokenizer.get_vocab(), tokenizer.scores

    def cuts(text):
        firsts = [text[:end] for end in range(1, len(text) + 1) if text[:end] in vocab]
        return (
            [(vocab[first], *rest) for first in firsts for rest in cuts(text[len(first) :])] if text else [()]
        )

    weights = {cut: math.exp(alpha * sum(scores[id] for id in cut)) for cut in cuts("▁katomi")}
    drawn = Counter(tuple(tokenizer.sample("katomi", alpha=alpha, seed=seed)) for seed in range(20_000))
    assert len(weights) > 5
    assert drawn.keys() <= weights.keys()
    for cut, weight in weights.items():
        expected = 20_000 * weight / sum(weights.values())
        assert abs(drawn[cut] - expected) <= 4.5 * math.sqrt(expected) + 2
    assert tokenizer.sample(prose()[0], seed=7) == tokenizer.sample(prose()[0], seed=7)


@pytest.fixture(scope="module")
def marked():
    return tm.Tokenizer.train(prose(300), 500, bos_token="<s>", eos_token="</s>", add_bos=True)


@pytest.mark.parametrize("dtype", [None, np.uint32])
def test_a_corpus_goes_to_a_flat_file(marked, tmp_path, dtype):
    written = marked.encode_to_file(iter(prose()), tmp_path / "ids.bin", end_of_text="</s>", dtype=dtype)
    expected = [[*marked.encode(line), marked.eos_id] for line in prose()]
    assert written.tolist() == expected
    assert np.memmap(tmp_path / "ids.bin", dtype or np.uint16).tolist() == [
        id for ids in expected for id in ids
    ]
    assert np.diff(np.fromfile(tmp_path / "ids.bin.offsets", np.int64)).tolist() == list(map(len, expected))
    assert marked.count_tokens(prose()).tolist() == [len(ids) - 1 for ids in expected]
    assert marked.count_tokens(prose()[0]) == len(expected[0]) - 1


def test_it_is_clear_what_a_document_is(marked, tmp_path):
    (path := tmp_path / "text.txt").write_text("\n".join(prose()), encoding="utf-8")
    with pytest.warns(UserWarning, match="one document.*unit="):
        assert "documents=1," in repr(marked.encode_to_file(path, tmp_path / "ids.bin", end_of_text="</s>"))
    assert len(
        marked.encode_to_file(tm.Corpus(path, unit="line"), tmp_path / "ids.bin", end_of_text="</s>")
    ) == len(prose())
    assert len(marked.encode_to_file([], tmp_path / "ids.bin")) == 0
    path = path.rename(tmp_path / "text")
    with pytest.raises(tm.InputError, match="part of the corpus"):
        marked.encode_to_file(path, path)


def test_a_failure_leaves_the_earlier_ids(marked, tmp_path):
    before = marked.encode_to_file(["ka"], tmp_path / "ids.bin").tolist()
    with pytest.raises(tm.InputError, match="missing"):
        marked.encode_to_file([*prose(), None], tmp_path / "ids.bin")
    assert [np.fromfile(tmp_path / "ids.bin", np.uint16).tolist()] == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ids.bin", "ids.bin.offsets"]


def test_padding_and_truncation(marked):
    ka = marked.token_to_id("ka")
    padded = marked.encode_padded(["ka", ""], pad_id=-1, side="left", length=3)
    assert (padded["input_ids"].tolist(), padded["attention_mask"].tolist()) == (
        [[-1, 0, ka], [-1, -1, 0]],
        [[0, 1, 1], [0, 0, 1]],
    )
    assert marked.encode_batch(prose(9), max_length=3).tolist() == [
        marked.encode(line)[:3] for line in prose(9)
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tokenizer: tokenizer.encode_padded(["a"]), "pass pad_id="),
        (lambda tokenizer: tokenizer.encode_padded(["a b c"], pad_id=0, length=2), "max_length="),
        (lambda tokenizer: tokenizer.encode("a", truncation=True), "pass max_length="),
        (lambda tokenizer: tokenizer.encode("a", "b", max_length=1), "no room"),
        (lambda tokenizer: tokenizer.encode_batch(["a", "b"], ["c"]), "2 texts but 1"),
        (lambda tokenizer: tokenizer.sample("a", seed=1), "only a unigram"),
        (lambda _: tm.Tokenizer.train(["abc"], 3, model="unigram"), "vocab_size must be from 5"),
        (lambda _: tm.Tokenizer.train(["abc"], model="wordpiece", split="gpt2"), "takes split="),
        (lambda _: tm.Tokenizer.train(["abc"], split="(a"), "pattern"),
        (lambda _: tm.Tokenizer.train(["abc"], add_eos=True), "needs eos_token="),
        (lambda _: tm.Tokenizer.train(["abc"], model="wordpiece").extend(["abc"], 5), "only a BPE"),
        (lambda _: tm.Tokenizer.train(["abc"], model="unigram").to_tiktoken(), "only byte-level"),
    ],
)
def test_what_cannot_be_done_is_named(marked, call, message):
    with pytest.raises(tm.InputError, match=message):
        call(marked)


def test_comparing_tokenizers():
    tokenizers = {
        "bytes": tm.Tokenizer.train(["x"], 256),
        "words": tm.Tokenizer.train(["ala ma"], 99, model="wordpiece"),
    }
    stats = tm.compare_tokenizers(tokenizers, iter(["ala ma", "żal ma"]))
    assert stats == {"bytes": (13, 1.0, 13 / 4, 0.0), "words": (4, 13 / 4, 1.0, 1 / 4)}


def test_comparing_reads_on_past_skipped_records(tmp_path):
    records = ['{"text": "a"}', *[f'{{"other": "{"x" * 5000}"}}'] * 4000, '{"text": "bc"}']
    (tmp_path / "a.jsonl").write_text("\n".join(records))
    corpus = tm.Corpus(tmp_path / "a.jsonl", "text", missing="skip")
    assert tm.compare_tokenizers({"bytes": tm.Tokenizer.train(["x"], 256)}, corpus)["bytes"].tokens == 3
