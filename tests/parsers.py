"""Every parser as a fuzz target: sound files to start from, a way to damage them, and what to do with the result.

A target may refuse its input with one of textmill's own errors. Anything else is a finding.
"""

import bz2
import gzip
import json
import lzma
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import textmill as tm
import tokenizer_files
import xxhash
from fasttext_files import fasttext_file
from kenlm_files import save_probing
from samples import FRAGMENTS, REVIEWS, prose
from sklearn.exceptions import NotFittedError
from textmill import _core
from textmill.corpus import inputs
from textmill.tokenizer import loading, spec

SAVED = Path(__file__).parent / "saved"
TEXTS = [*REVIEWS, "", " ka  to\n<s> [UNK] 12 北京 é\u0301 🤗's</s>"]
ODD_NUMBERS = [
    0,
    1,
    -1,
    2,
    3,
    31,
    255,
    256,
    2**16,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    10**12,
    2**63,
    2**64 - 1,
]
ODD_VALUES = [
    *ODD_NUMBERS,
    0.5,
    1e300,
    None,
    True,
    False,
    "",
    " ",
    "a",
    "▁",
    "é",
    "(",
    "a*",
    [],
    [[]],
    [""],
    {},
]


def mutated_json(value, lottery):
    """With one value somewhere replaced, removed or repeated."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.dumps(mutated_json(json.loads(value), lottery))
    if not value or not isinstance(value, dict | list) or lottery.random() < 0.08:
        if isinstance(value, int) and lottery.random() < 0.5:
            return not value if isinstance(value, bool) else value + lottery.choice([-1, 1])
        return lottery.choice(ODD_VALUES)
    keys, value = list(value) if isinstance(value, dict) else range(len(value)), value.copy()
    key, chance = lottery.choice(keys), lottery.random()
    if chance < 0.08:
        del value[key]
    else:
        value[key] = value[lottery.choice(keys)] if chance < 0.16 else mutated_json(value[key], lottery)
    return value


def mutated_json_file(data, lottery):
    return json.dumps(mutated_json(json.loads(data), lottery)).encode()


def mutated_bytes(data, lottery):
    at, other = lottery.randint(0, len(data)), lottery.randint(0, len(data))
    news = [
        b"",
        lottery.randbytes(1),
        data[other : other + 9],
        b"%d" % lottery.choice(ODD_NUMBERS),
        b"\n",
        b'"',
    ]
    return data[:at] + lottery.choice(news) + data[at + lottery.choice([0, 1, 1, 2, 8]) :]


def mutated_container(data, lottery):
    """Its sizes still agree, so that the damage gets as far as the model."""
    length = int.from_bytes(data[:8], "little")
    header, body = json.loads(data[8 : 8 + length]), data[8 + length :]
    metadata = header.pop("__metadata__")
    arrays = {name: body[slice(*each["data_offsets"])] for name, each in header.items()}
    name = lottery.choice(list(header))
    if name == "checksum" or lottery.random() < 0.4:
        metadata = {"textmill": mutated_json(metadata["textmill"], lottery)}
    else:
        width = int(header[name]["dtype"][1:]) // 8
        at, number = width * lottery.randint(0, len(arrays[name]) // width), lottery.choice(ODD_NUMBERS)
        odd = (number % 256**width).to_bytes(width, "little")
        changed = (
            arrays[name][:at] + lottery.choice([odd, odd, odd, b"", odd * 2]) + arrays[name][at + width :]
        )
        arrays[name] = changed[: lottery.choice([None] * 9 + [at])]
        if len(arrays[name]) != np.diff(header[name]["data_offsets"]):
            header[name]["shape"] = [len(arrays[name]) // width]
    done = 0
    for name, array in arrays.items():
        header[name]["data_offsets"] = [done, done := done + len(array)]
    text = json.dumps({"__metadata__": metadata} | header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + b"".join(arrays.values())


def each(*calls):
    """One call's refusal does not spare the others."""
    for call in calls:
        with suppress(tm.Error, KeyError) if getattr(call, "looks_up", False) else suppress(tm.Error):
            call()


def looking_up(call):
    call.looks_up = True
    return call


