"""A tokenizer's offsets and aligned batches, beside tokenizers 0.23. Faster encoders, and its 1.0, give none."""

from functools import cache, partial

import textmill as tm
import tokenizers
from tokenizer_workloads import json_file

from calls import texts
from calls.row import Row, Work, each, looped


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

    def our_batch(family, documents):
        # A new tokenizer, so that it has not seen the words.
        tokenizer = tm.Tokenizer.load(json_file(inputs, family))
        tokenizer.encode_batch(["a"], alignment=True)
        return Work(
            partial(tokenizer.encode_batch, documents(), alignment=True), lambda batch: batch.spans.tolist()
        )

    def their_batch(family, documents):
        tokenizer = tokenizers.Tokenizer.from_file(json_file(inputs, family))
        return Work(
            partial(tokenizer.encode_batch, documents()),
            lambda rows: [list(span) for row in rows for span in row.offsets],
        )

    @cache
    def documents_of(corpus):
        return inputs.documents(corpus)[:1000]

    for family in ("GPT-2", "BERT", "XLM-R", "Mistral"):
        for corpus in ("en", "pl", "zh"):
            documents = partial(documents_of, corpus)
            peers = {"tokenizers 0.23": partial(their_batch, family, documents)}
            yield Row(f"aligned batch, {family}, {corpus}", partial(our_batch, family, documents), peers)
