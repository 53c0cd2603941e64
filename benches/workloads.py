"""Each workload, as textmill does it and as its peers do."""

import hashlib
import multiprocessing
from collections import Counter
from functools import partial

import catalogue_workloads
import classifier_workloads
import fasttext_workloads
import lm_workloads
import many_cores
import scale_workloads
import search_workloads
import tokenizer_workloads
import vector_workloads
import vectorizer_workloads
from workload import Workload, in_every_round


def summary_of_counts(counts):
    return sum(int.from_bytes(hashlib.md5(repr(entry).encode()).digest()) for entry in counts)


def count_ngrams(inputs):
    from textmill import Analyzer, NgramCounts

    lines = inputs.lines(megabytes=30)
    yield
    counts = NgramCounts.count(lines, 3, analyzer=Analyzer.whitespace())
    yield
    yield sum(summary_of_counts(counts.most_common(n=n)) for n in (1, 2, 3))


def count_ngrams_counter(inputs):
    lines = inputs.lines(megabytes=30)
    yield
    unigrams, longer = Counter(), Counter()
    for words in map(str.split, lines):
        unigrams.update(words)
        longer.update(zip(words, words[1:], strict=False))  # noqa: RUF007
        longer.update(zip(words, words[1:], words[2:], strict=False))
    yield
    yield summary_of_counts(longer.items()) + summary_of_counts(
        ((word,), count) for word, count in unigrams.items()
    )


def count_words(name, inputs, *, format="text", **options):
    from textmill import Analyzer, Corpus, NgramCounts

    corpus = Corpus(inputs.file(name)) if format == "text" else Corpus(inputs.records(name, format), "text")
    analyzer = Analyzer(**options)
    # Loads the dictionaries, as the peer does beforehand.
    analyzer("北京 東京の")
    yield
    counts = NgramCounts.count(corpus, 1, analyzer=analyzer)
    yield
    found = Counter({word: count for (word,), count in counts.most_common(n=1)})
    assert found == Counter(word for line in inputs.lines(name) for word in analyzer(line))
    yield summary_of_words(found, inputs.file(name))


def summary_of_words(counts, path):
    return {
        "words": counts.total(),
        "commonest": dict(counts.most_common(1000)),
        "MB": path.stat().st_size / 1e6,
    }


def count_words_jieba(inputs):
    import jieba

    path = inputs.file("zh")
    jieba.initialize()
    yield
    # Its own parallel mode is a pool of processes too.
    with multiprocessing.get_context("fork").Pool(inputs.threads) as pool:
        lines = path.read_text(encoding="utf-8").split("\n")
        counts = sum(
            pool.map(count_with_jieba, [lines[part :: inputs.threads] for part in range(inputs.threads)]),
            Counter(),
        )
    yield
    yield summary_of_words(Counter({word: count for word, count in counts.items() if word.isalnum()}), path)


def count_with_jieba(lines):
    import jieba

    return Counter(word for line in lines for word in jieba.cut(line.lower()))


@in_every_round
def about_the_same_words(ours, theirs):
    """We also know traditional characters, and part Latin from Han in our own way."""
    our_counts, their_counts = Counter(ours["commonest"]), Counter(theirs["commonest"])
    shared = (our_counts & their_counts).total() / max(our_counts.total(), their_counts.total())
    return shared > 0.85 and abs(ours["words"] / theirs["words"] - 1) < 0.05


WORKLOADS = [
    *tokenizer_workloads.WORKLOADS,
    *vectorizer_workloads.WORKLOADS,
    *classifier_workloads.WORKLOADS,
    Workload("count 1-3-grams, 30 MB", count_ngrams, {"Counter": count_ngrams_counter}),
    *fasttext_workloads.WORKLOADS,
    *lm_workloads.WORKLOADS,
    *search_workloads.WORKLOADS,
    *catalogue_workloads.WORKLOADS,
    *vector_workloads.WORKLOADS,
    *scale_workloads.WORKLOADS,
    *many_cores.WORKLOADS,
    Workload(
        "count words, zh", partial(count_words, "zh"), {"jieba": count_words_jieba}, about_the_same_words
    ),
    Workload("count words, en", partial(count_words, "en")),
    Workload("count words, pl", partial(count_words, "pl")),
    Workload("count words, en with stems", partial(count_words, "en", stemmer="english")),
    Workload("count words, en as JSON Lines", partial(count_words, "en", format="jsonl")),
    Workload("count words, en as CSV", partial(count_words, "en", format="csv")),
]