def use(model, folder):
    counts = np.arange(12.0).reshape(3, 4) % 3
    each(lambda: repr(model), lambda: model.save(folder / "again"))
    match model:
        case tm.Analyzer():
            each(lambda: list(map(model.offsets, TEXTS)))
        case tm.Tokenizer():
            each(
                lambda: model.decode_batch(model.encode_batch(TEXTS, allowed_special="all")),
                lambda: model.offsets(TEXTS[-1], TEXTS[0]),
                lambda: model.encode_padded(TEXTS, TEXTS, max_length=9, pad_id=0),
                lambda: model.encode_padded(TEXTS, TEXTS, truncation=True, stride=1, alignment=True),
                lambda: model.encode(TEXTS[-1], truncation=True),
                lambda: model.decode(range(min(model.vocab_size, 300))),
                lambda: model.sample(TEXTS[-1], seed=1),
                lambda: (model.merges, model.bos_id, model.special_tokens),
            )
        case tm.CountVectorizer() | tm.HashingVectorizer() | tm.TextEmbedder():
            # A vectorizer with a fixed vocabulary may be saved before it has its idf.
            with suppress(NotFittedError):
                each(lambda: model.transform(TEXTS).sum())
        case tm.TfidfTransformer():
            each(lambda: model.transform(counts))
        case tm.MultinomialNB() | tm.ComplementNB() | tm.BernoulliNB():
            each(lambda: model.predict_proba(counts), lambda: model.predict(counts))
        case tm.TextClassifier():
            each(lambda: model.predict(TEXTS), lambda: model.explain(TEXTS[0]))
        case tm.FastTextClassifier():
            each(
                lambda: model.predict(TEXTS),
                lambda: model.predict_proba(TEXTS),
                lambda: model.top(TEXTS, 3, 0.1),
            )
        case tm.NgramCounts():
            each(
                lambda: [model.most_common(None, n) for n in range(1, model.order + 1)],
                lambda: (model.successors("film"), model.collocations(min_count=1)),
                lambda: model + model,
                lambda: use(tm.LanguageModel.train(model, prune=[0, 1][: model.order]), folder),
                lambda: tm.LanguageModel.train(model, max_vocab=3),
            )
        case tm.LanguageModel():
            each(
                lambda: (model.score_batch(TEXTS), model.full_scores(TEXTS[0])),
                lambda: (model.next_words("Ten film"), model.prob("jest", ["film"])),
                lambda: model.advance(model.advance(model.begin_state(), "Ten")[1], "film"),
                lambda: tm.LanguageModel.mix([model, model]),
                lambda: [
                    model.generate("Ten", 9, seed=1, **how) for how in [{}, {"top_k": 2}, {"top_p": 0.5}]
                ],
                lambda: model.save_arpa(folder / "again"),
            )
        case tm.SearchIndex():
            each(
                lambda: model.search_batch(TEXTS),
                lambda: [
                    model.search("film", 999, where={"year": each}) for each in (range(3000), {1, None})
                ],
                looking_up(lambda: [(model.metadata(id), model.snippet(id, "film")) for id in model.ids[:3]]),
                looking_up(lambda: [(model.similar(id), model.explain("film", id)) for id in model.ids[:3]]),
                lambda: (model.document_vectors().sum(), model.query_vectors(TEXTS).sum()),
                looking_up(
                    lambda: (model.add(TEXTS), model.remove(model.ids[0]), model.save(folder / "again"))
                ),
            )
        case tm.Word2Vec():
            each(lambda: use(model.wv, folder), lambda: model.losses, lambda: model.keyed_vectors("average"))
        case tm.KeyedVectors():
            each(
                lambda: model.most_similar_batch(model.index_to_key[:3]),
                lambda: model.embed(TEXTS, "rarity"),
                lambda: model.get_mean_vector(["film", "nieznany"]),
                lambda: model.save_word2vec_format(folder / "again"),
            )


