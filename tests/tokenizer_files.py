"""Small, sound tokenizers in each format that is read, for the fuzz targets to start from."""

import base64
import io
import json

import textmill as tm
from samples import REVIEWS, prose
from textmill.tokenizer import spec


def trained_json(folder, **recipe):
    tm.Tokenizer.train(REVIEWS, **recipe).save(folder / "seed")
    return json.loads((folder / "seed").read_bytes())


def json_files(folder):
    recipes = [
        {"vocab_size": 270, "bos_token": "<s>", "add_bos": True, "split_digits": True},
        {"vocab_size": 40, "model": "wordpiece", "normalize": ["lowercase", "strip_accents"]},
        {"vocab_size": 30, "model": "unigram", "eos_token": "</s>", "add_eos": True},
        {"vocab_size": 290, "split": "metaspace", "byte_fallback": True},
    ]
    files = [trained_json(folder, **each) for each in recipes]
    normalizers = [
        {"type": "Strip", "strip_left": True, "strip_right": True},
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "},
        {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True},
    ]
    split = {"type": "Split", "pattern": {"String": "t"}, "behavior": "MergedWithNext", "invert": False}
    others = {
        "normalizer": spec.sequence("normalizers", normalizers),
        "pre_tokenizer": spec.sequence("pretokenizers", [split, {"type": "BertPreTokenizer"}]),
        "post_processor": {"type": "BertProcessing", "sep": ["[UNK]", 0], "cls": ["[UNK]", 0]},
        "truncation": {"max_length": 8, "direction": "Left", "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 12}, "direction": "Left", "pad_id": 0, "pad_to_multiple_of": 4},
    }
    return [json.dumps(file).encode() for file in [*files, files[1] | others]]


def sentencepiece_files(_):
    import sentencepiece

    def trained(**options):
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(prose(50)), model_writer=(file := io.BytesIO()), minloglevel=2, **options
        )
        return file.getvalue()

    plain = {"normalization_rule_name": "identity"}
    return [
        trained(vocab_size=60, user_defined_symbols="to", **plain),
        trained(vocab_size=300, model_type="bpe", byte_fallback=True, **plain),
        trained(vocab_size=50, normalization_rule_name="nmt_nfkc"),
    ]


def tekken_files(_):
    encoding = tm.Tokenizer.train(REVIEWS, 262).to_tiktoken()
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode()}
        for rank, token in enumerate(encoding["mergeable_ranks"])
    ]
    sizes = {"default_num_special_tokens": 24, "default_vocab_size": 24 + len(vocab)}
    older = {"config": {"pattern": encoding["pat_str"]} | sizes, "vocab": vocab}
    listed = [{"rank": rank, "token_str": token} for rank, token in enumerate(["<unk>", "<s>", "</s>"])]
    return [json.dumps(file).encode() for file in (older, older | {"special_tokens": listed})]


def folders(folder):
    """Each is one JSON object, from a file's name to its JSON, or to its lines."""
    bert_tokens, roberta_tokens = (
        ["[PAD]", "[CLS]", "[SEP]", "[MASK]"],
        ["<s>", "</s>", "<unk>", "<pad>", "<mask>"],
    )
    wordpiece = trained_json(folder, vocab_size=50, model="wordpiece", special_tokens=bert_tokens)
    bpe = trained_json(folder, vocab_size=270, special_tokens=roberta_tokens)
    unigram = trained_json(folder, vocab_size=40, model="unigram", special_tokens=roberta_tokens)
    flags = {"lstrip": True, "rstrip": False, "normalized": False, "single_word": False}
    bert = {
        "vocab.txt": list(wordpiece["model"]["vocab"]),
        "added_tokens.json": {"[NEW]": len(wordpiece["model"]["vocab"])},
        "special_tokens_map.json": {
            "mask_token": {"content": "[MASK]"} | flags,
            "additional_special_tokens": ["[NEW]"],
        },
        "tokenizer_config.json": {"do_lower_case": True, "strip_accents": False, "model_max_length": 16},
        "config.json": {"model_type": "bert"},
    }
    roberta = {
        "vocab.json": bpe["model"]["vocab"],
        "merges.txt": ["#version: 0.2", *map(" ".join, bpe["model"]["merges"])],
        "tokenizer_config.json": {
            "tokenizer_class": "RobertaTokenizer",
            "add_prefix_space": True,
            "trim_offsets": False,
        },
    }
    llama = {
        "tokenizer.json": unigram,
        "chat_template.jinja": ["{{ messages }}"],
        "tokenizer_config.json": {
            "tokenizer_class": "LlamaTokenizer",
            "added_tokens_decoder": {"99": {"content": "<new>", "special": True} | flags},
            "extra_special_tokens": {"image_token": "<image>"},
            "pad_token": "<pad>",
            "add_bos_token": True,
            "add_prefix_space": False,
            "padding_side": "left",
            "truncation_side": "left",
            "model_max_length": 1e30,
            "clean_up_tokenization_spaces": True,
        },
    }
    return [json.dumps(files).encode() for files in (bert, roberta, llama)]
