"""Tokenizers. Encoders keep caches, so a row is warm unless it says "first pass"."""

from functools import cache, partial
from itertools import chain

import awkward
import gigabpe
import gigatoken
import nanotoken
import numpy as np
import sentencepiece
import snaptokens
import splintr
import textmill as tm
import tokenizer_workloads
from tokenizer_workloads import as_tiktoken, flat_ids, json_file
from workload import overlap

from calls import texts
from calls.row import Row, Work, batches, each, looped

tokenizers = tokenizer_workloads.tokenizers_1()

LOADERS = {
    "textmill": tm.Tokenizer.load,
    "tiktoken": as_tiktoken,
    "tokenizers 1.0": lambda path: tokenizers.Tokenizer.from_file(path).compile(),
    "gigatoken": gigatoken.Tokenizer,
    "nanotoken": nanotoken.Tokenizer,
    "snaptokens": snaptokens.Tokenizer.from_file,
    "splintr": splintr.from_json,
    "sentencepiece": sentencepiece.SentencePieceProcessor,
}
SENTENCEPIECE_FILES = {
    "Mistral": "mistral-v1/tokenizer.model",
    "XLM-R": "xlm-roberta-base/sentencepiece.bpe.model",
}
# The peers that come first at some call. A peer is left out of a family whose ids or texts it does not reproduce.
PEERS = {
    "GPT-2": ["tiktoken", "tokenizers 1.0", "gigatoken", "snaptokens", "splintr"],
    "o200k": ["tokenizers 1.0", "gigatoken", "snaptokens"],
    "BERT": ["tokenizers 1.0", "nanotoken"],
    "XLM-R": ["tokenizers 1.0", "splintr"],
    "Mistral": ["tokenizers 1.0", "gigatoken"],
}


def load(inputs, family, library):
    if library == "sentencepiece":
        return LOADERS[library](str(inputs.needs(f"tokenizers/{SENTENCEPIECE_FILES[family]}")))
    return LOADERS[library](json_file(inputs, family))


loaded = cache(load)


def encoder(library, tokenizer):
    """The fastest call from a text to a list of ids."""
    match library:
        case "tiktoken":
            return tokenizer.encode_ordinary
        case "tokenizers 1.0" | "snaptokens":
            return lambda text: tokenizer.encode(text).ids
        case "gigatoken" | "nanotoken":
            return lambda text: tokenizer.encode(text).tolist()
    return tokenizer.encode


def batch_encoder(library, tokenizer):
    """The fastest call for a list of texts, and a way to get all its ids."""
    match library:
        case "textmill":
            return tokenizer.encode_batch, lambda batch: batch.ids
        case "tiktoken":
            # Its own batch call is slower: it starts a pool of threads, and makes an int for each token.
            encode = partial(tokenizer.encode_to_numpy, disallowed_special=())
            return lambda some: list(map(encode, some)), np.concatenate
        case "tokenizers 1.0":
            return tokenizer.encode_batch, lambda rows: list(chain.from_iterable(row.ids for row in rows))
        case "snaptokens" | "splintr":
            return tokenizer.encode_batch_flat, flat_ids
    return tokenizer.encode_batch, lambda rows: np.concatenate(list(map(np.asarray, rows)))


def decoder(library, tokenizer):
    if library == "gigatoken":
        return lambda ids: tokenizer.decode(ids).decode(errors="replace")
    return tokenizer.decode


def batch_decoder(library, tokenizer):
    if library in ("textmill", "snaptokens", "splintr"):
        return tokenizer.decode_batch
    # tiktoken's own batch call is slower than this loop, and the others have none.
    decode = decoder(library, tokenizer)
    return lambda rows: list(map(decode, rows))


def stream_step(library, tokenizer):
    return tokenizer.streaming_decoder().add_token if library == "splintr" else tokenizer.decode_stream().step


def row(inputs, name, family, work, peers=None, *, fresh=False, **options):
    """`work` takes a library's name and its tokenizer."""

    def side(library):
        return lambda: work(library, (load if fresh else loaded)(inputs, family, library))

    sides = {peer: side(peer) for peer in peers or PEERS[family]}
    return Row(f"{name}, {family}", side("textmill"), sides, **options)


def without_specials(inputs, family, ids):
    """Some peers always add the template's tokens, and some never."""
    ids, specials = np.asarray(ids), loaded(inputs, family, "textmill").special_tokens
    return ids[~np.isin(ids, [id for token, id in specials.items() if "unk" not in token.lower()])].tolist()


