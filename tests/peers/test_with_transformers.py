"""Folders that transformers opens: loaded, used, and saved again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import textmill as tm
import tiktoken
import tokenizers
from samples import prose
from shapes import SHAPES, awkward_texts
from textmill.tokenizer import loading, published
from tiktoken_ext import openai_public
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, HerbertTokenizer

LOCAL = [
    *("bert-base-multilingual-cased", "bert-base-uncased", "clip", "falcon", "gpt2", "llama-2"),
    *("mistral-v1", "smollm2", "t5-small", "xlm-roberta-base"),
]
BERT, ROBERTA = "google-bert/bert-base-uncased", "FacebookAI/roberta-base"
MINILM, WHISPER = "sentence-transformers/all-MiniLM-L6-v2", "openai/whisper-tiny"
HUB = [BERT, ROBERTA, MINILM, "google-t5/t5-small", WHISPER, "HuggingFaceTB/SmolLM2-135M-Instruct"]
TEXTS = [*prose(20), "a", "Zażółć gęślą jaźń, 北京 🤗!", "The year 2024 had 366 days. " * 90]
CHAT = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def folder_of(shared, tmp_path):
    """A copy of a model's folder, with these settings changed."""

    def copied(name, **settings):
        source = shared / "tokenizers" / name if "/" not in name else downloaded(name)
        folder = shutil.copytree(source, tmp_path / "copy", copy_function=shutil.copyfile)
        folder.chmod(0o755)
        if settings:
            path = folder / "tokenizer_config.json"
            path.write_text(json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | settings))
        return folder

    return copied


def downloaded(name):
    try:
        return loading.download(name, "")
    except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
        pytest.skip(f"needs {name} from the Hugging Face Hub ({error})")


def behaviour(theirs):
    texts = [*TEXTS, "a".join(theirs.all_special_tokens)]
    return [
        dict(theirs(texts, texts[::-1], return_special_tokens_mask=True)),
        (theirs.special_tokens_map, sorted(theirs.all_special_tokens), theirs.added_tokens_decoder),
        (theirs.padding_side, theirs.truncation_side, theirs.model_max_length, type(theirs)),
        theirs.decode(theirs.encode(TEXTS[0])),
        theirs.chat_template and theirs.apply_chat_template(CHAT, tokenize=False),
    ]


def assert_pads_alike(ours, theirs, texts=TEXTS):
    pad_id = None
    if theirs.pad_token is None:
        pad_id, theirs.pad_token = 0, theirs.convert_ids_to_tokens(0)
    limit = {"max_length": 100} if theirs.model_max_length > 10**9 else {}
    for pairs in (None, texts[::-1]):
        expected = theirs(texts, pairs, padding=True, truncation=True, return_attention_mask=True, **limit)
        padded = ours.encode_padded(
            texts, pairs, truncation=True, pad_id=pad_id, allowed_special="all", **limit
        )
        assert {key: padded[key].tolist() for key in expected} == dict(expected)


@pytest.mark.parametrize("name", LOCAL + HUB)
def test_a_folder_is_the_same_after_a_load_and_a_save(folder_of, tmp_path, name):
    folder = folder_of(name)
    ours, theirs = tm.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    ours.save_pretrained(tmp_path / "saved")
    assert behaviour(AutoTokenizer.from_pretrained(tmp_path / "saved")) == behaviour(theirs)
    assert (
        tm.Tokenizer.load(tmp_path / "saved").encode_batch(TEXTS).tolist()
        == ours.encode_batch(TEXTS).tolist()
    )
    assert_pads_alike(ours, theirs)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (BERT, {"do_lower_case": False}),
        (BERT, {"strip_accents": False, "tokenize_chinese_chars": False}),
        (BERT, {"truncation_side": "left", "padding_side": "left"}),
        (
            BERT,
            {"added_tokens_decoder": {"30522": {"content": "year 20", "normalized": True, "special": False}}},
        ),
        (BERT, {"additional_special_tokens": ["Zażółć"]}),
        ("gpt2", {"pad_token": "<p>", "sep_token": "<s>"}),
        (ROBERTA, {"add_prefix_space": True}),
        ("llama-2", {"pad_token": "<pad>"}),
        ("llama-2", {"add_prefix_space": False}),
    ],
)
def test_settings_beside_a_tokenizer_json_are_obeyed(folder_of, name, settings):
    folder = folder_of(name, **settings)
    assert_pads_alike(tm.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder))


def test_a_pad_token_that_text_needs_stays_ordinary(folder_of):
    ours = tm.Tokenizer.load(folder_of("gpt2", pad_token="!"))
    assert (ours.pad_id, ours.tokenize("Hi!")) == (0, ["Hi", "!"])


