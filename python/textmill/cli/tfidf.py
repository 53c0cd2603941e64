"""`textmill tfidf`"""

import io
from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill._base import default_analyzers
from textmill._base.outputs import named, together
from textmill.cli.command import COUNT, MODEL_FILE, command, gathered, output, scheduler_option, unused
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row


def count_or_share(text: str) -> float:
    return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)


_FITTING: dict[str, dict[str, Any]] = {
    "ngram_range": {"type": (int, int), "metavar": "MIN MAX", "help": "The lengths of the terms, in words."},
    "min_df": {
        "type": count_or_share,
        "help": "The fewest documents that a term may be in, or with a point a share.",
    },
    "max_df": {"type": count_or_share, "help": "The most."},
    "max_features": {"type": COUNT, "metavar": "N", "help": "Keep only the commonest terms."},
    "sublinear_tf": {"is_flag": True, "help": "Weigh a count as 1 + ln(count)."},
}


@command("tfidf reviews.csv --field text --top 5")
@click.option("--top", type=COUNT, default=10, metavar="N", help="How many terms to show for each document.")
@output("Save the vectorizer, and show no terms.", required=False)
@click.option(
    "--matrix", metavar="FILE", help="Save the matrix, for scipy.sparse.load_npz, and show no terms."
)
@click.option(
    "--model", type=MODEL_FILE, metavar="FILE", help="Use this saved vectorizer, and do not fit one."
)
@click.option("--counts", is_flag=True, help="Plain counts: a bag of words.")
@gathered("fitting", _FITTING)
@analyzer_options(**default_analyzers.FOR_VECTORIZERS)
@scheduler_option
@corpus_options()
def tfidf(
    given: Input, top: int, output: str | None, force: bool, matrix: str | None, **choices: Any
) -> Iterator[Row]:
    """Weigh each document's terms by TF-IDF."""
    given.require_room([output, matrix], force)
    if output is not None or matrix is not None:
        unused("with --output or --matrix, no terms are shown", "top")
    with given.rereadable() as corpus:
        vectorizer = _fitted(corpus, **choices)
        if output is not None or matrix is not None:
            yield from _save(vectorizer, corpus, output, matrix)
            return
        for ids, texts in given.batches(corpus):
            for id, terms in zip(ids, vectorizer.top_terms(texts, top), strict=True):
                yield id | {"terms": {str(term): weight for term, weight in terms}}


def _save(
    vectorizer: "tm.CountVectorizer", corpus: "tm.Corpus", output: str | None, matrix: str | None
) -> list[Row]:
    """The matrix's columns are the vectorizer's terms, so the two files change together."""
    from scipy.sparse import save_npz

    from textmill._base.model import container_path, write_bytes

    paths = [] if output is None else [container_path(output)]
    paths += [] if matrix is None else [named(matrix, "a sparse matrix", ".npz")]
    results: list[Row] = []
    with together(paths) as staged:
        if output is not None:
            vectorizer.save(staged[0])
            results.append({"saved": output, "model": repr(vectorizer)})
        if matrix is not None:
            rows, contents = vectorizer.transform(corpus), io.BytesIO()
            save_npz(contents, rows, compressed=False)
            write_bytes(staged[-1], contents.getvalue())
            size = f"a matrix of {rows.shape[0]} documents and {rows.shape[1]} terms"
            results.append({"saved": matrix, "model": size})
    return results


def _fitted(
    corpus: "tm.Corpus", model: str | None, counts: bool, fitting: dict[str, Any], analyzer: Any
) -> "tm.CountVectorizer":
    if model is not None:
        if fitting or analyzer or counts:
            raise click.UsageError("--model is fitted already, so it takes no option for fitting")
        if not isinstance(vectorizer := tm.load(model), tm.CountVectorizer):
            raise tm.InputError(f"{model} holds a {type(vectorizer).__name__}, not a vectorizer")
        return vectorizer
    if counts and "sublinear_tf" in fitting:
        raise click.UsageError("--sublinear-tf conflicts with --counts")
    return (tm.CountVectorizer if counts else tm.TfidfVectorizer)(analyzer=analyzer or "word", **fitting).fit(
        corpus
    )
