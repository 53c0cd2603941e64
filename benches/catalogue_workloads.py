"""Filters and additions in indexes of millions, and matching misspelt names beside sp-matmul-rs."""

import random
import re
import time
from functools import partial

import numpy as np
from search_workloads import collection
from workload import Workload, in_every_round

MILLION = 1_000_000
NAMES = 200_000


def snippets(words, count, seed):
    starts = random.Random(seed).choices(range(len(words)), k=count)
    return [" ".join(words[start : start + 12]) for start in starts]


def seconds_for(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def filtered(inputs):
    """Each query has a filter of its own, so nothing is gained by remembering one."""
    from textmill import SearchIndex

    texts = snippets(" ".join(inputs.lines()).split(), 3 * MILLION, 0)
    shops = np.random.default_rng(0).integers(1000, size=len(texts))
    index, queries = SearchIndex(texts, metadata={"shop": shops}), collection("en", inputs)[1][:1000]
    filters = {
        "unfiltered": lambda number: None,
        "a half": lambda number: {"shop": range(number % 500, number % 500 + 500)},
        "a thousandth": lambda number: {"shop": number},
    }

    def search(where):
        return [index.search(query, where=where(number)) for number, query in enumerate(queries)]

    yield
    seconds = {
        name: min(seconds_for(partial(search, where)) for _ in range(3)) for name, where in filters.items()
    }
    yield
    found = search(filters["a thousandth"])
    assert any(found)
    assert all(shops[hit.id] == number for number, hits in enumerate(found) for hit in hits)
    plain = seconds.pop("unfiltered")
    yield {"unfiltered ms": 1000 * plain / len(queries)} | {
        name: each / plain for name, each in seconds.items()
    }


def ten_millions(with_ids, inputs):
    from textmill import SearchIndex

    words, index, seconds = " ".join(inputs.lines()).split(), SearchIndex(), []
    yield
    for number in range(10):
        ids = [f"doc-{number}-{row}" for row in range(MILLION)] if with_ids else None
        seconds.append(seconds_for(partial(index.add, snippets(words, MILLION, number), ids)))
    yield
    assert len(index) == 10 * MILLION
    yield {
        "first s": seconds[0],
        "tenth / first": seconds[-1] / seconds[0],
        "slowest / first": max(seconds) / seconds[0],
    }


def names(inputs):
    """Distinct runs of capitalized words, and each again with one or two slips of the keyboard."""
    found = re.findall(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+){1,3}\b", " ".join(inputs.lines()))
    others, lottery = list(dict.fromkeys(found))[:NAMES], random.Random(0)

    def misspelt(name):
        for _ in range(lottery.randint(1, 2)):
            at, letter = lottery.randrange(len(name) - 1), lottery.choice("abcdefghijklmnopqrstuvwxyz")
            pair = name[at : at + 2]
            name = (
                name[:at]
                + lottery.choice([pair[1], pair[::-1], letter + pair[1], letter + pair])
                + name[at + 2 :]
            )
        return name

    return [misspelt(name) for name in lottery.sample(others, len(others))], others


def match(sizes, k, inputs):
    import textmill as tm

    typed, others = names(inputs)
    yield
    found = tm.match(typed, others, k, analyzer=tm.Analyzer.char_ngrams(*sizes))
    yield
    yield np.array([hit.score for hits in found for hit in hits])


def match_by_product(sizes, k, inputs):
    import textmill as tm
    from sp_matmul_rs import sp_matmul_topn

    typed, others = names(inputs)
    vectorizer = tm.TfidfVectorizer(analyzer=tm.Analyzer.char_ngrams(*sizes), dtype=np.float32)
    yield
    vectors = vectorizer.fit_transform(typed + others)
    best = sp_matmul_topn(
        vectors[: len(typed)], vectors[len(typed) :].T, k, sort=True, n_threads=inputs.threads
    )
    yield
    yield best.data


@in_every_round
def same_cosines(ours, theirs):
    """Equal cosines may go to different names."""
    return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-5)


WORKLOADS = [
    Workload("search: filters, on 3 million documents", filtered),
    Workload("search: ten millions added", partial(ten_millions, False)),
    Workload("search: ten millions added, with ids", partial(ten_millions, True)),
    *(
        Workload(
            f"match: {title}",
            partial(match, sizes, k),
            {"our vectorizer and sp-matmul-rs": partial(match_by_product, sizes, k)},
            same_cosines,
        )
        for title, sizes, k in [
            ("the default", (2, 3), 1),
            ("trigrams", (3, 3), 1),
            ("trigrams, top 10", (3, 3), 10),
        ]
    ),
]
