"""`textmill info` and `textmill explore`: looking at saved models."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import click

import textmill as tm
from textmill.cli.command import COUNT, command, output, require_room
from textmill.cli.show import Row

# This many lines reach past any preamble to an ARPA file's header.
LINES_TO_TELL = 200


@command("info models/vectors.tm")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
def info(paths: tuple[str, ...]) -> Iterator[Row]:
    """Check a model's file, and say what it holds.

    FILE is one of textmill's, a tokenizer, a fastText model, an ARPA file, a KenLM binary, or word vectors.
    """
    for path in paths:
        model = _opened(path)
        segmenter = getattr(getattr(model, "wv", model), "analyzer", None)
        yield {
            "file": path,
            "kind": type(model).__name__,
            "bytes": os.path.getsize(path) if os.path.isfile(path) else None,
            "model": repr(model),
            "analyzer": None if segmenter is None or isinstance(segmenter, str) else repr(segmenter),
        }


def _is_arpa(path: str) -> bool:
    start = islice(tm.Corpus(path, format="text", encoding="latin-1"), LINES_TO_TELL)
    try:
        return "\\data\\" in map(str.strip, start)
    except tm.InputError:
        # The file is not text. It may be in word2vec's binary format.
        return False


def _opened(path: str) -> Any:
    from textmill._base.model import is_container, is_fasttext, is_kenlm_binary, is_tokenizer

    if is_tokenizer(path) or is_container(path) or is_fasttext(path) or is_kenlm_binary(path):
        return tm.load(path)
    try:
        return tm.LanguageModel.load(path) if _is_arpa(path) else tm.KeyedVectors.load(path)
    except tm.Error as error:
        raise tm.FormatError(
            f"{path} is no model of textmill's, and no sound ARPA or vector file: {error}"
        ) from None


@command("explore models -t gpt2.json")
@click.argument("folder", metavar="DIR")
@output("By default explore.html in DIR.", required=False)
@click.option(
    "-t", "--tokenizer", "names", metavar="FILE", multiple=True, help="One more to show side by side."
)
@click.option("--sample", metavar="TEXT", help="The text to tokenize.")
@click.option(
    "--words", type=COUNT, default=3000, metavar="N", help="How many of the commonest the page knows."
)
@click.option("--method", type=click.Choice(["tsne", "pca"]), default="tsne", help="How the map is laid out.")
def explore(
    folder: str, output: str | None, force: bool, names: tuple[str, ...], **choices: Any
) -> Iterator[Row]:
    """Write one HTML page, which works offline, of what the models in DIR learned."""
    from textmill.explorer import PAGE_NAME

    require_room([output or os.path.join(folder, PAGE_NAME)], force, names)
    # A label shows only the end of its path, since the page may be passed on.
    ends = ["/".join(Path(name).parts[-2:]) for name in names]
    labels = [end if ends.count(end) == 1 else f"{number}. {end}" for number, end in enumerate(ends, 1)]
    tokenizers = {label: tm.Tokenizer.load(name) for label, name in zip(labels, names, strict=True)}
    yield {"saved": str(tm.explore(folder, output, tokenizers=tokenizers, **choices))}
