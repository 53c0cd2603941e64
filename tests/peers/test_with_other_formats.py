"""SentencePiece models, tiktoken rank files, and transformers' folders."""

import base64
import io
import json
import pickle
import shutil
from functools import cache

import numpy as np
import pytest
import sentencepiece
import textmill as tm
import tiktoken
import tokenizers
import transformers
from huggingface_hub.utils import filter_repo_objects
from samples import prose
from shapes import SHAPES, awkward_texts
from tiktoken_ext import openai_public

CORPORA = ["en", "pl", "zh", "code", "multi", "generated"]
MODELS = ["mistral-v1/tokenizer.model", "t5-small/spiece.model", "xlm-roberta-base/sentencepiece.bpe.model"]


@pytest.fixture(scope="module")
def texts_of(documents_of):
    return lambda corpus: (
        awkward_texts(2500, ["<s>", "<unk>", "<0x41>"])
        if corpus == "generated"
        else documents_of(corpus, 0.15)
    )


def assert_as_sentencepiece(ours, theirs, documents):
    for start in range(0, len(documents), 1000):
        some = documents[start : start + 1000]
        rows = theirs.encode(some, num_threads=2)
        for document, ids, expected, text in zip(
            some, ours.encode_batch(some), rows, theirs.decode(rows, num_threads=2), strict=True
        ):
            assert ids.tolist() == expected, ascii(document[:300])
            assert ours.decode(ids) == text


@pytest.fixture(scope="module", params=MODELS)
def sentencepieces(request, shared):
    path = shared / "tokenizers" / request.param
    return pickle.loads(pickle.dumps(tm.load(path))), sentencepiece.SentencePieceProcessor(str(path))


@pytest.mark.parametrize("corpus", CORPORA)
def test_sentencepiece_gives_the_same_ids(sentencepieces, texts_of, corpus):
    assert_as_sentencepiece(*sentencepieces, texts_of(corpus))


def test_sentencepiece_on_long_texts_and_any_ids(sentencepieces):
    ours, theirs = sentencepieces
    assert_as_sentencepiece(ours, theirs, [" " * 1_000_000, "a" * 1_000_000, "... ".join(prose())])
    for ids in np.random.default_rng(0).integers(0, [[6], [300]] * 200, (400, 8)).tolist():
        stream = ours.decode_stream()
        assert ours.decode(ids) == theirs.decode(ids) == "".join(map(stream.step, ids)) + stream.finish()
    assert (ours.bos_id, ours.eos_id, ours.unk_id) == tuple(
        None if id < 0 else id for id in (theirs.bos_id(), theirs.eos_id(), theirs.unk_id())
    )


def test_a_sentencepiece_model_saves_as_json_with_a_warning(sentencepieces, tmp_path):
    ours, _ = sentencepieces
    with pytest.warns(UserWarning, match="a few texts"):
        ours.save(tmp_path / "tokenizer.json")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in ["Hello, wörld! Żółw 🤗", " two  spaces ", "line\nbreak"]:
        assert (
            ours.encode(text) == theirs.encode(text).ids == tm.load(tmp_path / "tokenizer.json").encode(text)
        )


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {"user_defined_symbols": ["<tool>", "ing", "™"], "byte_fallback": True},
        {
            "add_dummy_prefix": False,
            "remove_extra_whitespaces": False,
            "normalization_rule_name": "nmt_nfkc_cf",
        },
        {"split_by_whitespace": False},
    ],
)
def test_sentencepieces_options(tmp_path, model_type, options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose(300) + awkward_texts(100)),
        model_writer=model,
        model_type=model_type,
        vocab_size=600,
        minloglevel=2,
        **options,
    )
    (tmp_path / "own.model").write_bytes(model.getvalue())
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert_as_sentencepiece(
        tm.load(tmp_path / "own.model"), theirs, awkward_texts(1500, ["<tool>"]) + prose(50)
    )
    (tmp_path / "own.model").write_bytes(model.getvalue()[:999])
    with pytest.raises(tm.FormatError, match="cut off"):
        tm.load(tmp_path / "own.model")


