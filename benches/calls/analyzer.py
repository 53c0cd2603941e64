"""The Analyzer, beside `re`, `str.split`, PyStemmer and jieba."""

import logging
import re
from collections import Counter
from functools import partial
from itertools import chain, pairwise

import jieba
import Stemmer
import textmill as tm

from calls import texts
from calls.row import Row, each, looped

WORD = re.compile(r"\w+")
STEMMER = Stemmer.Stemmer("english")


def nearly_the_same_words(share):
    """`\\w` splits a word at a combining mark, and jieba has another dictionary."""

    def agree(ours, theirs):
        ours, theirs = Counter(chain.from_iterable(ours)), Counter(chain.from_iterable(theirs))
        return (ours & theirs).total() >= share * max(ours.total(), theirs.total())

    return agree


def with_re(items):
    return [WORD.findall(text.lower()) for text in items]


def spans_with_re(items):
    return [[(found[0], *found.span()) for found in WORD.finditer(text.lower())] for text in items]


def stems_with_pystemmer(items):
    return [STEMMER.stemWords(WORD.findall(text.lower())) for text in items]


def with_jieba(items):
    return [[word for word in jieba.cut(text.lower(), HMM=False) if word.isalnum()] for text in items]


def pairs_with_itertools(items):
    return [list(pairwise(words)) for words in items]


def rows(inputs):
    jieba.setLogLevel(logging.ERROR)

    def row(name, work, peer, run, items, share=0.995):
        theirs = {peer: lambda: looped(run, items())}
        return Row(name, lambda: work(items()), theirs, nearly_the_same_words(share))

    def words(items):
        # An Analyzer caches its words, so each round gets a new one.
        return each(tm.Analyzer(), items)

    def stems(items):
        return each(tm.Analyzer(stemmer="english"), items)

    sentences, pages = partial(texts.sentences, inputs, 10_000), partial(texts.pages, inputs)
    yield row("words of a sentence", words, "re", with_re, sentences)
    yield row("words of a sentence of pl", words, "re", with_re, partial(sentences, corpus="pl"))
    yield row("words of a page", words, "re", with_re, pages)
    yield row("words of a text of 1 MB", words, "re", with_re, lambda: ["\n".join(texts.lines(inputs, 1))])
    yield row(
        "words of a sentence of zh",
        words,
        "jieba",
        with_jieba,
        partial(texts.sentences, inputs, 500, "zh"),
        0.8,
    )
    yield row(
        "spans of a sentence", partial(each, tm.Analyzer().offsets), "re", spans_with_re, sentences, 0.99
    )
    yield row("stems of a sentence", stems, "PyStemmer", stems_with_pystemmer, sentences)
    yield Row(
        "split a sentence at whitespace",
        lambda: each(tm.Analyzer.whitespace(), sentences()),
        {"str.split": lambda: each(str.split, sentences())},
    )

    def token_lists():
        return list(map(str.split, sentences()))

    yield Row(
        "ngrams of a sentence",
        lambda: looped(lambda items: [tm.ngrams(words, 2) for words in items], token_lists()),
        {"itertools": lambda: looped(pairs_with_itertools, token_lists())},
    )
