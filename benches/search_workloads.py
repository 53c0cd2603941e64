"""Search, beside tantivy, PISA and bm25s. Queries are timed from their strings, on one thread."""

import random
import re
import tempfile
from functools import partial

import numpy as np
from workload import Workload

QUERIES = 2000
EDITS = 1000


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


def index(inputs):
    from textmill import SearchIndex

    lines, path = inputs.lines(), inputs.scratch / "index.tm"
    yield
    built = SearchIndex(lines)
    built.save(path)
    yield
    yield {
        "documents": len(built),
        "percent of the text": 100 * path.stat().st_size / inputs.file().stat().st_size,
    }


def index_tantivy(inputs):
    import tantivy

    lines, schema = (
        inputs.lines(),
        tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build(),
    )
    folder = tempfile.mkdtemp(dir=inputs.scratch)
    yield
    built = tantivy.Index(schema, folder)
    writer = built.writer(heap_size=1_000_000_000, num_threads=inputs.threads)
    for line in lines:
        writer.add_document(tantivy.Document(text=line))
    writer.commit()
    writer.wait_merging_threads()
    built.reload()
    yield
    yield {"documents": built.searcher().num_docs}


def query(name, inputs):
    import textmill as tm

    texts, queries = collection(name, inputs)
    built = tm.SearchIndex(texts)
    tm.set_threads(1)
    built.search_batch(texts[:3])
    yield
    found = built.search_batch(queries)
    yield
    yield [[hit.id for hit in hits] for hits in found]


def query_bm25s(name, inputs):
    import bm25s
    import numba

    numba.set_num_threads(1)
    texts, queries = collection(name, inputs)
    cut = partial(bm25s.tokenize, stopwords=None, token_pattern=r"\w+", show_progress=False)
    built = bm25s.BM25(k1=1.2, b=0.75, method="lucene", backend="numba")
    built.index(cut(texts), show_progress=False)
    search = partial(built.retrieve, k=10, n_threads=1, show_progress=False)
    search(cut(texts[:3], return_ids=False))
    yield
    found = search(cut(queries, return_ids=False))
    yield
    yield found.documents.tolist()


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
    frame = pd.DataFrame({"qid": map(str, range(len(queries))), "query": queries})
    search(frame[:3])
    yield
    found = search(frame)
    yield
    hits = found.groupby("qid")["docno"].agg(list)
    yield [list(map(int, hits.get(str(number), []))) for number in range(len(queries))]


def alternate(with_adds, inputs):
    from textmill import SearchIndex

    lines, queries = collection("en", inputs)
    built = SearchIndex(lines[:-EDITS] if with_adds else lines)
    built.search(lines[0])
    yield
    for line, text in zip(lines[-EDITS:], queries, strict=False):
        if with_adds:
            built.add([line])
        built.search(text)
    yield
    yield built.search_batch(queries)


def mostly_the_same_hits(ours, theirs):
    """Each engine cuts words a little differently, and PISA has another idf."""
    return (
        np.mean([len(set(a) & set(b)) / max(len(a), 1) for a, b in zip(ours[0], theirs[0], strict=True)])
        > 0.8
    )


WORKLOADS = [
    Workload(
        "search: index",
        index,
        {"tantivy": index_tantivy},
        lambda ours, theirs: ours[0]["documents"] == theirs[0]["documents"],
    ),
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
    Workload(
        "search: an add before each query",
        partial(alternate, True),
        {"the queries alone": partial(alternate, False)},
    ),
]