def test_the_older_side_files_are_obeyed(folder_of):
    folder = folder_of(BERT)
    (folder / "added_tokens.json").write_text('{"<end>": 30523, "zażółć": 30522}')
    (folder / "special_tokens_map.json").write_text('{"pad_token": {"content": "<end>"}}')
    ours = tm.Tokenizer.load(folder)
    assert ours.pad_id == 30523
    assert_pads_alike(ours, AutoTokenizer.from_pretrained(folder))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        (WHISPER, {"language": "polish"}),
        ("gpt2", {"fix_mistral_regex": True}),
        ("t5-small", {"src_lang": "pol_Latn"}),
    ],
)
def test_a_setting_that_would_change_ids_is_refused(folder_of, name, setting):
    with pytest.raises(tm.FormatError, match=next(iter(setting))):
        tm.Tokenizer.load(folder_of(name, **setting))


def test_named_templates_and_carried_files_are_kept_and_stale_files_go(folder_of, tmp_path):
    folder, target = folder_of(WHISPER), tmp_path / "target"
    for place, name in [(folder, "tools"), (target, "stale")]:
        (place / "additional_chat_templates").mkdir(parents=True)
        (place / f"additional_chat_templates/{name}.jinja").write_text(name)
        (place / "chat_template.jinja").write_text(f"usual {name}")
    (target / "special_tokens_map.json").write_text('{"eos_token": "stale"}')
    tm.Tokenizer.load(folder).save_pretrained(target)
    theirs = AutoTokenizer.from_pretrained(target)
    assert theirs.chat_template == {"default": "usual tools", "tools": "tools"}
    assert (len(theirs.all_special_tokens), theirs.normalize("Colour")) == (107, "color")


def test_a_model_type_that_we_do_not_know_keeps_its_class(folder_of, tmp_path):
    folder = folder_of("gpt2")
    (folder / "config.json").write_text('{"model_type": "codegen"}')
    tm.Tokenizer.load(folder).save_pretrained(tmp_path / "saved")
    assert behaviour(AutoTokenizer.from_pretrained(tmp_path / "saved")) == behaviour(
        AutoTokenizer.from_pretrained(folder)
    )


def test_what_each_family_expects(folder_of, shared):
    minilm = tm.Tokenizer.from_pretrained(downloaded(MINILM))
    assert len(minilm.encode(TEXTS[-1], truncation=True)) == 512
    llama = tm.Tokenizer.load(shared / "tokenizers/llama-2").add_tokens(["<pad>"], special=True)
    assert llama.encode_padded(["a", "a b c"])["input_ids"][0].tolist() == [32000, 32000, 1, 263]
    clip = tm.Tokenizer.load(shared / "tokenizers/clip")
    assert clip.decode(clip.encode("a photo"), skip_special_tokens=True) == "a photo"
    stream = clip.decode_stream(skip_special_tokens=True)
    assert "".join(map(stream.step, clip.encode("a photo"))) + stream.finish() == "a photo"
    phi = tm.Tokenizer.load(shared / "tokenizers/phi-3-small")
    assert phi.encode("<|user|>", allowed_special="all") == [100262]


def test_a_stream_gives_finished_characters_at_once(shared):
    for file in ("tokenizer.json", "tokenizer.model"):
        mistral = tm.Tokenizer.load(shared / "tokenizers/mistral-v1" / file)
        stream = mistral.decode_stream()
        ids = mistral.encode("Done.\n\n🫠", add_special_tokens=False)
        assert list(map(stream.step, ids)) == ["D", "one", ".", "\n", "\n", "", "", "", "🫠"]
        assert [stream.step(mistral.token_to_id("<0xFF>")), stream.step(ids[2])] == ["", "\ufffd."]
        assert mistral.decode_stream(prompt_ids=ids).step(ids[0]) == " D"


def test_herberts_bare_vocabulary(tmp_path):
    shape = SHAPES["HerBERT"]()
    shape.model.save(str(tmp_path))
    vocab = json.loads((tmp_path / "vocab.json").read_bytes())
    # As in the real one, the start is 0 and the end 2.
    vocab |= {"<s>": 0, "<unk>": 1, "<mask>": len(vocab)}
    (tmp_path / "vocab.json").write_text(json.dumps(vocab))
    (tmp_path / "tokenizer_config.json").write_text(
        '{"do_lowercase_and_remove_accent": false, "model_max_length": 512}'
    )
    (tmp_path / "config.json").write_text('{"model_type": "bert", "tokenizer_class": "HerbertTokenizerFast"}')
    ours, theirs = tm.Tokenizer.load(tmp_path), HerbertTokenizer.from_pretrained(tmp_path)
    assert_pads_alike(ours, theirs, [*TEXTS, *awkward_texts(300, ["<mask>"])])
    assert ours.decode(ours.encode(TEXTS[0])) == theirs.decode(theirs.encode(TEXTS[0]))