def encoding_rows(inputs):
    def one_by_one(family, items, library, tokenizer):
        return each(encoder(library, tokenizer), items())._replace(
            comparable=lambda rows: without_specials(inputs, family, np.concatenate(rows))
        )

    def in_batches(family, items, library, tokenizer):
        encode, flatten = batch_encoder(library, tokenizer)
        return each(encode, items(), lambda batch: without_specials(inputs, family, flatten(batch)))

    sentences, pages = partial(texts.sentences, inputs), partial(texts.pages, inputs)
    sizes = {"a sentence": sentences, "a page": pages}
    for family in PEERS:
        for size, items in sizes.items():
            yield row(inputs, f"encode {size}", family, partial(one_by_one, family, items))
    for corpus in ("pl", "zh"):
        work = partial(one_by_one, "o200k", partial(sentences, corpus=corpus))
        yield row(inputs, f"encode a sentence of {corpus}", "o200k", work)
    for family in ("GPT-2", "BERT"):
        work = partial(in_batches, family, lambda: batches(sentences(), texts.SMALL_BATCH))
        yield row(inputs, "encode_batch of 32 sentences", family, work)
    for family, peers in PEERS.items():
        work = partial(in_batches, family, lambda: [pages(1000)])
        fast_peers = [peer for peer in peers if peer != "tiktoken"]
        yield row(inputs, "encode_batch of 3 MB", family, work, fast_peers)
        if family in ("GPT-2", "BERT"):
            yield row(inputs, "encode_batch of 3 MB, first pass", family, work, fast_peers, fresh=True)

    def from_a_file(library, tokenizer):
        path = texts.file(inputs, 8)
        if library == "textmill":
            return Work(lambda: tokenizer.encode_batch(tm.Corpus(path, unit="line")), lambda batch: batch.ids)
        source = gigatoken.TextFileSource([str(path)], separator=b"\n")
        return Work(partial(tokenizer.encode_files, source), lambda rows: np.asarray(awkward.flatten(rows)))

    yield row(inputs, "encode a file of 8 MB", "GPT-2", from_a_file, ["gigatoken"], agree=np.array_equal)

    def counting(items, library, tokenizer):
        if library == "textmill":
            return each(tokenizer.count_tokens, items())
        encode = tokenizer.encode_ordinary if library == "tiktoken" else tokenizer.encode
        return looped(lambda items: [len(encode(text)) for text in items], items())

    for size, items in sizes.items():
        yield row(inputs, f"count_tokens of {size}", "GPT-2", partial(counting, items))

    def truncating(library, tokenizer):
        if library == "textmill":
            return looped(
                lambda items: [tokenizer.encode(text, max_length=16) for text in items], sentences()
            )
        limit = tokenizers.Truncation(max_length=16)
        return looped(
            lambda items: [tokenizer.encode(text, truncation=limit).ids for text in items], sentences()
        )

    yield row(inputs, "encode a sentence with max_length", "BERT", truncating, ["tokenizers 1.0"])

    def padding(size, library, tokenizer):
        encode = tokenizer.encode_padded if library == "textmill" else tokenizer.encode_batch_padded
        names = ("input_ids", "attention_mask", "token_type_ids")
        return each(
            partial(encode, max_length=32),
            batches(sentences(), size),
            lambda arrays: [arrays[name].tolist() for name in names],
        )

    for size in (texts.SMALL_BATCH, 2000):
        yield row(inputs, f"encode_padded of {size} sentences", "BERT", partial(padding, size), ["nanotoken"])

    def tokenizing(library, tokenizer):
        if library != "tokenizers 1.0":
            return each(tokenizer.tokenize, sentences())
        return each(partial(tokenizer.tokenize, add_special_tokens=False), sentences())

    yield row(inputs, "tokenize a sentence", "BERT", tokenizing)


