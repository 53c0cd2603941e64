"""Encoding, loading and training tokenizers."""

import io
import json
import lzma
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from inputs import Unavailable
from workload import Workload, digest, in_every_round

FILES = {
    "GPT-2": "gpt2/tokenizer.json",
    "o200k": "o200k_base/o200k_base.tiktoken",
    "BERT": "bert-base-uncased/tokenizer.json",
    "XLM-R": "xlm-roberta-base/tokenizer.json",
    "Mistral": "mistral-v1/tokenizer.json",
}


def json_file(inputs, name):
    def converted():
        from textmill import Tokenizer

        # Its special tokens leave gaps among the ids, which one peer refuses.
        Tokenizer.load(path, special_tokens={}).save(inputs.scratch / "converted.json")
        return [(inputs.scratch / "converted.json").read_text(encoding="utf-8")]

    path = inputs.needs(f"tokenizers/{FILES[name]}")
    return str(path if path.suffix == ".json" else inputs.derived(f"{name}.json", converted))


def tokenizers_1():
    sys.path.insert(0, str(Path(sys.prefix, "tokenizers-1")))
    import tokenizers

    assert tokenizers.__version__.startswith("1.0")
    return tokenizers


def as_tiktoken(path):
    import tiktoken
    from textmill import Tokenizer
    from tiktoken_ext.openai_public import r50k_pat_str

    # In its own spelling, which its regex engine runs faster.
    return tiktoken.Encoding("gpt2", **Tokenizer.load(path).to_tiktoken() | {"pat_str": r50k_pat_str})


# Each of these loads a tokenizer, and returns its fastest call for a list and a way to flatten the result.


def ours(path, threads):
    from textmill import Tokenizer

    return partial(Tokenizer.load(path).encode_batch, allowed_special="all"), lambda batch: batch.ids


def tiktoken(path, threads):
    from concurrent.futures import ThreadPoolExecutor

    # Faster than its encode_ordinary_batch, which makes a Python int for every token.
    encode = partial(as_tiktoken(path).encode_to_numpy, disallowed_special=())
    return lambda documents: list(ThreadPoolExecutor(threads).map(encode, documents)), np.concatenate


def hugging_face(path, threads):
    encode = tokenizers_1().Tokenizer.from_file(path).compile().encode_batch
    return encode, lambda rows: np.concatenate([np.asarray(row.ids, np.int64) for row in rows])


def awkward_rows(module, path, threads):
    def flatten(rows):
        return np.concatenate([np.asarray(row, np.int64) for row in rows])

    return __import__(module).Tokenizer(path).encode_batch, flatten


def flat_ids(result):
    ids = result[0]
    return np.frombuffer(ids, np.uint32) if isinstance(ids, bytes) else np.asarray(ids)


def snaptokens(path, threads):
    return __import__("snaptokens").Tokenizer.from_file(path).encode_batch_flat, flat_ids


def splintr(path, threads):
    return __import__("splintr").from_json(path).encode_batch_flat, flat_ids


ENCODERS = {
    "tiktoken": tiktoken,
    "tokenizers 1.0": hugging_face,
    "gigatoken": partial(awkward_rows, "gigatoken"),
    "nanotoken": partial(awkward_rows, "nanotoken"),
    "snaptokens": snaptokens,
    "splintr": splintr,
}


def documents_of(corpus, inputs):
    if corpus != "20 Newsgroups" or inputs.corpus:
        return inputs.documents(corpus.replace(" ", "-"))
    with lzma.open(inputs.needs("classify/20newsgroups.jsonl.xz")) as file:
        return [json.loads(line)["text"] for line in file]


def encode(load, name, corpus, warm, inputs):
    path, documents = json_file(inputs, name), documents_of(corpus, inputs)
    try:
        call, flatten = load(path, inputs.threads)
    except (RuntimeError, ValueError) as error:
        if load is ours:
            raise
        raise Unavailable(f"it does not load {name}: {error}") from None
    if warm:
        # The same text in other strings. Some peers leave a UTF-8 copy on each string, which new text would not have.
        call([document.encode().decode() for document in documents])
    yield
    result = call(documents)
    yield
    # Some peers always add the template's tokens, and some never.
    specials = [
        token["id"]
        for token in json.loads(Path(path).read_bytes())["added_tokens"]
        if "unk" not in token["content"].lower()
    ]
    ids = flatten(result)
    yield digest(ids[~np.isin(ids, specials)])


def encoding(name, corpus, warm):
    peers = ENCODING_PEERS[name] + (["tiktoken"] if (name, corpus, warm) == ("GPT-2", "en", False) else [])
    sides = {peer: partial(encode, ENCODERS[peer], name, corpus, warm) for peer in peers}
    title = f"encode, {name}, {corpus}, {'warm' if warm else 'first pass'}"
    return Workload(title, partial(encode, ours, name, corpus, warm), sides)


def encode_file(inputs):
    from textmill import Corpus, Tokenizer

    tokenizer, path = Tokenizer.load(json_file(inputs, "GPT-2")), inputs.file()
    yield
    batch = tokenizer.encode_batch(Corpus(path, unit="line"))
    yield
    yield digest(batch.ids)


def encode_file_gigatoken(inputs):
    import awkward
    import gigatoken

    tokenizer, path = gigatoken.Tokenizer(json_file(inputs, "GPT-2")), inputs.file()
    yield
    rows = tokenizer.encode_files(gigatoken.TextFileSource([str(path)], separator=b"\n"))
    yield
    yield digest(np.asarray(awkward.flatten(rows)))


