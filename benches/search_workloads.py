"""Search, beside tantivy, PISA and bm25s. Queries are timed from their strings, the top 10 on one thread."""

import math
import random
import re
import time
from functools import partial

import numpy as np
from workload import Workload, in_every_round, overlap

QUERIES = 2000
EDITS = 1000
PARAGRAPHS = 500


def collection(name, inputs):
    """Documents, and queries: SciFact's, or 3 to 10 consecutive words of some line."""
    if name == "SciFact":
        from textmill import BeirSet

        beir = BeirSet(inputs.needs("search/scifact"), "train")
        return beir.texts, list(beir.queries.values())
    lines, lottery, queries = inputs.lines(), random.Random(0), []
    while len(queries) < QUERIES:
        words, length = re.findall(r"\w+", lottery.choice(lines).lower()), lottery.randint(3, 10)
        if len(words) >= length:
            start = lottery.randint(0, len(words) - length)
            queries.append(" ".join(words[start : start + length]))
    return lines, queries


def probe_words(inputs):
    return sorted({text.split()[0] for text in collection("en", inputs)[1][:300]})


def index(inputs):
    from textmill import SearchIndex

    lines, path = inputs.lines(), inputs.output / "index.tm"
    yield
    built = SearchIndex(lines)
    built.save(path)
    yield
    saved = SearchIndex.load(path)
    yield {
        "documents": len(saved),
        "frequencies": [len(saved.search(word, len(lines))) for word in probe_words(inputs)],
        "percent of the text": 100 * path.stat().st_size / inputs.file().stat().st_size,
    }


def index_tantivy(inputs):
    import tantivy

    lines = inputs.lines()
    schema = tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build()
    yield
    built = tantivy.Index(schema, str(inputs.output))
    writer = built.writer(heap_size=1_000_000_000, num_threads=inputs.threads)
    for line in lines:
        writer.add_document(tantivy.Document(text=line))
    writer.commit()
    writer.wait_merging_threads()
    yield
    saved = tantivy.Index.open(str(inputs.output)).searcher()
    yield {
        "documents": saved.num_docs,
        "frequencies": [saved.doc_freq("text", word) for word in probe_words(inputs)],
    }


def ids(found):
    return [[hit.id for hit in hits] for hits in found]


def query(name, inputs):
    import textmill as tm

    texts, queries = collection(name, inputs)
    built = tm.SearchIndex(texts)
    tm.set_threads(1)
    built.search_batch(texts[:3])
    yield
    found = built.search_batch(queries)
    yield
    yield ids(found)


def query_bm25s(name, inputs):
    yield from retrieve(*collection(name, inputs), 10, 1)


def retrieve(texts, queries, k, threads):
    import bm25s
    import numba

    numba.set_num_threads(threads)
    cut = partial(bm25s.tokenize, stopwords=None, token_pattern=r"\w+", show_progress=False)
    built = bm25s.BM25(k1=1.2, b=0.75, method="lucene", backend="numba")
    built.index(cut(texts), show_progress=False)
    search = partial(built.retrieve, k=min(k, len(texts)), n_threads=threads, show_progress=False)
    search(cut(texts[:3], return_ids=False))
    yield
    found = search(cut(queries, return_ids=False))
    yield
    # It fills up short lists with documents that do not match.
    yield [rows[scores > 0].tolist() for rows, scores in zip(found.documents, found.scores, strict=True)]


def broad_queries(name, as_paragraphs, inputs):
    texts, queries = collection(name, inputs)
    if as_paragraphs:
        long_texts = [text for text in texts if len(text) > 300] or texts
        queries = random.Random(0).choices(long_texts, k=PARAGRAPHS)
    return texts, queries


def rank(method, name, as_paragraphs, k, inputs):
    from textmill import SearchIndex

    texts, queries = broad_queries(name, as_paragraphs, inputs)
    search = getattr(SearchIndex(texts), method)
    search(texts[:3])
    yield
    found = search(queries, k)
    yield
    yield ids(found) if method == "search_batch" else [rows[rows >= 0].tolist() for rows in found[0]]


def rank_bm25s(name, as_paragraphs, k, inputs):
    yield from retrieve(*broad_queries(name, as_paragraphs, inputs), k, inputs.threads)


def growth(work, inputs):
    """How much longer the same work takes in an index of ten times the size."""
    from textmill import SearchIndex

    words = " ".join(inputs.lines(megabytes=12)).split()
    seconds = []
    yield
    for size in (200_000, 2_000_000):
        starts = random.Random(0).choices(range(len(words)), k=size)
        built = SearchIndex(" ".join(words[start : start + 8]) for start in starts)
        # The first round builds the lazy tables.
        for round in range(2):
            start = time.perf_counter()
            work(built, size, round, words)
            elapsed = time.perf_counter() - start
        seconds.append(elapsed)
    yield
    yield {"times as long": seconds[1] / seconds[0]}


