"""Every optional public parameter changes the result, and is refused by name where it cannot apply."""

import contextlib
import copy
import fnmatch
import inspect
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Mapping
from functools import partial as call
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet
import pytest
import scipy.sparse
import textmill as tm
from fasttext_files import fasttext_file, loaded
from textmill.wordnet import WordNet
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Words that each rule of case, accents, stems, stop words and punctuation treats apart.
WORDS = ["the", "cat", "cats", "Cat", "żółw", "zolw", "Ilk", "ilk", "runs", "run", "2024", "new york", "dog,"]
RARE_WORDS = ["ant", "bee", "cow", "elk", "fox", "gnu", "hen", "jay", "owl", "pig", "ram", "yak"]
LOTTERY = random.Random(0)
TEXTS = [
    " ".join([*LOTTERY.choices(WORDS, k=LOTTERY.randint(4, 9)), LOTTERY.choice(RARE_WORDS)])
    for _ in range(60)
]
LABELS = ["spam" if "cats" in text else "ham" for text in TEXTS]
RECORDS = [
    {"text": text, "title": text[:12], "label": label, "id": f"d{row}"}
    for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
]
SAMPLE = "The Ilk ilk Cat cat cats runs, 2024 żółw zolw new york ﬁx C++ a 北京大学"
NEAR_COPIES = [
    " ".join([*TEXTS[:9], "Cat", *TEXTS[9:11], "runs the", *TEXTS[11:13], "żółw", *TEXTS[13:15], "Ilk"]),
    " ".join([*TEXTS[:9], "cat", *TEXTS[9:11], "run - ", *TEXTS[11:13], "zolw", *TEXTS[13:15], "ilk"]),
]
# With one permutation, only some of these pairs become candidates.
HALF_COPIES = [f"{' '.join(f'w{pair}x{at}' for at in range(9))} {end}" for pair in range(30) for end in "ab"]

CASED = tm.Analyzer(lowercase=False)
STEMMED = tm.Analyzer(stemmer="english")
MATRIX = tm.CountVectorizer().fit_transform(TEXTS)
ROW_WEIGHTS = [1 + row**2 for row in range(len(TEXTS))]
ROLES = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
TOKENIZER = tm.Tokenizer.train(TEXTS, 280, add_bos=True, **ROLES)
UNIGRAM = tm.Tokenizer.train(TEXTS, 50, model="unigram", add_bos=True, **ROLES)
COUNTS = tm.NgramCounts.count(TEXTS)
LANGUAGE_MODEL = tm.LanguageModel.train(TEXTS)
CLASSIFIER = tm.TextClassifier().fit(TEXTS, LABELS)
INDEX = tm.SearchIndex(TEXTS, metadata={"label": LABELS})
WORD2VEC = tm.Word2Vec(TEXTS, vector_size=8, min_count=1)
VECTORS = tm.KeyedVectors(4)
VECTORS.add_vectors(WORD2VEC.wv.index_to_key, np.random.default_rng(0).normal(size=(len(WORD2VEC.wv), 4)))
SYNONYMS = {"cat": ["dog", "fox"]}
END_ID = TOKENIZER.eos_id


