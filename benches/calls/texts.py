"""The texts that the areas share, from a sentence to a file."""

import re
from functools import cache

from calls.row import batches

SMALL_BATCH = 32


@cache
def lines(inputs, megabytes, corpus="en"):
    return inputs.lines(corpus, megabytes)


def file(inputs, megabytes):
    return inputs.derived(f"{megabytes}MB.txt", lambda: (f"{line}\n" for line in lines(inputs, megabytes)))


@cache
def sentences(inputs, count=2000, corpus="en"):
    """Of 20 to 200 characters."""
    parts = (
        part.strip() for line in lines(inputs, 4, corpus) for part in re.split(r"(?<=\. )|(?<=。)", line)
    )
    return [part for part in parts if 20 <= len(part) <= 200][:count]


@cache
def pages(inputs, count=100, corpus="en"):
    """Of eight paragraphs, which in en is about 3 KB."""
    return ["\n".join(page) for page in batches(lines(inputs, 8, corpus), 8)[:count]]


@cache
def tokenized(inputs, megabytes):
    """Lines of lower-case words with a space between them."""
    found = (" ".join(re.findall(r"\w+", line.lower())) for line in lines(inputs, megabytes))
    return list(filter(None, found))


def tokenized_file(inputs, megabytes):
    return inputs.derived(
        f"tokenized-{megabytes}MB.txt", lambda: (f"{line}\n" for line in tokenized(inputs, megabytes))
    )


@cache
def held_out(inputs, megabytes):
    """About 2 MB of tokenized lines that follow the first `megabytes`."""
    return tokenized(inputs, megabytes + 2)[len(tokenized(inputs, megabytes)) :]


@cache
def held_out_sentences(inputs, megabytes):
    """Of at most 20 words."""
    return [" ".join(line.split()[:20]) for line in held_out(inputs, megabytes)]


@cache
def newsgroups(inputs, split):
    """Texts and their labels."""
    from textmill import Corpus

    path = inputs.needs("classify/20newsgroups.jsonl.xz")
    records = Corpus(path, "text", label_field="label", id_field="split").records()
    chosen = [record for record in records if record.id == split][::3]
    return [record.text for record in chosen], [record.label for record in chosen]
