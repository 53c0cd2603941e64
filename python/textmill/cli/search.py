"""`textmill search`"""

from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill._base import default_analyzers
from textmill.cli.command import COUNT, command, gathered, output, saved, unused
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row

_SCORING: dict[str, dict[str, Any]] = {
    "scoring": {"type": click.Choice(["bm25", "tfidf"]), "help": "By default bm25."},
    "k1": {"type": float, "help": "BM25's; by default 1.2."},
    "b": {"type": float, "help": "BM25's; by default 0.75."},
}


@click.group(epilog='Example: textmill search query index.tm "świetny film"')
def search() -> None:
    """Index documents, and find those that match a query."""


@command("search index reviews.csv --field text -o index.tm", search)
@output("The index to write.")
@click.option("--no-text", is_flag=True, help="Keep no texts; hits then have only ids.")
@click.option("--add-to", metavar="INDEX", help="Start from this index, with its options.")
@click.option(
    "--replace", type=bool, default=False, help="There, whether a new document may replace one with its id."
)
@gathered("scoring", _SCORING)
@analyzer_options(**default_analyzers.FOR_SEARCH)
@corpus_options()
def index(
    given: Input,
    output: str,
    force: bool,
    no_text: bool,
    replace: bool,
    add_to: str | None,
    scoring: dict[str, Any],
    analyzer: Any,
) -> Iterator[Row]:
    """Make a search index of CORPUS."""
    given.require_room([output], force)
    if add_to is not None and (scoring or analyzer or no_text):
        raise click.UsageError("--add-to keeps that index's options, and takes no others")
    if add_to is None:
        unused("a new index has no documents; it goes with --add-to", "replace")
    made = (
        tm.SearchIndex.load(add_to)
        if add_to is not None
        else tm.SearchIndex(analyzer=analyzer, store_text=not no_text, **scoring)
    )
    made.add(given.corpus(), replace=replace)
    yield saved(made, output)


@command('search query index.tm "świetny film" -k 5', search)
@click.argument("path", metavar="INDEX")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option("-k", type=COUNT, default=10, metavar="N", help="The most hits for each query.")
@click.option("--expand", metavar="VECTORS", help="Add each word's nearest neighbours to the query.")
def query(path: str, queries: tuple[str, ...], k: int, expand: str | None) -> Iterator[Row]:
    """Show the best documents for each QUERY; - reads a query a line from standard input."""
    opened, vectors = tm.SearchIndex.load(path), None if expand is None else tm.KeyedVectors.load(expand)
    given = Input(("-",), (), {"format": "text"}) if queries == ("-",) else Input((), queries, {})
    has_texts = opened.stores_text
    for _, texts in given.batches():
        for text, hits in zip(texts, opened.search_batch(texts, k, expand=vectors), strict=True):
            for hit in hits:
                yield {"query": text} | hit._asdict() | ({"text": opened.text(hit.id)} if has_texts else {})
