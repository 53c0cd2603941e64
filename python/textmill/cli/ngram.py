"""`textmill ngram`"""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import click

import textmill as tm
from textmill._base import default_analyzers
from textmill.cli.command import (
    COUNT,
    command,
    extension,
    gathered,
    output,
    require_room,
    saved,
    scheduler_option,
    unused,
)
from textmill.cli.corpus import Input, analyzer_options, corpus_options, unused_word_options
from textmill.cli.show import Row

_order = click.option(
    "-n", "--order", type=COUNT, default=3, metavar="N", help="The length of the longest n-grams."
)
_sentences = click.option(
    "--sentences",
    type=click.Choice(["split", "lines"]),
    help="Find them in prose, which is the default for training on it; or take each line for one.",
)
_analyzer = analyzer_options(**default_analyzers.FOR_NGRAMS)


def counts(text: str) -> list[int]:
    return list(map(int, text.replace(",", " ").split()))


def numbers(text: str) -> list[float]:
    return list(map(float, text.replace(",", " ").split()))


_ESTIMATING: dict[str, dict[str, Any]] = {
    "smoothing": {
        "type": click.Choice(["kneser-ney", "mle", "add-k", "stupid-backoff"]),
        "help": "By default kneser-ney.",
    },
    "k": {"type": float, "help": "What add-k adds to every count."},
    "prune": {"type": counts, "help": "For each length, the count up to which n-grams go, such as 0,0,1."},
    "max_vocab": {"type": COUNT, "metavar": "N", "help": "All but the commonest words count as <unk>."},
    "min_count": {"type": COUNT, "metavar": "N", "help": "So do rarer words."},
}
_DRAWING: dict[str, dict[str, Any]] = {
    "max_words": {"type": COUNT, "metavar": "N", "help": "By default 50."},
    "temperature": {"type": float, "help": "0 takes the likeliest word; by default 1."},
    "top_k": {"type": COUNT, "metavar": "N", "help": "Draw only from the likeliest words."},
    "top_p": {"type": float, "help": "Draw only from the fewest that hold this share."},
    "strength": {"type": float, "help": "Of --guide; by default 5."},
}


def load_language_model(path: str, analyzer: Any, sentences: Any = None) -> "tm.LanguageModel":
    from textmill._base.model import is_container
    from textmill.segmenters import are_same

    is_own_format = is_container(path)
    model = tm.LanguageModel.load(path, analyzer=None if is_own_format else analyzer, sentences=sentences)
    if is_own_format and analyzer is not None and not are_same(analyzer, model.analyzer):
        unused_word_options(f"{path} has its own analyzer")
    return model


@click.group(epilog="Example: textmill ngram train wiki.txt -o lm.tm")
def ngram() -> None:
    """Count n-grams; train and use language models."""


@command("ngram count wiki.txt -n 2 --top 20", ngram)
@_order
@click.option("--top", type=click.IntRange(0), default=20, metavar="N", help="How many to show; 0 for all.")
@click.option("--collocations", is_flag=True, help="Show the pairs that stand together most above chance.")
@output("Save the counts too.", required=False)
@_sentences
@scheduler_option
@_analyzer
@corpus_options()
def count(
    given: Input,
    order: int,
    top: int,
    collocations: bool,
    output: str | None,
    force: bool,
    sentences: Any,
    analyzer: Any,
) -> Iterator[Row]:
    """Show the most frequent n-grams of CORPUS."""
    given.require_room([output], force)
    if collocations and output is None and order > 2:
        unused("collocations are pairs", "order")
    counted = tm.NgramCounts.count(given.corpus(), order, analyzer=analyzer, sentences=sentences)
    if output is not None:
        counted.save(output)
    if collocations:
        return ({"ngram": pair, "score": score} for pair, score in counted.collocations(top or None))
    return ({"ngram": words, "count": times} for words, times in counted.most_common(top or None))


@command("ngram train wiki.txt -n 5 --prune 0,0,1 -o lm.tm", ngram)
@output("The model to write. A name in .arpa, compressed or not, gives ARPA.")
@_order
@gathered("estimating", _ESTIMATING)
@_sentences
@scheduler_option
@_analyzer
@corpus_options()
def train(
    given: Input,
    output: str,
    force: bool,
    order: int,
    estimating: dict[str, Any],
    sentences: Any,
    analyzer: Any,
) -> Iterator[Row]:
    """Estimate a language model from CORPUS."""
    given.require_room([output], force)
    model = tm.LanguageModel.train(
        given.corpus(), order, analyzer=analyzer, sentences=sentences, **estimating
    )
    yield _written(model, output)


def _written(model: "tm.LanguageModel", path: str) -> Row:
    if extension(path) != "arpa":
        return saved(model, path)
    model.save_arpa(path)
    return {"saved": path, "model": repr(model)}


@command("ngram mix news.tm chat.tm --tune held-out.txt -o lm.tm", ngram)
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@output("The model to write. A name in .arpa, compressed or not, gives ARPA.")
@click.option("--weights", type=numbers, help="One for each model, such as 3,1. By default they are equal.")
@click.option("--tune", metavar="FILE", help="Held-out plain text, on which the best weights are found.")
def mix(
    paths: tuple[str, ...], output: str, force: bool, weights: list[float] | None, tune: str | None
) -> Iterator[Row]:
    """Interpolate language models into one."""
    require_room([output], force, [*paths, *filter(None, [tune])])
    models = list(map(tm.LanguageModel.load, paths))
    model = tm.LanguageModel.mix(models, weights, None if tune is None else tm.Corpus(tune))
    yield _written(model, output) | {"weights": ",".join(f"{weight:.4g}" for weight in model.weights or ())}


@command("ngram score lm.tm held-out.txt --total", ngram)
@click.argument("path", metavar="MODEL")
@click.option("--total", is_flag=True, help="One perplexity for all the documents together.")
@_sentences
@_analyzer
@corpus_options(or_text=True)
def score(path: str, given: Input, total: bool, sentences: Any, analyzer: Any) -> Iterator[Row]:
    """Give each document's log10 probability and perplexity.

    MODEL is textmill's own, an ARPA file or a KenLM binary. Only the last two take options for splitting text.
    """
    model = load_language_model(path, analyzer, sentences)
    if total:
        with given.rereadable() if given.paths else nullcontext(given.texts) as texts:
            yield {"perplexity": model.perplexity(texts), "unknown_share": model.unknown_share(texts)}
        return
    for ids, some in given.batches():
        figures = zip(ids, model.score_batch(some).tolist(), model.perplexities(some).tolist(), strict=True)
        yield from (id | {"log10": log10, "perplexity": perplexity} for id, log10, perplexity in figures)


@command('ngram generate lm.tm "The king" --count 3 --seed 1', ngram)
@click.argument("path", metavar="MODEL")
@click.argument("prompt", default="")
@click.option("--count", "sentences", type=COUNT, default=1, metavar="N", help="How many sentences.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="By default, each run differs.")
@click.option("--guide", metavar="VECTORS", help="Favour the words that are near the topic so far.")
@gathered("drawing", _DRAWING)
def generate(
    path: str, prompt: str, sentences: int, seed: int | None, guide: str | None, drawing: dict[str, Any]
) -> Iterator[Row]:
    """Continue PROMPT to the end of its sentence."""
    if guide is None:
        unused("there is no --guide", "strength")
    model, vectors = tm.LanguageModel.load(path), None if guide is None else tm.KeyedVectors.load(guide)
    for number in range(sentences):
        yield {
            "text": model.generate(
                prompt, seed=None if seed is None else seed + number, guide=vectors, **drawing
            )
        }
