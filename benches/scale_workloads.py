"""Ten times the text, a memory budget, and finding duplicates."""

import re
import threading
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

import lm_workloads
import numpy as np
from inputs import Unavailable
from workload import Workload, in_every_round, overlap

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


def count_lines(path):
    with open(path, "rb") as file:
        return sum(1 for _ in file)


def sample(path):
    """About 1,000 lines from all over the file, by their numbers. A model that skipped a part misses some."""
    with open(path, "rb") as file:
        numbered = islice(enumerate(file), 0, None, count_lines(path) // 1000 + 1)
        return {number: line.decode().removesuffix("\n") for number, line in numbered}


def train_tokenizer(model, tm, path, inputs):
    yield
    tokenizer = tm.Tokenizer.train(path, model=model)
    yield
    # Without learned pieces, a token would be about one character.
    lines = list(sample(path).values())
    assert 0 < tokenizer.count_tokens(lines).sum() < len("".join(lines).encode()) / 2.5


def encode_to_file(tm, path, inputs):
    tokenizer, output = tm.load(inputs.needs("tokenizers/gpt2")), inputs.output / "ids.bin"
    yield
    tokenizer.encode_to_file(path, output)
    yield
    ids = np.memmap(output, np.uint16)
    with open(path, "rb") as file:
        for start in range(0, len(ids), 10**7):
            decoded = tokenizer.decode_bytes(ids[start : start + 10**7])
            assert decoded == file.read(len(decoded))
        assert not file.read(1)


def fit_tfidf(tm, path, inputs):
    vectorizer = tm.TfidfVectorizer()
    yield
    vectorizer.fit(path)
    yield
    lines = list(sample(path).values())
    assert vectorizer.transform(lines).nnz == tm.TfidfVectorizer().fit_transform(lines).nnz > 0


def fit_classifier(tm, path, inputs):
    # A line's label is its quarter of the file, which can be learned because neighbours share a topic.
    classifier, count = tm.TextClassifier(model="bayes"), count_lines(path)
    labels = np.arange(count) * 4 // count
    yield
    classifier.fit(tm.Corpus(path), labels)
    yield
    lines = sample(path)
    assert np.mean(classifier.predict(list(lines.values())) == labels[list(lines)]) > 0.4


def count_trigrams(tm, path, inputs):
    count = tm.NgramCounts.count
    yield
    counts = count(path, 3)
    yield
    expected = count(list(sample(path).values()), 3).most_common(n=3)
    assert expected
    assert all(counts[trigram] >= least for trigram, least in expected)


def train_trigrams(tm, path, inputs):
    train = tm.LanguageModel.train
    yield
    model = train(path, 3)
    yield
    lines = list(sample(path).values())
    assert model.unknown_share(lines) == 0
    # Word frequencies alone would give over 1,000.
    assert model.perplexity(lines) < 300


def build_index(tm, path, inputs):
    build = tm.SearchIndex
    yield
    index = build(path)
    yield
    assert len(index) == count_lines(path)
    lines = dict(islice(sample(path).items(), 0, None, 10))
    assert np.mean([number in dict(index.search(line)) for number, line in lines.items()]) > 0.8


def train_skip_gram(tm, path, inputs):
    train = tm.Word2Vec
    yield
    vectors = train(path, epochs=1).wv
    yield
    counts = Counter(word for line in sample(path).values() for word in tm.Analyzer()(line))
    assert all(word in vectors for word, count in counts.items() if count >= 5)
    # Untrained vectors would not find this. It says nothing about an unknown corpus.
    assert inputs.corpus or "three" in dict(vectors.most_similar("two"))


TRAINERS = {
    "BPE": partial(train_tokenizer, "bpe"),
    "WordPiece": partial(train_tokenizer, "wordpiece"),
    "Unigram": partial(train_tokenizer, "unigram"),
    "encode to a file": encode_to_file,
    "TF-IDF": fit_tfidf,
    "classifier": fit_classifier,
    "trigram counts": count_trigrams,
    "trigram model": train_trigrams,
    "index": build_index,
    "skip-gram, one epoch": train_skip_gram,
}


def train(name, is_large, inputs):
    import textmill as tm

    yield from TRAINERS[name](tm, grown(inputs) if is_large else inputs.file(), inputs)


def train_in_budget(inputs):
    import textmill as tm

    path, arpa = lm_workloads.split(inputs)[0], inputs.output / "model.arpa"
    status, done, peak = Path("/proc/self/status"), threading.Event(), 0
    if not status.exists():
        raise Unavailable("needs Linux, to tell mapped files from other memory")

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6)

    tm.set_memory("500MB")
    threading.Thread(target=watch, daemon=True).start()
    yield
    lm_workloads.trained(path).save_arpa(arpa)
    done.set()
    yield
    assert peak <= 500, f"took {peak:.0f} MB"
    yield {"peak MB without mapped files": peak} | lm_workloads.summary_of_arpa(arpa, inputs)


def with_copies(inputs):
    """Every tenth line comes again, with one more word."""
    lines = inputs.lines(megabytes=DEDUP_MEGABYTES)
    return lines + [f"{line} again" for line in lines[::10]]


def shingles(text):
    words = re.findall(r"\w+", text.lower())
    return list(map(" ".join, zip(*(words[start:] for start in range(5)), strict=False))) or [text]


def summary_of_duplicates(rows):
    """The copies and their originals together, because rensa's flags do not tell them apart."""
    return {"texts with a duplicate": len(set(rows)), "rows": set(rows)}


def duplicates(inputs):
    from textmill import find_duplicates

    texts = with_copies(inputs)
    yield
    originals = find_duplicates(texts, 0.8)
    yield
    copies = np.flatnonzero(originals >= 0)
    yield summary_of_duplicates(copies.tolist() + originals[copies].tolist())


def duplicates_datasketch(inputs):
    from datasketch import MinHash, MinHashLSH

    texts, index, rows = with_copies(inputs), MinHashLSH(threshold=0.8, num_perm=128), []
    yield
    sketches = MinHash.generator(([each.encode() for each in shingles(text)] for text in texts), num_perm=128)
    for row, sketch in enumerate(sketches):
        if originals := index.query(sketch):
            rows += [row, *originals]
        else:
            index.insert(row, sketch, check_duplication=False)
    yield
    yield summary_of_duplicates(rows)


def duplicates_rensa(inputs):
    from rensa import RMinHash, RMinHashLSH

    texts, index = with_copies(inputs), RMinHashLSH(threshold=0.8, num_perm=128, num_bands=8)
    yield
    sketches = RMinHash.digest_matrix_from_token_sets(map(shingles, texts), num_perm=128, seed=1)
    flags = index.query_duplicate_flags_matrix_one_shot(sketches)
    yield
    yield summary_of_duplicates(np.flatnonzero(flags).tolist())


@in_every_round
def mostly_the_same_texts(ours, theirs):
    """The peers estimate the similarity, where we work it out."""
    return overlap(ours["rows"], theirs["rows"]) > 0.9


WORKLOADS = [
    Workload(
        f"near-duplicates, {DEDUP_MEGABYTES} MB",
        duplicates,
        {"datasketch": duplicates_datasketch, "rensa": duplicates_rensa},
        mostly_the_same_texts,
    ),
    Workload(
        "5-grams in a budget of 500 MB, from text to ARPA",
        train_in_budget,
        {"lmplz": partial(lm_workloads.train_lmplz, "500M")},
        lm_workloads.same_model,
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