@pytest.fixture(scope="module")
def tiktokens(shared):
    @cache
    def load(name):
        path = shared / f"tokenizers/{name}/{name}.tiktoken"
        ranks = {
            base64.b64decode(token): int(rank)
            for token, rank in map(str.split, path.read_text().splitlines())
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
            return tm.load(path), tiktoken.Encoding(**getattr(openai_public, name)())

    return load


def assert_as_tiktoken(ours, theirs, documents):
    for document, ids in zip(documents, ours.encode_batch(documents, allowed_special="all"), strict=True):
        assert np.array_equal(ids, theirs.encode_to_numpy(document, allowed_special="all")), ascii(
            document[:300]
        )
        assert ours.decode(ids) == document


@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
def test_tiktoken_gives_the_same_ids(tiktokens, texts_of, name, corpus):
    ours, theirs = tiktokens(name)
    assert_as_tiktoken(ours, theirs, [*texts_of(corpus), "a".join(theirs.special_tokens_set)])


@pytest.mark.parametrize(("name", "count"), [("cl100k_base", 12), ("o200k_base", 10)])
def test_rank_files(tiktokens, tmp_path, name, count):
    ours, theirs = tiktokens(name)
    assert len(ours.encode("Nieprawdopodobnie szczęśliwy")) == count
    # tiktoken's regex engine gives up on a million spaces.
    assert_as_tiktoken(ours, theirs, ["a" * 1_000_000, " " * 100_000])
    assert ours.decode(ours.encode(" " * 1_000_000)) == " " * 1_000_000
    ours.save(tmp_path / "tokenizer.json")
    texts = [text + "<|endofprompt|>" * (n % 2) for n, text in enumerate(awkward_texts(1000))]
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert ours.encode_batch(texts, allowed_special="all").tolist() == [
        encoding.ids for encoding in saved.encode_batch(texts)
    ]


@pytest.mark.parametrize("split", ["gpt2", "cl100k", "o200k", r" ?\p{L}+|\d\d"])
def test_a_byte_level_tokenizer_exports_to_tiktoken(tmp_path, split):
    ours = tm.Tokenizer.train(awkward_texts(500), 900, split=split, special_tokens=["<|end|>"])
    arguments, texts = ours.to_tiktoken(), awkward_texts(500, ["<|end|>"], seed=1)
    theirs = tiktoken.Encoding("ours", **arguments)
    assert_as_tiktoken(ours, theirs, texts)
    ours.save_tiktoken(tmp_path / "own.tiktoken")
    with pytest.raises(tm.FormatError, match="pass pattern="):
        tm.load(tmp_path / "own.tiktoken")
    again = tm.Tokenizer.load(
        tmp_path / "own.tiktoken", pattern=arguments["pat_str"], special_tokens=arguments["special_tokens"]
    )
    assert_as_tiktoken(again, theirs, texts)


@pytest.mark.parametrize("name", ["gpt2", "bert-base-uncased", "bert-base-multilingual-cased"])
def test_a_folder_with_only_a_vocabulary_equals_its_tokenizer_json(shared, tmp_path, name):
    folder = shutil.copytree(
        shared / "tokenizers" / name, tmp_path / name, ignore=shutil.ignore_patterns("tokenizer.json")
    )
    texts = awkward_texts(1000, ["[MASK]", "<|endoftext|>"])
    bare, full = (
        tm.load(place).encode_batch(texts, texts, allowed_special="all")
        for place in (folder, shared / "tokenizers" / name)
    )
    assert (bare.tolist(), bare.type_ids.tolist()) == (full.tolist(), full.type_ids.tolist())


def test_a_folder_whose_recipe_is_not_given_is_refused(tmp_path):
    theirs = SHAPES["RoBERTa"]()
    theirs.model.save(str(tmp_path))
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<mask>": theirs.token_to_id("<mask>")}))
    with pytest.raises(tm.FormatError, match="pass recipe="):
        tm.load(tmp_path)
    texts = awkward_texts(300, ["<mask>"])
    expected = [encoding.ids for encoding in theirs.encode_batch(texts)]
    assert (
        tm.Tokenizer.load(tmp_path, recipe="roberta").encode_batch(texts, allowed_special="all").tolist()
        == expected
    )
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "RobertaTokenizer"}')
    assert tm.load(tmp_path).encode_batch(texts, allowed_special="all").tolist() == expected
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "XLMTokenizer"}')
    with pytest.raises(tm.FormatError, match="XLMTokenizer"):
        tm.load(tmp_path)


@pytest.mark.parametrize("model", ["bpe", "wordpiece", "unigram"])
def test_transformers_opens_what_save_pretrained_writes(tmp_path, model):
    ours = tm.Tokenizer.train(
        prose(300), 500, model=model, bos_token="[B]", eos_token="[E]", pad_token="[P]", add_bos=True
    )
    ours.save(tmp_path / "plain.json")
    tm.load(tmp_path / "plain.json").save_pretrained(tmp_path / "folder")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "folder")
    assert (theirs.bos_token, theirs.eos_token, theirs.pad_token) == ("[B]", "[E]", "[P]")
    assert (theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id) == (
        ours.bos_id,
        ours.eos_id,
        ours.pad_id,
    )
    texts = prose(50) + awkward_texts(200)
    expected, padded = (
        theirs(texts, padding=True),
        tm.Tokenizer.from_pretrained(tmp_path / "folder").encode_padded(texts),
    )
    assert (padded["input_ids"].tolist(), padded["attention_mask"].tolist()) == (
        expected["input_ids"],
        expected["attention_mask"],
    )


def test_from_pretrained_asks_the_hub_for_tokenizer_files_only(tmp_path, monkeypatch):
    tm.Tokenizer.train(prose(100), 300, split="gpt2").save_pretrained(tmp_path / "text")
    calls = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **options: calls.append((name, options)) or tmp_path
    )
    hub = {"revision": "v1", "token": "secret", "cache_dir": "cache", "local_files_only": True}
    ours = tm.Tokenizer.from_pretrained("owner/model", subfolder="text", add_prefix_space=True, **hub)
    assert ours.decode(ours.encode("a")) == " a"
    [(name, options)] = calls
    assert (name, {key: options[key] for key in hub}) == ("owner/model", hub)
    offered = [
        "model.safetensors",
        "tokenizer.json",
        "text/tokenizer.json",
        "text/a.model",
        "text/onnx/a.model",
    ]
    patterns = {key: options[key] for key in ("allow_patterns", "ignore_patterns")}
    assert list(filter_repo_objects(offered, **patterns)) == offered[2:4]
