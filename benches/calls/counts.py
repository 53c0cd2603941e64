"""N-gram counts, beside Counter and gensim's Phrases."""

import pickle
from collections import Counter
from functools import cache, partial
from itertools import chain, pairwise

import textmill as tm
from gensim.models.phrases import Phrases

from calls import texts
from calls.row import Row, Work, alike, each, looped

MEGABYTES = 4
WHITESPACE = tm.Analyzer.whitespace()


def count(lines):
    return tm.NgramCounts.count(lines, 2, analyzer=WHITESPACE)


def count_with_counter(lines):
    """The words, and the pairs."""
    token_lists = list(map(str.split, lines))
    return Counter(chain.from_iterable(token_lists)), Counter(chain.from_iterable(map(pairwise, token_lists)))


def rows(inputs):
    corpus = partial(texts.tokenized, inputs, MEGABYTES)
    ours, theirs = cache(lambda: count(corpus())), cache(lambda: count_with_counter(corpus()))
    words, pairs = {"Counter": lambda: theirs()[0]}, {"Counter": lambda: theirs()[1]}

    def counting(name, lines):
        return Row(
            f"count words and pairs of {name}",
            lambda: Work(partial(count, lines()), lambda counts: dict(counts.most_common())),
            {"Counter": lambda: Work(partial(count_with_counter, lines()), lambda both: both[1])},
        )

    yield counting("32 sentences", partial(texts.sentences, inputs, texts.SMALL_BATCH))
    yield counting("4 MB", corpus)

    def unseen_words():
        """New strings for each round, as from a text that has just been split."""
        return " ".join(texts.held_out_sentences(inputs, MEGABYTES)[:1000]).split()

    def word_counts(counts):
        return looped(lambda words: [counts[word] for word in words], unseen_words())

    def pair_counts(counts):
        return looped(lambda pairs: [counts[a, b] for a, b in pairs], list(pairwise(unseen_words())))

    def has_pairs(counts):
        return looped(lambda pairs: [(a, b) in counts for a, b in pairs], list(pairwise(unseen_words())))

    def commonest(k, counts):
        # Ties go in another order.
        return Work(partial(counts.most_common, k), lambda found: [count for _, count in found])

    def merging(counts):
        return Work(lambda: counts + counts, lambda merged: dict(merged.most_common()))

    def unpickling(counts):
        saved = pickle.dumps(counts)
        return Work(lambda: pickle.loads(saved)["of", "the"])

    yield alike("look up a word", word_counts, ours, words)
    yield alike("look up a pair", pair_counts, ours, pairs)
    yield alike("a pair is in", has_pairs, ours, pairs)
    yield alike("most_common(10)", partial(commonest, 10), ours, pairs)
    yield alike("most_common()", partial(commonest, None), ours, pairs)
    yield alike("total", lambda counts: Work(counts.total), ours, pairs)
    yield alike("add two", merging, ours, pairs)
    yield alike("unpickle", unpickling, ours, pairs)

    def phrases_with_gensim():
        return Phrases(list(map(str.split, corpus()))).freeze()

    def joining(phrases):
        sentences = texts.held_out_sentences(inputs, MEGABYTES)[:1000]
        if isinstance(phrases, tm.Analyzer):
            return each(phrases, sentences)
        return looped(lambda sentences: [phrases[text.split()] for text in sentences], sentences)

    yield Row(
        "find phrases in 4 MB",
        lambda: Work(lambda: count(corpus()).phrases(), lambda found: set(map("_".join, found.phrases))),
        {"gensim": lambda: Work(phrases_with_gensim, lambda found: set(found.phrasegrams))},
    )
    yield alike(
        "join the phrases of a sentence",
        joining,
        cache(lambda: ours().phrases()),
        {"gensim": cache(phrases_with_gensim)},
    )
