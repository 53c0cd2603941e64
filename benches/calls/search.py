"""BM25, beside bm25s and tantivy. A query is timed from its string to its hits' ids and scores."""

import sys
from functools import cache, partial
from pathlib import Path

import bm25s
import tantivy
import textmill as tm
from search_workloads import shared_hits

from calls import texts
from calls.row import Row, Work, batches, each, program, textmill_program

MEGABYTES = 8
SCHEMA = tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build()
bm25s_words = partial(bm25s.tokenize, stopwords=None, token_pattern=r"\w+", show_progress=False)


def mostly_the_same_hits(ours, theirs):
    """Each engine splits words a little differently, and tantivy rounds the documents' lengths."""
    return shared_hits(ours, theirs) > 0.8


def index_bm25s(lines):
    index = bm25s.BM25(k1=1.2, b=0.75, method="lucene", backend="numba")
    index.index(bm25s_words(lines), show_progress=False)
    return index


def index_tantivy(lines):
    index = tantivy.Index(SCHEMA)
    # One thread keeps the documents in order, so that a hit's address is its line.
    writer = index.writer(heap_size=500_000_000, num_threads=1)
    for line in lines:
        writer.add_document(tantivy.Document(text=line))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def search_textmill(index, k, query_batches):
    def ids(found):
        return [[hit.id for hit in hits] for hits in found]

    if len(query_batches[0]) == 1:
        return each(partial(index.search, k=k), [query for (query,) in query_batches])._replace(
            comparable=ids
        )
    work = each(partial(index.search_batch, k=k), query_batches)
    return work._replace(comparable=lambda results: [row for found in results for row in ids(found)])


def search_bm25s(threads, index, k, query_batches):
    def search(queries):
        return index.retrieve(
            bm25s_words(queries, return_ids=False), k=k, n_threads=threads, show_progress=False
        )

    def ids(results):
        # It fills up short lists with documents that do not match.
        return [rows[scores > 0].tolist() for found in results for rows, scores in zip(*found, strict=True)]

    # The first call compiles.
    search(["the"])
    return each(search, query_batches)._replace(comparable=ids)


def search_tantivy(index, k, query_batches):
    searcher = index.searcher()

    def search(queries):
        return [searcher.search(index.parse_query(query, ["text"]), k, count=False).hits for query in queries]

    def ids(results):
        return [[address.doc for _, address in hits] for found in results for hits in found]

    return each(search, query_batches)._replace(comparable=ids)


def rows(inputs):
    corpus = partial(texts.lines, inputs, MEGABYTES)
    engines = {
        "textmill": (tm.SearchIndex, search_textmill),
        "bm25s": (index_bm25s, partial(search_bm25s, inputs.threads)),
        "tantivy": (index_tantivy, search_tantivy),
    }

    def row(name, side, peers=("bm25s", "tantivy")):
        return Row(
            name,
            partial(side, "textmill"),
            {peer: partial(side, peer) for peer in peers},
            mostly_the_same_hits,
        )

    @cache
    def built(engine):
        return engines[engine][0](corpus())

    @cache
    def queries(words, count):
        return [" ".join(line.split()[:words]) for line in texts.held_out(inputs, MEGABYTES)[:count]]

    def searching(words, k, size, count, engine):
        return engines[engine][1](built(engine), k, batches(queries(words, count), size))

    def first_hits(engine, index):
        work = engines[engine][1](index, 10, [queries(6, 50)])
        return work.comparable(work.run())

    def indexing(lines, engine):
        return Work(partial(engines[engine][0], lines()), partial(first_hits, engine))

    yield row("top 10 of a query", partial(searching, 6, 10, 1, 200))
    yield row("top 1,000 of a query", partial(searching, 6, 1000, 1, 50))
    # tantivy counts a repeated word of a query once, so it finds other hits for a paragraph.
    yield row("top 10 of a paragraph", partial(searching, 200, 10, 1, 50), ["bm25s"])
    yield row("top 10 of 32 queries", partial(searching, 6, 10, 32, 320))
    yield row("top 10 of 1,000 queries", partial(searching, 6, 10, 1000, 1000))
    yield row("top 1,000 of 200 queries", partial(searching, 6, 1000, 200, 200))
    yield row("top 10 of 200 paragraphs", partial(searching, 200, 10, 200, 200), ["bm25s"])
    yield row("index 100 sentences", partial(indexing, partial(texts.sentences, inputs, 100)))
    yield row("index 8 MB", partial(indexing, corpus))

    def opening(engine):
        path = inputs.output / "index"
        built(engine).save(path)
        load = tm.SearchIndex.load if engine == "textmill" else partial(bm25s.BM25.load, show_progress=False)
        # With a first query, so that nothing can be put off.
        return Work(lambda: first_hits(engine, load(path)))

    yield row("open an index and answer 50 queries", opening, ["bm25s"])

    def index_command(engine):
        path, output = texts.file(inputs, MEGABYTES), inputs.output / "index"
        if engine == "bm25s":
            program_path = Path(sys.executable).with_name("bm25")
            return program(
                program_path,
                "index",
                path,
                "-o",
                output,
                comparable=lambda _: bm25s.BM25.load(output).scores["num_docs"],
            )
        options = ["--stemmer", "english", "--stop-words", "english", "-o", output]
        return textmill_program("search", "index", path, *options, comparable=lambda _: len(tm.load(output)))

    # Both commands stem, drop stop words and keep the texts. Their stop lists differ, so only sizes are compared.
    yield Row(
        "command: index 8 MB", partial(index_command, "textmill"), {"bm25s": partial(index_command, "bm25s")}
    )