def write_texts(folder):
    rows = "".join("\t".join(record.values()) + "\n" for record in RECORDS)
    table = f"text\ttitle\tlabel\tid\n{rows}"
    json_lines = "".join(f"{json.dumps(record)}\n" for record in RECORDS)
    texts = {
        "plain.txt": "".join(
            f"{first}\n{second}\n\n" for first, second in zip(TEXTS[::2], TEXTS[1::2], strict=True)
        ),
        "copies.txt": "\n".join([*NEAR_COPIES, *TEXTS, TEXTS[0]]),
        "mail.tsv": table,
        "mail.log": table,
        "quoted.tsv": f'{table}"cat\tcats\tdog\tant"\tcat\tham\tlast\n',
        "headless.tsv": table.partition("\n")[2],
        "broken.tsv": f"{table}one\tcell\ttoo\tmany\there\n",
        "quote-marks.tsv": f'{table}"cat"\tcat\tham\tlast\n',
        "mail.jsonl": json_lines,
        "gaps.jsonl": f"{json_lines}{{}}\n",
        "analogies.txt": ": all\ncat cats run runs\nCat Dog ant bee\ncat cats ant none\nthe cat new york\n",
        "pairs.tsv": "cat\tcats\t9\nCat\tdog\t5\nthe\tcat\t1\nthe\tcats\t2\nyak\tcat\t3\ncat\tnone\t4\nżółw\tcat\t6\n",
        "pairs.csv": "cat,cats,9\nrun,runs,8\nthe,cat,1\n",
        "numbers.vec": "2 1\n3 4\n5 6\n",
        "vocabulary/vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ncat\n",
        "beir/corpus.jsonl": "".join(f"{json.dumps(each | {'_id': each['id']})}\n" for each in RECORDS),
        "beir/queries.jsonl": '{"_id": "q1", "text": "cat"}\n{"_id": "q2", "text": "dog"}\n',
        "beir/qrels/test.tsv": "query-id\tcorpus-id\tscore\n"
        + "".join(f"q1\td{row}\t1\n" for row in range(30)),
        "beir/qrels/dev.tsv": "query-id\tcorpus-id\tscore\nq2\td1\t1\n",
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def write_inputs():
    """Fills the current folder with the files that the tables name."""
    write_texts(Path())
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "mail.parquet")
    TOKENIZER.save("tokenizer.json")
    TOKENIZER.save_pretrained("pretrained")
    UNIGRAM.save("unigram.json")
    tm.Tokenizer.train(TEXTS, 280, split="gpt2").save("gpt2-like.json")
    tm.Tokenizer.train(TEXTS, 280, split="gpt2").save_tiktoken("ranks.tiktoken")
    LANGUAGE_MODEL.save("lm.tm")
    LANGUAGE_MODEL.save_arpa("lm.arpa")
    CLASSIFIER.save("classifier.tm")
    INDEX.save("index.tm")
    VECTORS.save("vectors.tm")
    VECTORS.save_word2vec_format("vectors.vec")
    for name in ("mail.tsv", "lm.arpa", "vectors.vec"):
        Path(f"cp1250-{name}").write_bytes(Path(name).read_bytes().decode().encode("cp1250"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with contextlib.chdir(folder):
        write_inputs()
    # t-SNE's OpenMP threads wait for each other for seconds when the cores are busy.
    with threadpool_limits(1):
        yield folder


@pytest.fixture(autouse=True)
def _among_the_inputs(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


@contextlib.contextmanager
def new_files(read=Path.read_bytes):
    """Gives a dict that ends up holding the files that the block wrote here, which are then removed."""
    before, written = set(Path().iterdir()), {}
    try:
        yield written
    finally:
        new = sorted(set(Path().iterdir()) - before)
        files = [file for path in new for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
        try:
            written.update({str(file): read(file) for file in files})
        finally:
            for path in new:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def behaviour(value):
    """What a result does, as plain values. A parameter that a model merely stores leaves no trace in it."""
    match value:
        case tm.Analyzer():
            return value(SAMPLE)
        case tm.Corpus():
            return list(value.records())
        case tm.Tokenizer():
            roles = value.bos_id, value.eos_id, value.pad_id, value.unk_id, value.mask_id
            return sorted(value.get_vocab().items()), roles, value.encode(" ".join(TEXTS[:9]))
        case tm.StreamDecoder():
            return value.step(END_ID) + value.finish()
        case tm.EncodedBatch():
            return behaviour(list(vars(value).values()))
        case tm.NgramCounts():
            return value.most_common()
        case tm.LanguageModel():
            return value.full_scores(SAMPLE)
        case tm.SearchIndex():
            texts = list(map(value.text, value.ids)) if value.stores_text else None
            return value.ids, list(value.search(SAMPLE, 100)), texts, list(map(value.metadata, value.ids))
        case tm.BeirSet():
            return value.queries
        case tm.Word2Vec():
            return behaviour(value.wv)
        case tm.KeyedVectors():
            return value.index_to_key, behaviour([value.vectors, value.embed([SAMPLE])])
        case tm.TextClassifier():
            return behaviour(value.predict_proba([SAMPLE, *TEXTS]))
        case tm.MultinomialNB() | tm.ComplementNB() | tm.BernoulliNB():
            return behaviour([value.predict_joint_log_proba(MATRIX), value.class_log_prior_])
        case tm.CountVectorizer() | tm.TextEmbedder():
            return behaviour(value.transform([SAMPLE, *TEXTS]))
        case WordNet():
            return value("cat")
        case np.ndarray() | np.generic():
            return value.dtype.name, value.tolist()
        case Mapping():
            return behaviour(list(value.items()))
        case list() | tuple():
            return list(map(behaviour, value))
        case str() | bytes() | int() | float() | Path() | None:
            return value
    assert scipy.sparse.issparse(value), f"say here what a {type(value).__name__} does"
    return value.shape, behaviour([value.data, value.indices, value.indptr])


def name_of(function):
    owner = getattr(function, "__self__", None)
    if owner is None:
        return function.__name__
    owner = owner if inspect.isclass(owner) else type(owner)
    return f"{owner.__name__}.{function.__name__}"


def cases(base, look=behaviour, /, **values):
    """One case for each of `values`, which is added to the call `base`. `look` examines what the call returns."""
    return [
        pytest.param(base, look, name, value, id=f"{name_of(base.func)}({name})")
        for name, value in values.items()
    ]


def fitted(*arguments):
    return lambda model: behaviour(model.fit(*arguments))


def transformed(documents):
    return lambda model: behaviour(model.fit_transform(documents))


def leave_a_mark(model):
    Path("called").touch()


def without_cats(word, count, min_count):
    discard = 1
    return discard if word == "cats" else None


def analyzer_cases():
    yield from cases(
        call(tm.Analyzer),
        fold=True,
        lowercase=False,
        normalize="nfkc",
        strip_accents=True,
        punctuation=True,
        min_length=2,
        stop_words="english",
        stemmer="english",
        keep_words=["C++"],
        compounds=True,
        language="tr",
    )
    yield from cases(
        call(tm.Analyzer, punctuation=True), lambda analyzer: analyzer("don’t"), fold_apostrophes=True
    )
    yield from cases(call(tm.Analyzer.char_ngrams), shortest=2, longest=4, fold=False)
    yield from cases(call(tm.Analyzer().for_language, language="pl"), language="en")
    yield from cases(call(tm.sentences, "Am 3. Oktober"), language="de")
    yield from cases(call(tm.Analyzer.whitespace), lowercase=True)
    yield from cases(call(tm.Analyzer.whitespace), lambda analyzer: analyzer("10\xa0000"), ascii=True)
    yield from cases(call(tm.Analyzer.characters), lowercase=True)


def corpus_cases():
    for kind in (tm.Corpus, tm.CleanedCorpus):
        yield from cases(call(kind, "plain.txt"), unit="paragraph", encoding="latin-1")
        yield from cases(
            call(kind, "mail.tsv", field="text"), field="title", label_field="label", id_field="id"
        )
        yield from cases(call(kind, "mail.jsonl"), format="text")
        yield from cases(call(kind, "cp1250-mail.tsv", "text", errors="ignore"), errors="replace")
        yield from cases(call(kind, "gaps.jsonl", "text", missing="skip"), missing="empty")
        yield from cases(call(kind, "quote-marks.tsv", "text", quotes=True), quotes=False)
        headless = call(kind, "headless.tsv", "text", columns=["text", "title", "label", "id"])
        yield from cases(headless, columns=["title", "text", "label", "id"])
        yield from cases(call(kind, "broken.tsv", "text"), on_error="skip")

    clean = call(tm.clean, [*TEXTS, TEXTS[0]], "clean.txt")
    yield from cases(clean, dedup=None, min_length=40, max_length=40, classifier=CLASSIFIER)
    yield from cases(clean, filters=[str.islower], exclude=TEXTS[:1])
    yield from cases(call(clean, exclude=["cat dog zebra"]), exclude_words=1)
    yield from cases(call(tm.clean, [*TEXTS, TEXTS[0]], "clean.jsonl"), annotate=True)
    yield from cases(clean, keep=str.islower, report="dropped.jsonl")
    yield from cases(call(clean, classifier=CLASSIFIER), drop_labels="ham")
    yield from cases(call(clean, perplexity=(0, 8)), language_model=LANGUAGE_MODEL)
    yield from cases(call(clean, language_model=LANGUAGE_MODEL, perplexity=(0, 8)), perplexity=(8, None))
    yield from cases(call(tm.find_duplicates, NEAR_COPIES), threshold="exact")
    for find in (
        call(tm.clean, output="clean.txt", dedup=0.6),
        call(tm.find_duplicates, threshold=0.6),
    ):
        yield from cases(call(find, [TEXTS[0], TEXTS[0].upper()]), analyzer=CASED)
        yield from cases(call(find, HALF_COPIES, permutations=1), permutations=128, seed=2)


def tokenizer_cases():
    train = call(tm.Tokenizer.train, TEXTS, vocab_size=300)
    yield from cases(train, vocab_size=270, model="wordpiece", split="whitespace", special_tokens=["<x>"])
    yield from cases(train, unk_token="<unk>", split_digits=True, normalize="lowercase", **ROLES)
    yield from cases(call(train, **ROLES), add_bos=True, add_eos=True)
    yield from cases(
        call(train, cls_token="<c>", sep_token="<e>"), cls_token="<d>", sep_token="<f>", mask_token="<m>"
    )
    yield from cases(call(TOKENIZER.add_tokens, ["<mask>"]), special=True)
    yield from cases(call(tm.Tokenizer.load, "gpt2-like.json"), add_prefix_space=True)
    chunks = call(TOKENIZER.chunks, "Np. Kot sat on a mat. " * 40, max_tokens=20)
    yield from cases(chunks, max_tokens=50, overlap=5, add_special_tokens=False)
    yield from cases(
        call(TOKENIZER.chunks, "Ask prof. Zzz or Mgr. Kowalski for the rest of it", 34), language="en"
    )
    yield from cases(call(train, model="unigram", vocab_size=320), byte_fallback=True, character_coverage=0.9)
    yield from cases(call(train, model="wordpiece"), score="likelihood")
    ranks = call(tm.Tokenizer.load, "ranks.tiktoken", pattern="gpt2")
    yield from cases(ranks, pattern=r"\w|\W", special_tokens={"<x>": 280})
    yield from cases(call(tm.Tokenizer.load, "vocabulary"), recipe="bert")

    text, special = "cat runs </s>", {"add_special_tokens": False, "allowed_special": "all"}
    for method in (TOKENIZER.encode, TOKENIZER.offsets):
        yield from cases(call(method, text), pair="dog", max_length=2, **special)
        yield from cases(call(method, text, max_length=2), truncation_side="left")
    for method in (TOKENIZER.encode_batch, TOKENIZER.encode_padded):
        yield from cases(call(method, [text]), pairs=["dog"], max_length=2, alignment=True, **special)
        yield from cases(call(method, [text], max_length=3), truncation_side="left", stride=1)
    limited = with_stored_length(TOKENIZER, 3)
    for method in (limited.encode, limited.offsets):
        yield from cases(call(method, text), truncation=True)
    for method in (limited.encode_batch, limited.encode_padded):
        yield from cases(call(method, [text]), truncation=True)
    yield from cases(call(TOKENIZER.encode_padded, [text, "cat"]), length=20, pad_id=7, side="left")
    yield from cases(call(TOKENIZER.tokenize, text), add_special_tokens=True, allowed_special="all")
    yield from cases(call(TOKENIZER.count_tokens, text), **special)
    to_file = call(TOKENIZER.encode_to_file, [text], "ids.bin")
    yield from cases(to_file, end_of_text="</s>", dtype="uint32", **special)
    yield from cases(call(UNIGRAM.sample, " ".join(TEXTS), seed=1), alpha=100, add_special_tokens=False)
    for decode in (
        call(TOKENIZER.decode, [END_ID]),
        call(TOKENIZER.decode_bytes, [END_ID]),
        call(TOKENIZER.decode_batch, [[END_ID]]),
        call(TOKENIZER.decode_stream),
    ):
        yield from cases(decode, skip_special_tokens=True)
    yield from cases(
        call(UNIGRAM.decode_stream), lambda stream: stream.step(UNIGRAM.token_to_id("▁")), prompt_ids=[9]
    )
    columns = dict.fromkeys(["type_ids", "spans", "word_ids", "sequence_ids", "sources"], np.array([1]))
    yield from cases(call(tm.EncodedBatch, np.array([7]), np.array([0, 1])), **columns)


def with_stored_length(tokenizer, length):
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        Path(folder, "tokenizer_config.json").write_text(json.dumps({"model_max_length": length}))
        return tm.Tokenizer.load(folder)


def vectorizer_cases():
    on_texts = transformed([SAMPLE, *TEXTS, "zołw dog"])
    for kind in (tm.CountVectorizer, tm.TfidfVectorizer, tm.HashingVectorizer):
        yield from cases(
            call(kind),
            on_texts,
            strip_accents="unicode",
            lowercase=False,
            preprocessor=str.swapcase,
            tokenizer=str.split,
            stop_words="english",
            token_pattern=r"\w\w\w\w+",
            ngram_range=(1, 2),
            analyzer="char",
            binary=True,
            dtype=np.float32,
        )
        yield from cases(call(kind), transformed(["plain.txt"]), input="filename")
        on_bytes = transformed([text.encode("cp1250") for text in [*TEXTS, "możliwe"]])
        yield from cases(
            call(kind, decode_error="ignore"), on_bytes, encoding="cp1250", decode_error="replace"
        )
    for kind in (tm.CountVectorizer, tm.TfidfVectorizer):
        yield from cases(call(kind), on_texts, max_df=0.2, min_df=9, max_features=3, vocabulary=["cat"])
        yield from cases(call(kind().fit(TEXTS).top_terms, TEXTS), k=1)
    yield from cases(call(tm.HashingVectorizer), on_texts, n_features=8, norm="l1", alternate_sign=False)
    formula = {
        "norm": "l1",
        "use_idf": False,
        "smooth_idf": False,
        "sublinear_tf": True,
        "scheme": "textbook",
    }
    yield from cases(call(tm.TfidfVectorizer), on_texts, **formula)
    yield from cases(call(tm.TfidfTransformer), transformed(MATRIX), **formula)
    yield from cases(call(tm.TfidfTransformer().fit(MATRIX).transform, MATRIX.astype(float)), copy=False)


def classifier_cases():
    on_matrix = fitted(MATRIX, LABELS)
    for kind in (tm.MultinomialNB, tm.ComplementNB, tm.BernoulliNB):
        yield from cases(call(kind), on_matrix, alpha=0.1, fit_prior=False, class_prior=[0.1, 0.9])
        yield from cases(call(kind, alpha=1e-12), on_matrix, force_alpha=False)
        yield from cases(call(kind().fit, MATRIX, LABELS), sample_weight=ROW_WEIGHTS)
        yield from cases(
            call(kind().fit(MATRIX, LABELS).score, MATRIX, LABELS[::-1]), sample_weight=ROW_WEIGHTS
        )
        first_batch = call(kind().partial_fit, MATRIX, LABELS, classes=["ham", "spam"])
        yield from cases(first_batch, classes=["ham", "spam", "news"], sample_weight=ROW_WEIGHTS)
    yield from cases(call(tm.ComplementNB), on_matrix, norm=True)
    yield from cases(call(tm.BernoulliNB), on_matrix, binarize=1)

    yield from cases(
        call(tm.TextClassifier),
        fitted(TEXTS, LABELS),
        analyzer=CASED,
        ngram_range=(1, 1),
        alpha=2,
        model="bayes",
        class_weight="balanced",
        C=9,
    )
    for method in (tm.TextClassifier().fit, CLASSIFIER.score):
        yield from cases(call(method, TEXTS, y=LABELS[::-1]), y=LABELS, sample_weight=ROW_WEIGHTS)
    yield from cases(call(CLASSIFIER.explain, SAMPLE), k=1)
    yield from cases(call(CLASSIFIER.top, TEXTS), k=2, threshold=1)


def fasttext_cases():
    model = loaded(fasttext_file(TEXTS))
    yield from cases(call(model.top, TEXTS), k=2, threshold=0.9)
    yield from cases(call(model.score, TEXTS, y=LABELS), y=model.predict(TEXTS))


def search_cases():
    names = [f"d{row}" for row in range(len(TEXTS))]
    index = call(tm.SearchIndex, texts=TEXTS)
    yield from cases(index, texts=TEXTS[:9], ids=names, scoring="tfidf", analyzer=CASED)
    yield from cases(index, k1=2, b=0, store_text=True, language="english", ngram_range=(1, 2))
    yield from cases(index, metadata={"label": LABELS})
    table = {"text": TEXTS, "label": LABELS}
    yield from cases(call(tm.SearchIndex, table), fields={"text": 2})
    stored = tm.SearchIndex(table, store_text=True)
    yield from cases(call(stored.text, 0), field="label")
    yield from cases(call(stored.snippet, 0, "cat"), length=5, field="label")
    yield from cases(call(tm.match, TEXTS), others=TEXTS[:9], k=2, min_score=0.99, analyzer=CASED)
    yield from cases(call(INDEX.add, ["cat"]), ids=["new"], metadata={"label": ["new"]})
    yield from cases(call(INDEX.add, ["cat"], [0]), replace=True)
    for find in (
        call(INDEX.search, "cat"),
        call(INDEX.search_batch, ["cat"]),
        call(INDEX.search_arrays, ["cat"]),
        call(INDEX.similar, 0),
    ):
        yield from cases(find, k=1, allowed=[1, 2, 3], where={"label": LABELS[1]})
    for query in expandable_queries():
        yield from cases(query, expand=SYNONYMS)
        yield from cases(call(query, expand=SYNONYMS), expand_weight=0.9)
    yield from cases(call(tm.BeirSet, "beir"), split="dev")
    with tempfile.TemporaryDirectory() as folder:
        write_texts(Path(folder))
        beir = tm.BeirSet(Path(folder, "beir"))
    evaluate = call(beir.evaluate, tm.SearchIndex(beir.texts, beir.ids))
    yield from cases(evaluate, k=1, allowed=["d1"])
    yield from cases(call(WordNet), senses=2, hypernyms=False)


def expandable_queries():
    with_dog = next(row for row, text in enumerate(TEXTS) if "dog" in text)
    return [
        call(INDEX.search, "cat"),
        call(INDEX.search_batch, ["cat"]),
        call(INDEX.search_arrays, ["cat"]),
        call(INDEX.explain, "cat", with_dog),
        call(INDEX.query_vectors, ["cat"]),
    ]


def ngram_cases():
    yield from cases(call(tm.NgramCounts.count, TEXTS), order=2, analyzer=STEMMED)
    for method in (COUNTS.total, COUNTS.distinct, COUNTS.most_common, COUNTS.to_arrays, COUNTS.to_table):
        yield from cases(call(method), n=1)
    for method in (COUNTS.to_arrays, COUNTS.to_table, COUNTS.collocations):
        yield from cases(call(method), min_count=2)
    for listing in (call(COUNTS.most_common), call(COUNTS.collocations), call(COUNTS.successors, "cat")):
        yield from cases(listing, k=1)
    yield from cases(call(COUNTS.collocations), measure="pmi")
    phrases = call(COUNTS.phrases, threshold=0.1)
    yield from cases(phrases, lambda analyzer: analyzer.phrases, min_count=1, threshold=99, scoring="npmi")

    train, model = call(tm.LanguageModel.train, TEXTS), LANGUAGE_MODEL
    yield from cases(
        train, order=2, smoothing="add-k", prune=[0, 1], max_vocab=5, min_count=9, analyzer=STEMMED
    )
    for method in (tm.NgramCounts.count, tm.LanguageModel.train):
        yield from cases(call(method, ["Cat runs. Cat runs."]), sentences="lines")
    yield from cases(
        call(tm.LanguageModel.load, "lm.arpa"), lambda lm: lm.score("Cat. Cat"), sentences="lines"
    )
    mix = call(tm.LanguageModel.mix, [model, tm.LanguageModel.train(TEXTS[:9])])
    yield from cases(mix, weights=[1, 9], tune=TEXTS)
    yield from cases(call(train, smoothing="add-k"), k=0.5)
    yield from cases(call(train, smoothing="stupid-backoff"), backoff=0.1)
    yield from cases(call(tm.LanguageModel.load, "lm.arpa"), analyzer=STEMMED, encoding="latin-1")
    yield from cases(call(tm.LanguageModel.load, "cp1250-lm.arpa"), errors="replace")
    yield from cases(call(model.prob, "york"), context=["new"])
    yield from cases(call(model.next_words), context=["new"], k=1, bos=True)
    yield from cases(call(model.begin_state), bos=False)
    for score in (call(model.score, "cat"), call(model.full_scores, "cat"), call(model.score_batch, ["cat"])):
        yield from cases(score, bos=False, eos=False)
    generate = call(model.generate, seed=1)
    yield from cases(generate, prompt="new", max_words=1, temperature=9, top_k=1, top_p=0.1)
    yield from cases(generate, seed=2, guide=VECTORS)
    yield from cases(call(generate, guide=VECTORS), strength=0)


def word2vec_cases():
    small = call(tm.Word2Vec, vector_size=8, min_count=1)
    yield from cases(small, sentences=TEXTS, corpus_file="plain.txt")
    whole = call(small, TEXTS)
    yield from cases(
        whole, vector_size=4, min_count=9, max_final_vocab=9, trim_rule=without_cats, sample=0.01
    )
    yield from cases(
        whole, window=1, shrink_windows=False, sg=0, negative=2, ns_exponent=0, hs=1, softmax=True
    )
    yield from cases(whole, alpha=0.01, min_alpha=0.01, epochs=1, seed=2, analyzer=CASED)
    yield from cases(whole, callbacks=[leave_a_mark], checkpoint="checkpoint.tm")
    yield from cases(call(whole, sg=0), cbow_mean=0)
    for method in (small().build_vocab, WORD2VEC.train, WORD2VEC.update):
        yield from cases(call(method, corpus_iterable=TEXTS), corpus_iterable=TEXTS[:9])
        yield from cases(call(method, corpus_file="plain.txt"), corpus_file="copies.txt")
    yield from cases(call(small().build_vocab, TEXTS), trim_rule=without_cats)
    yield from cases(call(WORD2VEC.build_vocab, ["emu cat"]), update=True)
    for method in (WORD2VEC.train, WORD2VEC.update):
        yield from cases(call(method, TEXTS), epochs=1, start_alpha=0.01, end_alpha=0.01)
        yield from cases(call(method, TEXTS), callbacks=[leave_a_mark], checkpoint="checkpoint.tm")
    subwords = call(tm.FastText, vector_size=8, min_count=1)
    yield from cases(subwords, sentences=TEXTS, corpus_file="plain.txt")
    yield from cases(call(subwords, TEXTS), min_n=3, max_n=3, bucket=9, alpha=0.01, epochs=2)
    yield from cases(call(WORD2VEC.keyed_vectors), table="context")
    yield from cases(call(WORD2VEC.predict_output_word, ["cat"]), topn=1)


def finds_cats_as_cat(vectors):
    vectors.add_vector("cat", [1, 2, 3, 4])
    return "cats" in vectors


def keyed_vectors_cases():
    load, load_word2vec = tm.KeyedVectors.load, tm.KeyedVectors.load_word2vec_format
    yield from cases(call(tm.KeyedVectors, 4), finds_cats_as_cat, analyzer=STEMMED)
    yield from cases(call(load, "vectors.tm"), limit=3, analyzer=STEMMED)
    for method in (load, load_word2vec):
        yield from cases(call(method, "vectors.vec"), limit=3, analyzer=STEMMED, encoding="latin-1")
    yield from cases(call(load, "cp1250-vectors.vec", errors="ignore"), errors="replace")
    yield from cases(
        call(load_word2vec, "cp1250-vectors.vec", unicode_errors="ignore"), unicode_errors="replace"
    )
    yield from cases(call(load_word2vec, "numbers.vec"), no_header=True)
    yield from cases(call(load_word2vec, "vectors.vec", binary=True), binary=False)
    yield from cases(call(VECTORS.save_word2vec_format, "saved"), binary=True, write_header=False)
    yield from cases(call(VECTORS.save_projector, "projector"), limit=3)

    yield from cases(call(VECTORS.add_vectors, "cat", [1, 2, 3, 4]), replace=True)
    yield from cases(call(VECTORS.get_index, "none", default=0), default=1)
    yield from cases(call(VECTORS.get_vector, "cat"), norm=True)
    yield from cases(call(VECTORS.distances, "cat"), other_words=["dog"])
    mean = call(VECTORS.get_mean_vector, ["cat", "dog"])
    yield from cases(mean, weights=[1, 2], pre_normalize=False, post_normalize=True)
    yield from cases(
        call(VECTORS.get_mean_vector, ["cat", "none"], ignore_missing=False), ignore_missing=True
    )
    for method in (VECTORS.most_similar, VECTORS.most_similar_cosmul):
        yield from cases(
            call(method, positive="cat"), positive="dog", negative="dog", topn=1, restrict_vocab=3
        )
    for nearest in (
        call(VECTORS.most_similar_batch, ["cat"]),
        call(VECTORS.similar_by_word, "cat"),
        call(VECTORS.similar_by_vector, VECTORS["cat"]),
    ):
        yield from cases(nearest, topn=1, restrict_vocab=3)
    for evaluate in (
        call(VECTORS.evaluate_word_analogies, "analogies.txt"),
        call(VECTORS.evaluate_word_pairs, "pairs.tsv"),
    ):
        yield from cases(evaluate, restrict_vocab=11, case_insensitive=False, dummy4unknown=True)
    yield from cases(call(VECTORS.evaluate_word_pairs, "pairs.tsv"), encoding="latin-1")
    yield from cases(call(VECTORS.evaluate_word_pairs, "pairs.csv"), delimiter=",")
    yield from cases(call(VECTORS.embed, TEXTS), weighting="rarity")
    yield from cases(call(tm.TextEmbedder, VECTORS), weighting="rarity", norm="l2")


def explore_cases():
    page = call(tm.explore, [VECTORS, TOKENIZER], method="pca")
    yield from cases(page, output="page.html", tokenizers={"other": UNIGRAM}, sample="cat", words=5)
    yield from cases(page, method="tsne")


CHANGES = [
    *analyzer_cases(),
    *corpus_cases(),
    *tokenizer_cases(),
    *vectorizer_cases(),
    *classifier_cases(),
    *fasttext_cases(),
    *search_cases(),
    *ngram_cases(),
    *word2vec_cases(),
    *keyed_vectors_cases(),
    *explore_cases(),
]

# The parameters that have no case, as patterns of their names, and why.
EXEMPT = {
    "*Vectorizer.*fit*(y)": "scikit-learn's pipelines pass labels to every step",
    "TfidfTransformer.fit(y)": "scikit-learn's pipelines pass labels to every step",
    "TextEmbedder.fit(?)": "there is nothing to learn, but scikit-learn's pipelines pass texts and labels",
    "HashingVectorizer.*fit(X)": "there is nothing to learn, but scikit-learn's pipelines pass texts",
    "*.get_feature_names_out(input_features)": "scikit-learn's pipelines pass it, and texts have no features",
    "*.load(mmap)": "gensim's callers pass it, and files are always mapped",
    "clean(resume)": "it changes no result; test_shards.py tries it",
    "clean(format)": "it needs a folder, as in test_shards.py",
    "Word2Vec(workers)": "only the speed depends on it",
    "Word2Vec(deterministic)": "it matters only when threads share a large corpus",
    "Word2Vec*(others)": "gensim's other parameters only steer its logging, or are refused",
    "FastText.*": "they are Word2Vec's methods",
    "FastText(parameters)": "they are Word2Vec's",
    "KeyedVectors.from_pretrained(*)": "it needs a server, which test_published_vectors.py has",
    "BeirSet.evaluate(options)": "they are search's, of which `allowed` has a case here too",
    "on_cluster(shard_size)": "results are the same for every size",
    "set_memory(folder)": "results are the same wherever the temporary files are",
    "Tokenizer(config)": "tokenizers come from train and load",
    "Tokenizer.from_pretrained(*)": "they go to the hub or to load, as test_with_other_formats.py shows",
    "Tokenizer.encode_*(is_split_into_words)": "it decides which texts are taken; test_alignment.py has it",
    "Skipped(*)": "it is a result",
    "explore(seed)": "t-SNE starts from the PCA layout, so only the solver for a large table draws from it",
}


def refusal_cases():
    for load in (call(tm.LanguageModel.load, "lm.tm"), call(tm.KeyedVectors.load, "vectors.tm")):
        yield from refused(load, encoding="cp1250", errors="replace")

    yield from refused(
        call(read, "plain.txt"), missing="skip", quotes=False, label_field="label", id_field="id"
    )
    yield from refused(call(read, "mail.tsv", "text"), unit="line", format="text")
    yield from refused(call(read, "mail.jsonl", "text"), quotes=False)
    yield from refused(call(read, "mail.parquet", "text"), quotes=False, encoding="cp1250", errors="replace")

    clean, minhash = call(tm.clean, TEXTS, "clean.txt"), {"analyzer": CASED, "permutations": 64, "seed": 2}
    for exact in (clean, call(clean, dedup=None), call(tm.find_duplicates, TEXTS, "exact")):
        yield from refused(exact, **minhash)
    yield from refused(
        clean, perplexity=(0, 8), drop_labels="ham", exclude_words=3, resume=True, format="jsonl"
    )

    train = call(tm.Tokenizer.train, TEXTS, 280)
    yield from refused(train, character_coverage=0.9, byte_fallback=True, score="likelihood")
    yield from refused(train, add_bos=True, add_eos=True)
    rank_options = {"pattern": "gpt2", "special_tokens": {"<x>": 280}}
    for path in ("tokenizer.json", "pretrained"):
        yield from refused(call(tm.Tokenizer.load, path), recipe="bert", **rank_options)
    yield from refused(call(tm.Tokenizer.load, "vocabulary", recipe="bert"), **rank_options)
    yield from refused(call(tm.Tokenizer.from_pretrained, "pretrained"), revision="main")
    yield from refused(call(TOKENIZER.encode, "cat"), truncation=True, truncation_side="left")
    yield from refused(call(TOKENIZER.encode_batch, ["cat"]), stride=0, is_split_into_words=True)
    yield from refused(call(TOKENIZER.encode_batch, ["cat runs far"], max_length=3), stride=2)
    yield from refused(call(tm.Tokenizer.load, "unigram.json"), add_prefix_space=True)
    yield from refused(train, cls_token="<c>", sep_token="<e>")

    for query in expandable_queries():
        yield from refused(query, expand_weight=0.9)
    yield from refused(call(tm.SearchIndex, TEXTS, scoring="tfidf"), k1=2, b=0)

    yield from refused(call(tm.LanguageModel.train, TEXTS), k=0.5, backoff=0.1)
    yield from refused(call(tm.LanguageModel.train, TEXTS, smoothing="mle"), prune=[0, 1])
    yield from refused(call(tm.LanguageModel.train, COUNTS), analyzer=STEMMED, order=4, sentences="lines")
    yield from refused(call(tm.Analyzer), fold_apostrophes=True)
    yield from refused(call(tm.LanguageModel.load, "lm.tm"), analyzer=STEMMED, sentences="lines")
    yield from refused(call(LANGUAGE_MODEL.generate), strength=9)
    yield from refused(call(LANGUAGE_MODEL.generate, temperature=0), top_k=3, top_p=0.5, guide=VECTORS)

    word2vec = call(tm.Word2Vec, TEXTS, vector_size=8, min_count=1)
    yield from refused(word2vec, min_alpha=0.5, max_vocab_size=9, no_such_parameter=1)
    yield from refused(call(tm.FastText, TEXTS, vector_size=8), max_n=1, bucket=0, word_ngrams=2)
    yield from refused(word2vec, min_n=3)
    yield from refused(call(word2vec, softmax=True), hs=1, negative=9, ns_exponent=0.5)
    yield from refused(call(tm.Word2Vec), trim_rule=without_cats, callbacks=[leave_a_mark], checkpoint="c.tm")
    for method in (WORD2VEC.train, WORD2VEC.update):
        yield from refused(call(method, TEXTS), end_alpha=0.5)

    yield from refused(call(tm.explore, [VECTORS], method="pca"), sample="cat")
    yield from refused(call(tm.explore, [TOKENIZER]), method="pca", words=5, seed=2)


def refused(base, /, **values):
    return [
        pytest.param(base, name, value, id=f"{name_of(base.func)}({name})") for name, value in values.items()
    ]


def read(*arguments, **options):
    """A Corpus may refuse an option when it is made, or when it is read."""
    return list(tm.Corpus(*arguments, **options))


@pytest.fixture
def _small_wordnet(monkeypatch):
    """Stands in for nltk's data, which has to be downloaded."""

    def synset(name, hypernyms=()):
        return SimpleNamespace(lemma_names=lambda: [name], hypernyms=lambda: hypernyms)

    senses = [synset("puss", [synset("feline")]), synset("guy")]
    reader = SimpleNamespace(ensure_loaded=lambda: None, synsets=lambda word, part: senses)
    monkeypatch.setitem(sys.modules, "nltk.corpus", SimpleNamespace(wordnet=reader))


def outcome(base, look, **options):
    """What a call returns, what it writes, and what it leaves of its model and its matrices."""
    function, arguments = copy.deepcopy((base.func, base.args))
    with new_files() as written:
        returned = look(function(*arguments, **base.keywords | options))
    model = getattr(function, "__self__", None)
    is_mutable = isinstance(model, tm.SearchIndex | tm.Word2Vec | tm.KeyedVectors)
    matrices = list(filter(scipy.sparse.issparse, arguments))
    # As text, in which NaN equals itself.
    return repr([returned, written, behaviour(matrices), behaviour(model) if is_mutable else None])


def outcome_or_error(base, look):
    try:
        return outcome(base, look)
    except (tm.Error, KeyError) as error:
        return repr(error)


@pytest.mark.usefixtures("_small_wordnet")
@pytest.mark.parametrize(("base", "look", "name", "value"), CHANGES)
def test_a_parameter_changes_the_result(base, look, name, value):
    """Or it makes a call work that fails without it."""
    without = outcome_or_error(base, look)
    assert outcome_or_error(base, look) == without, "the call must repeat itself for a difference to count"
    assert outcome(base, look, **{name: value}) != without


@pytest.mark.parametrize(("base", "name", "value"), list(refusal_cases()))
def test_a_parameter_that_cannot_apply_is_refused_by_name(base, name, value):
    base = copy.deepcopy(base)
    with new_files():
        base()
    with new_files(), pytest.raises(tm.InputError, match=rf"\b{name}\b"):
        base(**{name: value})


def public_functions():
    for name, value in ({name: getattr(tm, name) for name in tm.__all__} | {"WordNet": WordNet}).items():
        if inspect.isclass(value) and issubclass(value, Exception):
            continue
        if callable(value):
            yield name, value
        if inspect.isclass(value):
            for attribute, method in inspect.getmembers(
                value, lambda each: inspect.isroutine(each) and callable(each)
            ):
                is_public = attribute == "__call__" or not attribute.startswith("_")
                # A compiled method names only its class.
                owner = getattr(method, "__objclass__", method)
                is_ours = str(getattr(owner, "__module__", "")).startswith("textmill")
                if is_public and is_ours:
                    # By its own name, so that an alias counts as the method that it stands for.
                    yield f"{name}.{method.__name__}", method


def test_every_optional_parameter_has_a_case_or_a_reason():
    optional = {
        f"{name}({parameter.name})"
        for name, function in public_functions()
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is not parameter.empty or parameter.kind is parameter.VAR_KEYWORD
    }
    untested = optional - {case.id for case in CHANGES}
    excused = {pattern: fnmatch.filter(untested, pattern) for pattern in EXEMPT}
    assert sorted(untested.difference(*excused.values())) == []
    assert [pattern for pattern, names in excused.items() if not names] == [], "these exemptions are stale"