def search_allowed(built, size, round, words):
    allowed = range(0, size, size // 1000)
    for start in range(0, 1000, 5):
        assert all(
            hit.id in allowed for hit in built.search(" ".join(words[start : start + 5]), allowed=allowed)
        )


def add_with_ids(built, size, round, words):
    for start in range(0, 20_000, 100):
        built.add(words[start : start + 100], [f"{round}-{start + number}" for number in range(100)])
    assert f"{round}-0" in built


def query_pisa(algorithm, inputs):
    import pandas as pd
    from pyterrier_pisa import PisaIndex

    texts, queries = collection("en", inputs)
    built = PisaIndex(
        str(inputs.scratch / "pisa"), text_field="text", stemmer="none", stops="none", threads=inputs.threads
    )
    if not built.built():
        built.index({"docno": str(id), "text": text} for id, text in enumerate(texts))
    search = built.bm25(k1=1.2, b=0.75, num_results=10, threads=1, query_algorithm=algorithm)

    def frame(queries):
        return pd.DataFrame({"qid": map(str, range(len(queries))), "query": queries})

    search(frame(queries[:3]))
    yield
    found = search(frame(queries))
    yield
    hits = found.groupby("qid")["docno"].agg(list)
    yield [list(map(int, hits.get(str(number), []))) for number in range(len(queries))]


def alternate(with_adds, inputs):
    from textmill import SearchIndex

    lines, queries = collection("en", inputs)
    built = SearchIndex(lines[:-EDITS] if with_adds else lines)
    built.search(lines[0])
    yield
    found = []
    for line, text in zip(lines[-EDITS:], queries, strict=False):
        if with_adds:
            built.add([line])
        found.append(built.search(text))
    yield
    yield ids(found), [list(hits) for hits in built.search_batch(queries)]


@in_every_round
def alike_indexes(ours, theirs):
    """Each engine splits words a little differently, so some words' document frequencies differ."""
    pairs = zip(ours["frequencies"], theirs["frequencies"], strict=True)
    close = np.mean([math.isclose(our, their, rel_tol=0.05) for our, their in pairs])
    return ours["documents"] == theirs["documents"] and close > 0.9


def shared_hits(ours, theirs):
    return np.mean([overlap(our, their) for our, their in zip(ours, theirs, strict=True)])


@in_every_round
def mostly_the_same_hits(ours, theirs):
    """Each engine splits words a little differently, and PISA has another idf."""
    return shared_hits(ours, theirs) > 0.8


@in_every_round
def same_in_the_end(growing, whole):
    """The timed queries miss the documents that are still to come. Once all are in, the indexes must agree."""
    (timed, final), (whole_timed, whole_final) = growing, whole
    return shared_hits(timed, whole_timed) > 0.8 and timed[-1] == whole_timed[-1] and final == whole_final


WORKLOADS = [
    Workload("search: index", index, {"tantivy": index_tantivy}, alike_indexes),
    Workload(
        "search: top 10",
        partial(query, "en"),
        {"bm25s": partial(query_bm25s, "en")}
        | {
            f"PISA {name}": partial(query_pisa, name)
            for name in ("block_max_maxscore", "maxscore", "block_max_wand")
        },
        mostly_the_same_hits,
    ),
    Workload(
        "search: top 10, SciFact",
        partial(query, "SciFact"),
        {"bm25s": partial(query_bm25s, "SciFact")},
        mostly_the_same_hits,
    ),
    *(
        Workload(
            f"search: {title}, {name}",
            partial(rank, method, name, as_paragraphs, k),
            {"bm25s": partial(rank_bm25s, name, as_paragraphs, k)},
            mostly_the_same_hits,
        )
        for title, method, as_paragraphs, k in [
            ("top 1,000 as arrays", "search_arrays", False, 1000),
            ("top 1,000 as hits", "search_batch", False, 1000),
            ("paragraphs as queries", "search_batch", True, 10),
        ]
        for name in ("en", "SciFact")
    ),
    Workload("search: 1,000 allowed ids, in ten times the index", partial(growth, search_allowed)),
    Workload("search: adding, to ten times the index", partial(growth, add_with_ids)),
    Workload(
        "search: an add before each query",
        partial(alternate, True),
        {"the queries alone": partial(alternate, False)},
        same_in_the_end,
    ),
]
