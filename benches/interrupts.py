"""How long Ctrl-C could wait, and how time grows on one line: python benches/interrupts.py CORPUS [MB ...]

A timer's signal comes every 10 ms, and Python handles it whenever it would handle Ctrl-C. Each call runs on the corpus
as it is, and as one line of each size, such as 50 and 200.
"""

import signal
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import textmill as tm


def watched(call):
    """The result, the time, and the longest wait."""
    moments = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: moments.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    result = call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    moments.append(time.perf_counter())
    return result, moments[-1] - moments[0], max(later - earlier for earlier, later in pairwise(moments))


def calls(path, scratch):
    """Yields names and calls, and is sent each call's result."""
    lines = tm.Corpus(path, unit="line")
    for model in ("bpe", "wordpiece", "unigram"):
        tokenizer = yield f"train {model}", lambda model=model: tm.Tokenizer.train(path, model=model)
        batch = yield f"encode {model}", lambda tokenizer=tokenizer: tokenizer.encode_batch(lines)
    yield "decode", lambda: tokenizer.decode(batch.ids)
    yield "count tokens as words", lambda: tm.CountVectorizer(analyzer=tokenizer).fit(lines)
    vectorizer = yield "fit TF-IDF", lambda: tm.TfidfVectorizer().fit(lines)
    yield "transform", lambda: vectorizer.transform(lines)
    yield "hash bigrams", lambda: tm.HashingVectorizer(ngram_range=(1, 2)).transform(lines)
    twice = tm.Corpus([lines, lines])
    labels = [row % 2 for row, _ in enumerate(twice)]
    classifier = yield "fit a linear classifier", lambda: tm.TextClassifier().fit(twice, labels)
    yield "predict with it", lambda: classifier.predict(lines)
    classifier = yield "fit a Bayes classifier", lambda: tm.TextClassifier(model="bayes").fit(twice, labels)
    yield "predict", lambda: classifier.predict(lines)
    index = yield "index", lambda: tm.SearchIndex(lines, scoring="tfidf")
    yield "save the index", lambda: index.save(scratch / "index.tm")
    yield "load it", lambda: tm.load(scratch / "index.tm")
    yield "first search", lambda: index.search("the king")
    yield "document vectors", index.document_vectors
    counts = yield "count trigrams", lambda: tm.NgramCounts.count(lines)
    yield "merge them", lambda: counts + counts
    model = yield "estimate", lambda: tm.LanguageModel.train(counts, prune=[0, 0, 1])
    yield "score", lambda: model.score_batch(lines)
    yield "save ARPA", lambda: model.save_arpa(scratch / "lm.arpa")
    yield "load ARPA", lambda: tm.LanguageModel.load(scratch / "lm.arpa")
    yield "save", lambda: counts.save(scratch / "counts.tm")
    yield "load", lambda: tm.load(scratch / "counts.tm")
    vectors = yield "word2vec", lambda: tm.Word2Vec(lines, epochs=1, vector_size=16, window=2).wv
    yield "embed", lambda: vectors.embed(lines)
    yield "clean", lambda: tm.clean(lines, scratch / "clean.txt", dedup=0.8)
    yield "clean into a folder", lambda: tm.clean(lines, f"{scratch}/shards/", dedup=0.8)
    yield "Gopher", lambda: tm.filters.Gopher()(lines)
    overlap = tm.filters.Overlap(["the king and the queen"])
    yield "overlap", lambda: overlap(lines)
    texts = list(lines)
    table = {"title": [text[:40] for text in texts], "body": texts}
    sizes = {"size": list(map(len, texts))}
    yield "index fields", lambda: tm.SearchIndex(table, metadata=sizes, language="english")
    yield "index pairs", lambda: tm.SearchIndex(lines, ngram_range=(1, 2))
    yield "match", lambda: tm.match(table["title"][:30_000])
    yield "sentences", lambda: sum(1 for _ in tm.Corpus(path, unit="sentence"))
    yield "subwords", lambda: tm.FastText(lines, epochs=1, vector_size=16, window=2)
    yield "mix", lambda: tm.LanguageModel.mix([model, model])


def main(corpus, *sizes):
    table = {}
    tm.TextClassifier  # noqa: B018
    with tempfile.TemporaryDirectory() as folder:
        text, paths = Path(corpus).read_text(encoding="utf-8").replace("\n", " "), [Path(corpus)]
        for size in map(int, sizes):
            paths.append(Path(folder, f"{size}.txt"))
            paths[-1].write_text((text * (size * 10**6 // len(text) + 1))[: size * 10**6], encoding="utf-8")
        for path in paths:
            steps, result = calls(path, Path(folder)), None
            while step := _next(steps, result):
                result, seconds, wait = watched(step[1])
                table.setdefault(step[0], []).append(f"{seconds:.1f} s | {wait:.2f} s")
    print("| call | time | wait |", *(f"one line of {size} MB | wait |" for size in sizes))
    for name, cells in table.items():
        print("|", " | ".join([name, *cells]), "|")


def _next(steps, result):
    try:
        return steps.send(result)
    except StopIteration:
        return None


if __name__ == "__main__":
    main(*sys.argv[1:])
