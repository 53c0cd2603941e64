"""A tokenizer's offsets, beside tokenizers 0.23. The faster encoders, and version 1.0, give none."""

from functools import cache, partial

import textmill as tm
import tokenizers
from tokenizer_workloads import json_file

from calls import texts
from calls.row import Row, each, looped


def rows(inputs):
    @cache
    def loaded(load, family):
        return load(json_file(inputs, family))

    def ours(family, items):
        return each(loaded(tm.Tokenizer.load, family).offsets, items())

    def theirs(family, items):
        encode = loaded(tokenizers.Tokenizer.from_file, family).encode
        return looped(lambda items: [encode(text).offsets for text in items], items())

    sizes = {"a sentence": partial(texts.sentences, inputs, 500), "a page": partial(texts.pages, inputs, 20)}
    for family in ("GPT-2", "BERT"):
        for size, items in sizes.items():
            peers = {"tokenizers 0.23": partial(theirs, family, items)}
            yield Row(f"of {size}, {family}", partial(ours, family, items), peers)