def test_a_folder_with_tiktoken_model(tmp_path):
    tm.Tokenizer.train(prose(200), 600, split="cl100k").save_tiktoken(tmp_path / "ranks.tiktoken")
    (tmp_path / "ranks.tiktoken").rename(tmp_path / "tiktoken.model")
    size = len((tmp_path / "tiktoken.model").read_bytes().splitlines())
    listed = {str(size + 2): {"content": "<|end|>", "special": True}}
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "added_tokens_decoder": listed,
        "pad_token": "<|end|>",
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert_pads_alike(
        tm.Tokenizer.load(tmp_path), AutoTokenizer.from_pretrained(tmp_path), [*TEXTS, "a<|end|>"]
    )


def test_whispers_ranks(shared):
    ours, theirs = (
        tm.Tokenizer.load(shared / "tokenizers/whisper-ranks"),
        tm.Tokenizer.load(downloaded(WHISPER)),
    )
    texts = awkward_texts(500, ["<|endoftext|>"])
    options = {"add_special_tokens": False, "allowed_special": "all"}
    assert ours.encode_batch(texts, **options).tolist() == theirs.encode_batch(texts, **options).tolist()


TEKKENIZER = """
import json, sys
sys.path.insert(0, sys.argv[1])
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
theirs = Tekkenizer.from_file(sys.argv[2])
specials = {theirs.id_to_piece(id): id for id in range(theirs.num_special_tokens)}
rows = [theirs.encode(text, bos=False, eos=False) for text in json.load(sys.stdin)]
json.dump([rows, specials, [theirs.n_words, theirs.bos_id, theirs.pad_id]], sys.stdout)
"""


def test_tekken(documents_of, tmp_path):
    # It needs an older NumPy than the other peers, so it has a folder and a process of its own.
    library = Path(sys.prefix, "mistral-common")
    if not library.is_dir():
        pytest.skip(f"needs mistral-common in {library}, where `make test` puts it")
    path = shutil.copy(library / "mistral_common/data/tekken_240911.json", tmp_path / "tekken.json")
    texts = [text for corpus in ("en", "pl", "zh", "code", "multi") for text in documents_of(corpus, 0.15)]
    texts.append("<s>[INST]")
    output = subprocess.check_output(
        [sys.executable, "-c", TEKKENIZER, library, path], input=json.dumps(texts).encode()
    )
    ours = tm.Tokenizer.load(tmp_path)
    sizes = [ours.vocab_size, ours.bos_id, ours.pad_id]
    assert [ours.encode_batch(texts).tolist(), ours.special_tokens, sizes] == json.loads(output)


@pytest.mark.parametrize("name", published.ENCODINGS)
def test_openais_names_have_tiktokens_hashes_and_tokens(monkeypatch, name):
    asked = []
    monkeypatch.setattr(
        openai_public, "load_tiktoken_bpe", lambda url, expected_hash: asked.append((url, expected_hash))
    )
    ours = published.ENCODINGS[name]
    assert ours.special_tokens == openai_public.ENCODING_CONSTRUCTORS[name]()["special_tokens"]
    assert asked == [(f"{published.ADDRESS}/{ours.file}.tiktoken", ours.sha256)]


def test_harmony_from_the_cache(shared, tmp_path, monkeypatch):
    options = {"cache_dir": tmp_path, "local_files_only": True}
    with pytest.raises(FileNotFoundError, match="local_files_only"):
        tm.Tokenizer.from_pretrained("o200k_harmony", **options)
    shutil.copy(shared / "tokenizers/o200k_base/o200k_base.tiktoken", tmp_path)
    ours = tm.Tokenizer.from_pretrained("o200k_harmony", **options)
    monkeypatch.setattr(
        openai_public, "load_tiktoken_bpe", lambda *_, **__: ours.to_tiktoken()["mergeable_ranks"]
    )
    theirs = tiktoken.Encoding(**openai_public.o200k_harmony())
    text = "<|start|>user<|message|>Hi<|end|><|endofprompt|><|reserved_200018|>"
    assert ours.encode(text, allowed_special="all") == theirs.encode(text, allowed_special="all")
    assert ours.encode(text, allowed_special=["<|reserved_200018|>"])[-1] == 200018
    assert ours.decode([200018]) == "<|endofprompt|>"


