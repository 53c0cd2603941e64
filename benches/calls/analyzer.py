"""The Analyzer, beside `re`, `str.split`, PyStemmer and jieba."""

import logging
import re
from collections import Counter
from functools import partial
from itertools import chain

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


def ngrams_with_zip(items):
    return [list(zip(words, words[1:], strict=False)) for words in items]  # noqa: RUF007


def rows(inputs):
    jieba.setLogLevel(logging.ERROR)

    def row(name, call, items, peer, run, share=0.995):
        theirs = {peer: lambda: looped(run, items())}
        return Row(name, lambda: each(call, items()), theirs, nearly_the_same_words(share))

    sentences, pages = partial(texts.sentences, inputs), partial(texts.pages, inputs)
    words = tm.Analyzer()
    yield row("words of a sentence", words, sentences, "re", with_re)
    yield row("words of a sentence of pl", words, partial(sentences, corpus="pl"), "re", with_re)
    yield row("words of a page", words, pages, "re", with_re)
    yield row("words of a text of 1 MB", words, lambda: ["\n".join(texts.lines(inputs, 1))], "re", with_re)
    yield row("words of a sentence of zh", words, partial(sentences, 500, "zh"), "jieba", with_jieba, 0.8)
    yield row("spans of a sentence", words.offsets, sentences, "re", spans_with_re, 0.99)
    yield row(
        "stems of a sentence", tm.Analyzer(stemmer="english"), sentences, "PyStemmer", stems_with_pystemmer
    )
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
        {"zip": lambda: looped(ngrams_with_zip, token_lists())},
    )
