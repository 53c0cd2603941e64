"""Ten times the text, a memory budget, and finding duplicates."""

import re
import threading
from collections import Counter
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import lm_workloads
import numpy as np
from inputs import Unavailable
from workload import Workload

COMMON, RARE = 200, 20
DEDUP_MEGABYTES = 30


def grown(inputs):
    """Ten versions of the corpus. In each, all but the commonest words trade places with others about as frequent,
    which makes new n-grams, and a third of the rare words are new. The vocabulary grows about fourfold."""

    def versions():
        text = inputs.file().read_text(encoding="utf-8")
        yield text
        pieces = re.split(r"([^\W\d_]+)", text)
        words, counts = zip(*Counter(pieces[1::2]).most_common(), strict=True)
        for version in range(1, 10):
            lottery, ranks = np.random.default_rng(version), np.arange(len(words))
            places = np.argsort(ranks * np.where(ranks < COMMON, 1, lottery.uniform(1, 1.1, len(ranks))))
            is_new = (np.array(counts) <= RARE) & (lottery.random(len(words)) < 1 / 3)
            spelled = [
                word + "abcdefghij"[version] * new for word, new in zip(words, is_new.tolist(), strict=True)
            ]
            swaps = dict(zip(words, map(spelled.__getitem__, places.tolist()), strict=True))
            yield "".join(map(swaps.get, pieces, pieces))

    return inputs.derived("grown.txt", versions)


def classify(tm, path, _):
    corpus = tm.Corpus(path)
    with open(path, "rb") as file:
        return tm.TextClassifier().fit(corpus, list(islice(cycle("abcd"), sum(1 for _ in file))))


TRAINERS = {
    "BPE": lambda tm, path, _: tm.Tokenizer.train(path),
    "WordPiece": lambda tm, path, _: tm.Tokenizer.train(path, model="wordpiece"),
    "Unigram": lambda tm, path, _: tm.Tokenizer.train(path, model="unigram"),
    "encode to a file": lambda tm, path, inputs: tm.load(inputs.needs("tokenizers/gpt2")).encode_to_file(
        path, inputs.scratch / "ids.bin"
    ),
    "TF-IDF": lambda tm, path, _: tm.TfidfVectorizer().fit(path),
    "classifier": classify,
    "trigram counts": lambda tm, path, _: tm.NgramCounts.count(path, 3),
    "trigram model": lambda tm, path, _: tm.LanguageModel.train(path, 3),
    "index": lambda tm, path, _: tm.SearchIndex(path),
    "skip-gram, one epoch": lambda tm, path, _: tm.Word2Vec(path, epochs=1),
}


def train(name, is_large, inputs):
    import textmill as tm

    path = grown(inputs) if is_large else inputs.file()
    tm.TextClassifier, tm.Word2Vec, inputs.needs("tokenizers/gpt2")
    yield
    model = TRAINERS[name](tm, path, inputs)
    yield
    yield type(model).__name__


def train_in_budget(inputs):
    import textmill as tm

    path, status, done, peak = lm_workloads.split(inputs)[0], Path("/proc/self/status"), threading.Event(), 0
    if not status.exists():
        raise Unavailable("needs Linux, to tell mapped files from other memory")

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6)

    tm.set_memory("500MB")
    threading.Thread(target=watch, daemon=True).start()
    yield
    model = lm_workloads.trained(path)
    yield
    done.set()
    assert peak <= 500
    yield {"n-grams": sum(model.sizes), "peak MB without mapped files": peak}


def lmplz_in_budget(inputs):
    side = lm_workloads.train_lmplz(inputs, "500M")
    yield from islice(side, 2)
    yield {"n-grams": sum(next(side))}


def with_copies(inputs):
    """Every tenth line comes again, with one more word."""
    lines = inputs.lines(megabytes=DEDUP_MEGABYTES)
    return lines + [f"{line} again" for line in lines[::10]]


def shingles(text):
    words = re.findall(r"\w+", text.lower())
    return [" ".join(words[at : at + 5]) for at in range(len(words) - 4)] or [text]


def duplicates(inputs):
    from textmill import find_duplicates

    texts = with_copies(inputs)
    yield
    originals = find_duplicates(texts, 0.8)
    yield
    yield {"dropped": int((originals >= 0).sum())}


def duplicates_datasketch(inputs):
    from datasketch import MinHash, MinHashLSH

    texts, index, dropped = with_copies(inputs), MinHashLSH(threshold=0.8, num_perm=128), 0
    yield
    sketches = MinHash.generator(([each.encode() for each in shingles(text)] for text in texts), num_perm=128)
    for row, sketch in enumerate(sketches):
        if index.query(sketch):
            dropped += 1
        else:
            index.insert(row, sketch, check_duplication=False)
    yield
    yield {"dropped": dropped}


def duplicates_rensa(inputs):
    from rensa import RMinHashDeduplicator

    texts, index = with_copies(inputs), RMinHashDeduplicator(threshold=0.8, num_perm=128, use_lsh=True)
    yield
    added = index.add_pairs((str(row), shingles(text)) for row, text in enumerate(texts))
    yield
    yield {"dropped": added.count(False)}


WORKLOADS = [
    Workload(
        f"near-duplicates, {DEDUP_MEGABYTES} MB",
        duplicates,
        {"datasketch": duplicates_datasketch, "rensa": duplicates_rensa},
        # They estimate the similarity, where we work it out.
        lambda ours, theirs: abs(ours[0]["dropped"] / theirs[0]["dropped"] - 1) < 0.1,
    ),
    Workload(
        "5-grams in a budget of 500 MB",
        train_in_budget,
        {"lmplz": lmplz_in_budget},
        lambda ours, theirs: ours[0]["n-grams"] == theirs[0]["n-grams"],
    ),
    *(
        Workload(
            f"tenfold, {name}",
            partial(train, name, False),
            {"ten times the text": partial(train, name, True)},
        )
        for name in TRAINERS
    ),
]
