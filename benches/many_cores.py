"""What 16 cores could gain, measured on any number of them.

On 16 threads, all the CPU time divided by the calling thread's is the most that real cores could gain, because that
thread does every serial stage, besides its share of the rest.
"""

import gzip
import lzma
import time
from functools import partial

from workload import Workload, digest

THREADS = 16
SHARDS = 32


def shards(inputs, module, suffix, **level):
    def write(folder):
        folder.mkdir()
        lines = inputs.file().read_bytes().splitlines(keepends=True)
        size = len(lines) // SHARDS + 1
        for number in range(SHARDS):
            text = b"".join(lines[number * size : (number + 1) * size])
            (folder / f"{number:02}.txt.{suffix}").write_bytes(module.compress(text, **level))

    return inputs.made(f"{suffix}-shards", write)


def plain(tm, inputs):
    return tm.Corpus(inputs.file(), unit="line")


def gz_shards(tm, inputs):
    return tm.Corpus(shards(inputs, gzip, "gz", compresslevel=6), unit="line")


def table(tm, inputs):
    return tm.Corpus(inputs.records("en", "csv"), "text")


def tfidf(tm, inputs):
    vectorizer = tm.TfidfVectorizer()
    return vectorizer.fit_transform, lambda matrix: digest(matrix.indices, matrix.data.sum())


def encode_to_file(tm, inputs):
    tokenizer, output = tm.load(inputs.needs("tokenizers/gpt2")), inputs.output / "ids.bin"
    return lambda corpus: tokenizer.encode_to_file(corpus, output), lambda _: digest(
        tm.EncodedBatch.load(output).ids
    )


def trigram_model(tm, inputs):
    return partial(tm.LanguageModel.train, order=3), lambda model: model.perplexity(inputs.lines(megabytes=1))


def index(tm, inputs):
    return tm.SearchIndex, lambda built: [list(built.search(line)) for line in inputs.lines(megabytes=0.01)]


def clean(tm, inputs):
    return partial(tm.clean, output=inputs.output / "clean.txt", dedup=0.8), lambda cleaned: digest(
        list(cleaned)
    )


def train_bpe(tm, inputs):
    return tm.Tokenizer.train, lambda tokenizer: list(tokenizer.encode("".join(inputs.lines(megabytes=0.1))))


def possible_gain(work, read, inputs):
    import textmill as tm

    corpus, (run, summarize) = read(tm, inputs), work(tm, inputs)
    tm.set_threads(THREADS)
    # Loading the dictionary for Chinese is no stage of the work.
    tm.Analyzer()("北京")
    yield
    all_threads, this_thread = time.process_time(), time.thread_time()
    result = run(corpus)
    gain = (time.process_time() - all_threads) / (time.thread_time() - this_thread)
    yield
    summary = summarize(result)
    tm.set_threads(1)
    assert summary == summarize(run(corpus))
    yield {"possible gain": gain}


def count_xz_shards(threads, inputs):
    import textmill as tm

    corpus, count = tm.Corpus(shards(inputs, lzma, "xz", preset=1)), tm.NgramCounts.count
    tm.set_threads(threads or inputs.threads)
    yield
    counts = count(corpus, 1)
    yield
    yield digest(counts.most_common())


MEASURES = {
    "TF-IDF of a plain file": (tfidf, plain),
    "TF-IDF of 32 gz shards": (tfidf, gz_shards),
    "TF-IDF of CSV": (tfidf, table),
    "encode gz shards to a file": (encode_to_file, gz_shards),
    "trigram model": (trigram_model, plain),
    "index": (index, plain),
    "clean at 0.8": (clean, plain),
    "train BPE": (train_bpe, plain),
}
WORKLOADS = [
    *(
        Workload(f"many cores, {name}", partial(possible_gain, *measure))
        for name, measure in MEASURES.items()
    ),
    Workload(
        "count 32 xz shards", partial(count_xz_shards, None), {"one thread": partial(count_xz_shards, 1)}
    ),
]