@pytest.mark.parametrize("name", ["bert-base-uncased", "t5-small", "llama-2", "smollm2", "phi-3-small"])
def test_added_tokens_are_transformers(shared, name):
    old = tm.Tokenizer.load(shared / "tokenizers" / name)
    ours = old.add_tokens(["Zażółć", "year"]).add_tokens(["<tool_call>"], special=True)
    theirs = old.to_transformers()
    theirs.add_tokens(["Zażółć", "year"])
    theirs.add_tokens(["<tool_call>"], special_tokens=True)
    assert old.get_vocab().items() <= ours.get_vocab().items()
    assert ours.token_to_id("<tool_call>") == ours.vocab_size - 1 >= old.vocab_size
    texts = [*TEXTS, "a<tool_call>b"]
    saved = ours.to_transformers()
    assert saved(texts)["input_ids"] == theirs(texts)["input_ids"]
    assert saved.convert_tokens_to_ids("<tool_call>") == ours.token_to_id("<tool_call>")
    assert {"<tool_call>", *old.to_transformers().all_special_tokens} == set(saved.all_special_tokens)
    if name != "llama-2":
        # transformers 5 builds Llama's normalizer anew, and so finds other text around an added token.
        assert ours.encode_batch(texts, allowed_special="all").tolist() == saved(texts)["input_ids"]


@pytest.mark.parametrize("name", ["llama-2", "bert-base-uncased"])
def test_an_added_token_decodes_as_in_tokenizers(shared, tmp_path, name):
    ours = tm.Tokenizer.load(shared / "tokenizers" / name).add_tokens(["<E1>"])
    ours.save(tmp_path / "tokenizer.json")
    ids = ours.encode("b <E1> c", add_special_tokens=False)
    assert ours.decode(ids) == tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).decode(ids)
    assert ours.decode(ids).lower() == "b <e1> c"


@pytest.mark.parametrize(
    ("tokens", "cause"), [(["!"], "ordinary text"), ({"pad_token": "<p>"}, "mapping"), ([""], "empty")]
)
def test_tokens_that_cannot_be_added(gpt2, tokens, cause):
    with pytest.raises(tm.InputError, match=cause):
        gpt2.add_tokens(tokens, special=True)


def test_a_trained_tokenizer_feeds_transformers_masked_language_collator():
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "cls", "sep", "mask")}
    ours = tm.Tokenizer.train(prose(300), 400, model="wordpiece", **roles)
    theirs = ours.to_transformers()
    assert_pads_alike(ours, theirs)
    assert theirs("a", "a")["token_type_ids"] == [0, 0, 0, 1, 1]
    collate = DataCollatorForLanguageModeling(theirs, return_tensors="np", seed=1)
    batch, plain = (
        collate(ours.encode_batch(prose(50)).tolist()),
        ours.encode_padded(prose(50), alignment=True),
    )
    is_chosen = batch["labels"] != -100
    assert 0.1 < is_chosen.sum() / (plain["word_ids"] >= 0).sum() < 0.2
    assert np.array_equal(batch["labels"][is_chosen], plain["input_ids"][is_chosen])
    assert (plain["word_ids"][is_chosen] >= 0).all()
    assert (batch["input_ids"][is_chosen] == ours.mask_id).mean() > 0.6


@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_labels_and_windows_are_those_of_transformers_recipes(name):
    folder, options = downloaded(name), {"add_prefix_space": True} if name == ROBERTA else {}
    ours, theirs = (
        tm.Tokenizer.from_pretrained(folder, **options),
        AutoTokenizer.from_pretrained(folder, **options),
    )
    words = [text.split() for text in TEXTS]
    padded = ours.encode_padded(words, is_split_into_words=True, alignment=True, truncation=True)
    expected = theirs(words, is_split_into_words=True, padding=True, truncation=True)
    assert padded["input_ids"].tolist() == expected["input_ids"]
    assert padded["word_ids"].tolist() == [
        [-1 if word is None else word for word in expected.word_ids(row)] for row in range(len(words))
    ]
    questions, window = (
        ["How many days?"] * len(TEXTS),
        {"max_length": 64, "truncation": "only_second", "stride": 16},
    )
    padded = ours.encode_padded(questions, TEXTS, alignment=True, **window)
    expected = theirs(
        questions, TEXTS, padding=True, return_overflowing_tokens=True, return_offsets_mapping=True, **window
    )
    assert padded["input_ids"].tolist() == expected["input_ids"]
    assert padded["sources"].tolist() == expected["overflow_to_sample_mapping"]
    assert np.array_equal(padded["spans"], expected["offset_mapping"])