def written(folder, name, data):
    # A new file, since a model may still have the last one mapped.
    (folder / name).unlink(missing_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


def made(folder, *writers):
    return [write(folder / "seed") or (folder / "seed").read_bytes() for write in writers]


def open_container(data, folder):
    use(tm.load(written(folder, "model.tm", data[:-8] + xxhash.xxh3_64_digest(data[:-8])[::-1])), folder)


def open_tokenizer_folder(data, folder):
    try:
        files = dict(json.loads(data))
    except (TypeError, ValueError):
        return
    shutil.rmtree(folder := folder / "tokenizer", ignore_errors=True)
    folder.mkdir()
    for name in files.keys() & set(loading.FILES):
        has_lines = isinstance(files[name], list) and not name.endswith(".json")
        text = "\n".join(map(str, files[name])) if has_lines else json.dumps(files[name])
        written(folder, name, text.encode(errors="replace"))
    tokenizer = tm.Tokenizer.load(folder)
    use(tokenizer, folder)
    each(lambda: tokenizer.add_tokens(["<pad>"], special=True).save_pretrained(folder / "saved"))


def vector_files(folder):
    vectors = tm.load(SAVED / "keyed-vectors.tm")
    forms = [{}, {"binary": True}, {"write_header": False}]
    return made(
        folder, *(lambda path, form=form: vectors.save_word2vec_format(path, **form) for form in forms)
    )


def fasttext_files(_):
    forms = [
        {"labels": ["__label__a", "__label__b"], "dimension": 4},
        {"loss": "ns", "subwords": (0, 0), "word_ngrams": 1, "buckets": 0},
        {"loss": "hs", "part_width": 2, "kept_buckets": 3},
        {"loss": "ova", "part_width": 1, "qnorm": True, "qout": True, "version": 11},
    ]
    return [fasttext_file(REVIEWS, **{"dimension": 3, "buckets": 5} | form) for form in forms]


def mutated_in_place(data, lottery):
    """What follows the damage stays where it was. Half of the time it is near the start, among the sizes."""
    at, width = lottery.randrange(lottery.choice([min(400, len(data)), len(data)])), lottery.choice([1, 4, 8])
    return (
        data[:at] + (lottery.choice(ODD_NUMBERS) % 256**width).to_bytes(width, "little") + data[at + width :]
    )


def corpus_files(_):
    texts = [
        '\ufeffTitle\r\nid;Text;label\r\n1;"a ""b""\r\nc";x\r\n2;;y\r\n',
        'text\tlabel\nżółw\t1\n"a\t2\n',
        '{"text": "a\\ud83e\\udd17\\n", "label": [1], "id": NaN}\n{"text": null}\n',
        "one\ntwo\r\n\r\nthree",
    ]
    files = [text.encode() for text in texts] + [texts[0].encode("utf-16")]
    return files + [module.compress(files[2]) for module in (gzip, bz2, lzma)]


def read_corpus(data, folder):
    path, fields = (
        written(folder, "corpus", data),
        {"field": "text", "label_field": "label", "missing": "empty"},
    )
    readings = [
        {},
        {"unit": "paragraph", "errors": "replace"},
        {"unit": "sentence"},
        {"unit": "file", "encoding": "gb18030"},
        fields,
    ]
    readings += [{"field": "text", "format": format} for format in ("tsv", "jsonl")]
    each(*(lambda how=how: list(tm.Corpus(path, **how).records()) for how in readings))
    each(lambda: tm.clean(tm.Corpus(path, **fields), folder / "clean.jsonl", dedup=0.5))


def _counter(pattern):
    front = {
        "normalizer": None,
        "pre_tokenizer": spec.sequence("pretokenizers", spec.split_into_bytes(pattern)),
    }
    options = {"model": "bpe", "vocab_size": 300, "reserved": [], "by_likelihood": False, "required": ""}
    return _core.Trainer(options | front | {"character_coverage": 1})


# In a group, a pattern is not recognised, and so goes to the regex engine.
SPLITTERS = [(_counter(pattern), _counter(f"(?:{pattern})")) for pattern in _core.split_patterns().values()]


def split(data, _):
    for pair in SPLITTERS:
        counted = (counter.count(inputs.source([data.decode(errors="ignore")])) for counter in pair)
        ours, regex = (
            dict(zip(pieces.to_list(), counts.tolist(), strict=True)) for pieces, counts in counted
        )
        assert ours == regex


class Target(NamedTuple):
    seeds: Callable
    read: Callable
    mutate: Callable = mutated_bytes

    def run(self, data, folder):
        with warnings.catch_warnings(action="ignore"), suppress(tm.Error):
            self.read(data, folder)


def _tokenizer_reader(name, **options):
    return lambda data, folder: use(tm.Tokenizer.load(written(folder, name, data), **options), folder)


TARGETS = {
    "container": Target(
        lambda _: [path.read_bytes() for path in sorted(SAVED.glob("*.tm"))],
        open_container,
        mutated_container,
    ),
    "tokenizer.json": Target(
        tokenizer_files.json_files, _tokenizer_reader("tokenizer.json"), mutated_json_file
    ),
    "tekken": Target(tokenizer_files.tekken_files, _tokenizer_reader("tekken.json"), mutated_json_file),
    "tokenizer-folder": Target(tokenizer_files.folders, open_tokenizer_folder, mutated_json_file),
    "sentencepiece": Target(tokenizer_files.sentencepiece_files, _tokenizer_reader("spiece.model")),
    "ranks": Target(
        lambda folder: made(folder, tm.Tokenizer.train(REVIEWS, 270).save_tiktoken),
        _tokenizer_reader("ranks.tiktoken", pattern="cl100k"),
    ),
    "arpa": Target(
        lambda folder: made(folder, *(tm.LanguageModel.train(REVIEWS, order).save_arpa for order in (1, 3))),
        lambda data, folder: use(tm.LanguageModel.load(written(folder, "lm.arpa", data)), folder),
    ),
    "kenlm": Target(
        lambda folder: [
            save_probing(tm.LanguageModel.train(REVIEWS, order), folder / "seed").read_bytes()
            for order in (2, 4)
        ],
        lambda data, folder: use(tm.LanguageModel.load(written(folder, "lm.bin", data)), folder),
        mutated_in_place,
    ),
    "vectors": Target(
        vector_files, lambda data, folder: use(tm.KeyedVectors.load(written(folder, "vectors", data)), folder)
    ),
    "fasttext": Target(
        fasttext_files,
        lambda data, folder: use(tm.FastTextClassifier.load(written(folder, "model.ftz", data)), folder),
        mutated_in_place,
    ),
    "fasttext-vectors": Target(
        lambda folder: [*fasttext_files(folder), *made(folder, tm.load(SAVED / "fasttext.tm").save_fasttext)],
        lambda data, folder: use(tm.KeyedVectors.load(written(folder, "model.bin", data)), folder),
        mutated_in_place,
    ),
    "corpus": Target(corpus_files, read_corpus),
    "splitters": Target(lambda _: ["".join(FRAGMENTS).encode(errors="ignore"), prose(1)[0].encode()], split),
}