def decoding_rows(inputs):
    @cache
    def ids(family, size):
        if size == "one id":
            return [[id] for id in chain.from_iterable(ids(family, "a sentence"))][:5000]
        items = {"a sentence": texts.sentences(inputs), "a page": texts.pages(inputs)}[size]
        tokenizer = loaded(inputs, family, "textmill")
        encoded = [tokenizer.encode(text, add_special_tokens=False) for text in items]
        # By default some peers leave the unknown token out of the text.
        return [ids for ids in encoded if tokenizer.unk_id not in ids]

    def decoding(family, size, library, tokenizer):
        return each(decoder(library, tokenizer), ids(family, size))

    def to_bytes(size, library, tokenizer):
        return each(
            tokenizer.decode if library == "gigatoken" else tokenizer.decode_bytes, ids("GPT-2", size)
        )

    def in_batches(size, count, library, tokenizer):
        return each(batch_decoder(library, tokenizer), batches(ids("GPT-2", size) * 5, count))

    def streaming(family, library, tokenizer):
        stream = list(chain.from_iterable(ids(family, "one id")))
        work = each(stream_step(library, tokenizer), stream)
        return work._replace(comparable=lambda parts: "".join(filter(None, parts)))

    # splintr refuses an id that is only a part of a character.
    peers = [peer for peer in PEERS["GPT-2"] if peer != "splintr"]
    yield row(inputs, "decode one id", "GPT-2", partial(decoding, "GPT-2", "one id"), peers)
    for size in ("a sentence", "a page"):
        yield row(inputs, f"decode {size}", "GPT-2", partial(decoding, "GPT-2", size))
    for family, peers in [("BERT", PEERS["BERT"]), ("Mistral", ["tokenizers 1.0", "sentencepiece"])]:
        yield row(inputs, "decode a sentence", family, partial(decoding, family, "a sentence"), peers)
    for size in ("a sentence", "a page"):
        peers = ["tiktoken", "gigatoken"]
        yield row(inputs, f"decode_bytes of {size}", "GPT-2", partial(to_bytes, size), peers)
    yield row(inputs, "decode_batch of 32 sentences", "GPT-2", partial(in_batches, "a sentence", 32))
    yield row(inputs, "decode_batch of 500 pages", "GPT-2", partial(in_batches, "a page", 500))
    for family, peers in [("GPT-2", ["tokenizers 1.0", "splintr"]), ("Mistral", ["tokenizers 1.0"])]:
        yield row(inputs, "a step of decode_stream", family, partial(streaming, family), peers)


def vocabulary_rows(inputs):
    ids, peers = list(range(0, 50_000, 5)), ["tokenizers 1.0", "snaptokens"]

    def to_id(library, tokenizer):
        return each(tokenizer.token_to_id, list(map(loaded(inputs, "GPT-2", "textmill").id_to_token, ids)))

    yield row(inputs, "token_to_id", "GPT-2", to_id, peers)
    yield row(inputs, "id_to_token", "GPT-2", lambda _, tokenizer: each(tokenizer.id_to_token, ids), peers)
    yield row(inputs, "get_vocab", "GPT-2", lambda _, tokenizer: Work(tokenizer.get_vocab), peers[:1])


def loading_rows(inputs):
    def loading(name, family, path, loaders):
        def side(library, load):
            file, comparable = str(path()), partial(without_specials, inputs, family)
            # With a first text, so that nothing can be put off.
            return Work(lambda: encoder(library, load(file))("Hello world"), comparable)

        peers = {peer: partial(side, peer, load) for peer, load in loaders.items()}
        return Row(f"load {name}, {family}", partial(side, "textmill", tm.Tokenizer.load), peers)

    for family in ("GPT-2", "BERT", "XLM-R", "Mistral"):
        loaders = {peer: LOADERS[peer] for peer in PEERS[family] if peer != "tiktoken"}
        yield loading("tokenizer.json", family, partial(json_file, inputs, family), loaders)
    yield loading(
        "a SentencePiece model",
        "Mistral",
        partial(inputs.needs, f"tokenizers/{SENTENCEPIECE_FILES['Mistral']}"),
        {"sentencepiece": sentencepiece.SentencePieceProcessor},
    )
    yield loading(
        "a rank file",
        "o200k",
        partial(inputs.needs, f"tokenizers/{tokenizer_workloads.FILES['o200k']}"),
        {
            "gigatoken": gigatoken.Tokenizer.from_tiktoken,
            "splintr": lambda path: splintr.Tokenizer(path, splintr.O200K_BASE_PATTERN),
        },
    )


def training_rows(inputs):
    def ours():
        path = texts.file(inputs, 8)
        return Work(
            lambda: tm.Tokenizer.train(path, 8000, split="gpt2"), lambda trained: set(trained.get_vocab())
        )

    def theirs():
        path = str(texts.file(inputs, 8))
        return Work(
            lambda: gigabpe.train_bpe([path], 8000, pretokenizer="bytelevel"), lambda trained: set(trained[0])
        )

    # Each breaks ties between pairs in its own way.
    yield Row(
        "train BPE on 8 MB", ours, {"gigabpe": theirs}, lambda ours, theirs: overlap(ours, theirs) > 0.98
    )


def rows(inputs):
    for part in (encoding_rows, decoding_rows, vocabulary_rows, loading_rows, training_rows):
        yield from part(inputs)