def encode_short(peer, inputs):
    from textmill import Tokenizer

    path = json_file(inputs, "GPT-2")
    call = as_tiktoken(path).encode_ordinary if peer else Tokenizer.load(path).encode
    texts = [line[:60] for line in inputs.lines()]
    yield
    rows = list(map(call, texts))
    yield
    yield digest(rows)


def load_gpt2(peer, inputs):
    from textmill import Tokenizer

    path, theirs = json_file(inputs, "GPT-2"), tokenizers_1().Tokenizer
    yield
    # With a first text, so that nothing can be put off.
    ids = (
        theirs.from_file(path).compile().encode_batch(["Hello world"])[0].ids
        if peer
        else Tokenizer.load(path).encode("Hello world")
    )
    yield
    yield list(map(int, ids))


def train_bpe(inputs):
    from textmill import Tokenizer

    documents = inputs.documents()
    yield
    tokenizer = Tokenizer.train(documents, 32_000, split="gpt2")
    yield
    yield digest(tokenizer.merges)


def train_bpe_tokenizers(inputs):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    documents = inputs.documents()
    yield
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(
        documents, trainers.BpeTrainer(vocab_size=32_000, initial_alphabet=alphabet, show_progress=False)
    )
    yield
    yield digest(list(map(tuple, json.loads(tokenizer.to_str())["model"]["merges"])))


def summary_of_bpe(tokenizer, corpus, inputs):
    return {
        "vocabulary": tokenizer.vocab_size,
        "tokens": int(tokenizer.count_tokens(inputs.lines(corpus, 5)).sum()),
    }


def train_bpe_file(corpus, inputs):
    from textmill import Tokenizer

    path = inputs.file(corpus)
    yield
    tokenizer = Tokenizer.train(path, 32_000, split="gpt2")
    yield
    yield summary_of_bpe(tokenizer, corpus, inputs)


def train_bpe_gigabpe(corpus, inputs):
    import gigabpe

    path = inputs.file(corpus)
    yield
    vocab, merges = gigabpe.train_bpe([str(path)], 32_000, pretokenizer="bytelevel")
    yield
    from textmill import Tokenizer
    from textmill.tokenizer import spec

    tokenizer = Tokenizer(
        spec.compile(spec.file(spec.bpe(vocab, merges), [], pre_tokenizer=spec.byte_level()), "gigabpe's")
    )
    yield summary_of_bpe(tokenizer, corpus, inputs)


def train_unigram(peer, inputs):
    import sentencepiece
    from textmill import Tokenizer

    lines = inputs.lines(megabytes=35)
    seen, unseen, model = lines[: len(lines) * 6 // 7], lines[len(lines) * 6 // 7 :], io.BytesIO()
    yield
    if peer:
        options = {
            "vocab_size": 16_000,
            "num_threads": inputs.threads,
            "max_sentence_length": 10**6,
            "minloglevel": 2,
        }
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(seen), model_writer=model, **options)
        tokenizer = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        encode, size = tokenizer.encode, tokenizer.vocab_size()
    else:
        tokenizer = Tokenizer.train(seen, 16_000, model="unigram", normalize="nfkc")
        encode, size = tokenizer.encode_batch, tokenizer.vocab_size
    yield
    yield {"vocabulary": size, "tokens": sum(map(len, encode(unseen)))}


def as_few_tokens(slack):
    """With a vocabulary of the same size, because a larger one would need fewer tokens."""
    return in_every_round(
        lambda ours, theirs: (
            ours["vocabulary"] == theirs["vocabulary"] and ours["tokens"] <= (1 + slack) * theirs["tokens"]
        )
    )


def against(name, side, peer, *agrees):
    return Workload(name, partial(side, False), {peer: partial(side, True)}, *agrees)


FOR_BYTES = ["tokenizers 1.0", "gigatoken", "snaptokens"]
ENCODING_PEERS = {
    "GPT-2": FOR_BYTES,
    "o200k": FOR_BYTES,
    "BERT": ["nanotoken"],
    "XLM-R": ["splintr"],
    "Mistral": ["gigatoken"],
}
CASES = [
    *product(["GPT-2", "o200k"], ["en", "pl", "zh", "code", "multi", "20 Newsgroups"]),
    ("BERT", "en"),
    *product(["XLM-R", "Mistral"], ["en", "pl"]),
]
WORKLOADS = [
    *(encoding(name, corpus, warm) for warm in (False, True) for name, corpus in CASES),
    Workload("encode a file, GPT-2", encode_file, {"gigatoken": encode_file_gigatoken}),
    against("encode 60 characters a call", encode_short, "tiktoken"),
    against("load GPT-2", load_gpt2, "tokenizers 1.0"),
    Workload("train BPE, 32k", train_bpe, {"tokenizers 0.23": train_bpe_tokenizers}),
    *(
        Workload(
            f"train BPE from a file, {corpus}",
            partial(train_bpe_file, corpus),
            {"gigabpe": partial(train_bpe_gigabpe, corpus)},
            as_few_tokens(0.005),
        )
        for corpus in ("en", "zh")
    ),
    against("train Unigram, 16k, 30 MB", train_unigram, "sentencepiece", as_few_tokens(0.02)),
]
