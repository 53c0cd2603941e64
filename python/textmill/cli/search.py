"""`textmill search` and `textmill match`"""

from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill._base import default_analyzers
from textmill.cli.command import COUNT, command, gathered, output, saved, unused
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row


def _weight(given: str) -> tuple[str, float]:
    name, _, weight = given.rpartition("=")
    return name, float(weight)


_SCORING: dict[str, dict[str, Any]] = {
    "scoring": {"type": click.Choice(["bm25", "tfidf"]), "help": "By default bm25."},
    "k1": {"type": float, "help": "BM25's; by default 1.2."},
    "b": {"type": float, "help": "BM25's; by default 0.75."},
    "ngram_range": {"type": (int, int), "metavar": "LOW HIGH", "help": "With 1 2, word order counts."},
    "weight": {
        "type": _weight,
        "metavar": "FIELD=N",
        "multiple": True,
        "help": "Rank each --field apart, by BM25F. The others weigh 1.",
    },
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
@click.option("--metadata", metavar="NAME", multiple=True, help="A column or key to filter by.")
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
    metadata: tuple[str, ...],
    scoring: dict[str, Any],
    analyzer: Any,
) -> Iterator[Row]:
    """Make a search index of CORPUS."""
    given.require_room([output], force)
    if add_to is not None and (scoring or analyzer or no_text):
        raise click.UsageError("--add-to keeps that index's options, and takes no others")
    if add_to is None:
        unused("a new index has no documents; it goes with --add-to", "replace")
        made = _new_index(given, analyzer, not no_text, **scoring)
    else:
        made = tm.SearchIndex.load(add_to)
    made.add(given.corpus(), metadata=list(metadata) or None, replace=replace)
    yield saved(made, output)


def _new_index(
    given: Input, analyzer: Any, store_text: bool, weight: tuple[tuple[str, float], ...] = (), **scoring: Any
) -> "tm.SearchIndex":
    fields = dict.fromkeys(given.reading.get("field", ()), 1.0)
    for name, _ in weight:
        if name not in fields:
            raise click.UsageError(f"--weight is for {name!r}, which no --field names")
    return tm.SearchIndex(
        fields=fields | dict(weight) if weight else None,
        language=analyzer.options["language"] if isinstance(analyzer, tm.Analyzer) else None,
        analyzer=analyzer,
        store_text=store_text,
        **scoring,
    )


@command('search query index.tm "świetny film" -k 5', search)
@click.argument("path", metavar="INDEX")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option("-k", type=COUNT, default=10, metavar="N", help="The most hits for each query.")
@click.option("--expand", metavar="VECTORS", help="Add each word's nearest neighbours to the query.")
@click.option(
    "--where", metavar="KEY=VALUE", multiple=True, help="Only with this metadata; repeat a key for a set."
)
@click.option(
    "--range",
    "ranges",
    type=(str, str, str),
    metavar="KEY LOW HIGH",
    multiple=True,
    help="Only from LOW up to, but without, HIGH; - leaves an end open.",
)
@click.option(
    "--snippet", type=COUNT, metavar="N", help="Show each hit's best N characters, not its whole text."
)
def query(
    path: str,
    queries: tuple[str, ...],
    k: int,
    expand: str | None,
    where: tuple[str, ...],
    ranges: tuple[tuple[str, str, str], ...],
    snippet: int | None,
) -> Iterator[Row]:
    """Show the best documents for each QUERY; - reads a query a line from standard input."""
    opened, vectors = tm.SearchIndex.load(path), None if expand is None else tm.KeyedVectors.load(expand)
    given = Input(("-",), (), {"format": "text"}) if queries == ("-",) else Input((), queries, {})
    has_texts, conditions = opened.stores_text, _conditions(where, ranges)
    if not has_texts:
        unused("the index was made with --no-text", "snippet")
    for _, texts in given.batches():
        for text, hits in zip(
            texts, opened.search_batch(texts, k, where=conditions, expand=vectors), strict=True
        ):
            for hit in hits:
                row = {"query": text} | hit._asdict()
                if metadata := opened.metadata(hit.id):
                    row["metadata"] = metadata
                if snippet is not None:
                    passage = opened.snippet(hit.id, text, length=snippet)
                    row |= {"spans": [list(span) for span in passage.spans], "snippet": passage.text}
                elif has_texts:
                    row["text"] = opened.text(hit.id)
                yield row


def _conditions(where: tuple[str, ...], ranges: tuple[tuple[str, str, str], ...]) -> dict[str, Any]:
    from textmill.search.metadata import from_cells

    conditions: dict[str, Any] = {}
    for given in where:
        key, equals, value = given.partition("=")
        if not equals:
            raise click.UsageError(f"--where takes KEY=VALUE, not {given!r}")
        conditions.setdefault(key, []).extend([value] if value else ["", None])
    for key, *ends in ranges:
        if key in conditions:
            raise click.UsageError(f"--range is for {key!r}, which has a condition already")
        if ends == ["-", "-"]:
            raise click.UsageError("--range needs LOW or HIGH")
        conditions[key] = slice(*from_cells([None if end == "-" else end for end in ends]))
    return conditions


@command("match customers.csv --field name --others register.csv --min-score 0.6")
@click.option("--others", metavar="CORPUS", help="Where to look. By default in CORPUS itself.")
@click.option("--others-field", metavar="NAME", help="By default --field; '' for plain text.")
@click.option("--others-id-field", metavar="NAME", help="By default --id-field.")
@click.option("-k", type=COUNT, default=1, metavar="N", help="The most matches for each name.")
@click.option("--min-score", type=float, default=0.0, help="The least cosine, from 0 to 1.")
@analyzer_options()
@corpus_options(or_text=True)
def match(
    given: Input,
    others: str | None,
    others_field: str | None,
    others_id_field: str | None,
    k: int,
    min_score: float,
    analyzer: Any,
) -> Iterator[Row]:
    """Find the nearest spellings of each name in CORPUS. One with no match has a row of its own too."""
    ids, names = _listed(given)
    if others is None:
        unused("it goes with --others", "others_field", "others_id_field")
        other_ids, other_names = ids, names
    else:
        other_ids, other_names = _others(others, given.reading, others_field, others_id_field)
    found = tm.match(
        names, None if others is None else other_names, k, min_score=min_score, analyzer=analyzer
    )
    for id, name, hits in zip(ids, names, found, strict=True):
        matches: list[tuple[Any, ...]] = [
            (other_ids[int(row)], other_names[int(row)], score) for row, score in hits
        ]
        for other_id, other, score in matches or [(None, None, None)]:
            yield {"id": id, "name": name, "match_id": other_id, "match": other, "score": score}


def _others(
    path: str, reading: dict[str, Any], field: str | None, id_field: str | None
) -> tuple[list[Any], list[str]]:
    """They are read as CORPUS is, but for their own fields."""
    if field == "":
        reading = {option: reading[option] for option in reading.keys() & {"encoding", "errors"}}
    own = {option: value for option, value in [("field", field), ("id_field", id_field)] if value}
    try:
        return _listed(Input((path,), (), reading | own))
    except tm.InputError as error:
        if field is not None or "field" not in str(error):
            raise
        raise tm.InputError(
            f"{error}. --others-field names this file's column, or is '' for plain text"
        ) from None


def _listed(given: Input) -> tuple[list[Any], list[str]]:
    batches = list(given.batches())
    return [row["id"] for rows, _ in batches for row in rows], [
        text for _, texts in batches for text in texts
    ]
