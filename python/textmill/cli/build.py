"""`textmill build`: a corpus in, six trained models out."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

import textmill as tm
from textmill._base.outputs import together
from textmill.cli import report
from textmill.cli.command import Decorator, command, output, require_room, scheduler_option
from textmill.cli.corpus import Input, corpus_options
from textmill.cli.show import Row, section

FILES = {
    "tokenizer": "tokenizer.json",
    "TF-IDF": "tfidf.tm",
    "search index": "search.tm",
    "n-grams": "ngrams.tm",
    "language model": "lm.tm",
    "word vectors": "vectors.tm",
}


def _count_option(name: str, default: int, low: int, high: int | None, help: str) -> Decorator:
    return click.option(name, type=click.IntRange(low, high), default=default, metavar="N", help=help)


@command("build wiki.txt.xz -o models")
@output("The folder for the models.", metavar="DIR")
@_count_option("--vocab-size", 32_000, 256, None, "The tokenizer's size.")
@_count_option("--order", 3, 1, 32, "The length of the longest n-grams.")
@_count_option("--vector-size", 100, 1, 10_000, "The length of a word vector.")
@_count_option("--min-count", 5, 1, None, "Rarer words get no vector.")
@_count_option("--epochs", 5, 1, 1_000_000, "Passes over the corpus for the vectors.")
@_count_option("--seed", 1, 0, 2**63 - 1, "For the vectors.")
@scheduler_option
@corpus_options()
def build(given: Input, output: str, force: bool, **sizes: int) -> Iterator[Row]:
    """Train one model of each main kind, and show what it learned.

    They are a BPE tokenizer, TF-IDF, a search index, n-gram counts, a language model and word vectors.

    CORPUS is a file, a folder, a glob or - for standard input: text with a document a line, or with --field,
    CSV, TSV, JSON Lines or Parquet. It may be compressed (gz, zst, xz, bz2).
    """
    paths = {stage: str(Path(output, name)) for stage, name in FILES.items()}
    if Path(output).is_dir():
        require_room(paths.values(), force, given.corpus().files)
    as_json = click.get_current_context().params["as_json"]
    with given.rereadable() as corpus, redirect_stdout(io.StringIO()) if as_json else nullcontext():
        survey = report.survey(corpus)
        # The folder is made before training, so that a bad path fails at once.
        Path(output).mkdir(parents=True, exist_ok=True)
        size = f"{survey.documents:,} documents, {survey.megabytes:,.1f} MB, on {tm.get_threads()} threads"
        section("Corpus", [(size,)])
        models, seconds = _train(corpus, survey, sizes)
    # Nothing is saved until all is trained, so that a failure leaves an earlier set of models whole.
    with together(list(paths.values())) as staged:
        for model, path in zip(models.values(), staged, strict=True):
            model.save(path)
    if as_json:
        yield from (
            {"saved": paths[stage], "model": repr(models[stage]), "seconds": seconds[stage]}
            for stage in FILES
        )
        return
    speeds = [
        (stage, f"{took:.2f} s", f"{survey.megabytes / took:,.1f} MB/s", paths[stage])
        for stage, took in seconds.items()
    ]
    section("Speed, reading included; the language model starts from the n-grams", speeds)


def _train(
    corpus: "tm.Corpus", survey: report.Survey, sizes: dict[str, int]
) -> tuple[dict[str, Any], dict[str, float]]:
    vector_options: dict[str, Any] = {
        name: sizes[name] for name in ("vector_size", "min_count", "epochs", "seed")
    }
    models: dict[str, Any] = {}
    vectorizer, seconds = tm.TfidfVectorizer(), {}
    stages: list[tuple[Callable[[], Any], Callable[[Any, report.Survey], None]]] = [
        (lambda: tm.Tokenizer.train(corpus, sizes["vocab_size"]), report.tokens),
        (lambda: vectorizer.fit(corpus), report.terms),
        (lambda: tm.SearchIndex(corpus, store_text=True), report.hits),
        (lambda: tm.NgramCounts.count(corpus, sizes["order"]), report.ngrams),
        (lambda: tm.LanguageModel.train(models["n-grams"]), report.sentences),
        (lambda: tm.Word2Vec(corpus, **vector_options), report.neighbours),
    ]
    for stage, (train, describe) in zip(FILES, stages, strict=True):
        start = time.perf_counter()
        models[stage] = train()
        seconds[stage] = time.perf_counter() - start
        describe(models[stage], survey)
    return models, seconds
