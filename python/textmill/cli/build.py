"""`textmill build`: a corpus in, four trained models out."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import textmill as tm
from textmill.cli import report
from textmill.cli.corpus import corpus_options, open_corpus
from textmill.cli.show import section

FILES = {
    "tokenizer": "tokenizer.json",
    "TF-IDF": "tfidf.tm",
    "n-grams": "ngrams.tm",
    "word vectors": "vectors.tm",
}


def _count_option(name: str, default: int, low: int, high: int | None, help: str) -> Callable[[Any], Any]:
    return click.option(
        name, type=click.IntRange(low, high), default=default, show_default=True, metavar="N", help=help
    )


@click.command(epilog="Example: textmill build wiki.txt.xz -o models")
@click.argument("paths", metavar="CORPUS...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the models.",
)
@corpus_options
@click.option("--force", is_flag=True, help="Replace models that are already in DIR.")
@_count_option("--vocab-size", 32_000, 256, None, "The tokenizer's size.")
@_count_option("--order", 3, 1, 32, "The length of the longest n-grams.")
@_count_option("--vector-size", 100, 1, 10_000, "The length of a word vector.")
@_count_option("--min-count", 5, 1, None, "Rarer words get no vector.")
@_count_option("--epochs", 5, 1, 1_000_000, "Passes over the corpus for the vectors.")
@_count_option("--seed", 1, 0, 2**63 - 1, "For the vectors.")
@click.option("--threads", type=int, metavar="N", help="By default, all cores.")
def build(
    paths: tuple[str, ...],
    reading: dict[str, Any],
    output: Path,
    force: bool,
    threads: int | None,
    **sizes: int,
) -> None:
    """Train a BPE tokenizer, TF-IDF, n-gram counts and word vectors.

    CORPUS is a file, a folder, a glob or - for standard input: text with a document a line, or with --field,
    CSV, TSV, JSON Lines or Parquet. It may be compressed (gz, zst, xz, bz2).
    """
    tm.set_threads(threads)
    taken = [name for name in FILES.values() if (output / name).exists()]
    if taken and not force:
        raise tm.InputError(f"{output / taken[0]} exists; pass --force to replace it")
    with open_corpus(paths, reading) as corpus:
        survey = report.survey(corpus)
        # Before training, so that a folder that cannot be written costs no wait.
        output.mkdir(parents=True, exist_ok=True)
        section(
            "Corpus",
            [(f"{survey.documents:,} documents, {survey.megabytes:,.1f} MB, on {tm.get_threads()} threads",)],
        )
        models, seconds = _train(corpus, survey, sizes)
    # After training, so that a failure there leaves an earlier set of models whole.
    for stage, model in models.items():
        model.save(output / FILES[stage])
    speeds = [
        (stage, f"{took:.2f} s", f"{survey.megabytes / took:,.1f} MB/s", str(output / FILES[stage]))
        for stage, took in seconds.items()
    ]
    section("Speed, reading included", speeds)


def _train(
    corpus: "tm.Corpus", survey: report.Survey, sizes: dict[str, int]
) -> tuple[dict[str, Any], dict[str, float]]:
    vector_options: dict[str, Any] = {
        name: sizes[name] for name in ("vector_size", "min_count", "epochs", "seed")
    }
    vectorizer = tm.TfidfVectorizer()
    stages: list[tuple[Callable[[], Any], Callable[[Any, report.Survey], None]]] = [
        (lambda: tm.Tokenizer.train(corpus, sizes["vocab_size"]), report.tokens),
        (lambda: vectorizer.fit(corpus), report.terms),
        (lambda: tm.NgramCounts.count(corpus, sizes["order"]), report.ngrams),
        (lambda: tm.Word2Vec(corpus, **vector_options), report.neighbours),
    ]
    models, seconds = {}, {}
    for stage, (train, describe) in zip(FILES, stages, strict=True):
        start = time.perf_counter()
        models[stage] = train()
        seconds[stage] = time.perf_counter() - start
        describe(models[stage], survey)
    return models, seconds
