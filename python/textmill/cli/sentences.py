"""`textmill sentences`"""

from collections.abc import Iterator
from dataclasses import replace

import click

import textmill as tm
from textmill.cli.command import command
from textmill.cli.corpus import Input, corpus_options
from textmill.cli.show import Row


@command("sentences book.txt")
@click.option("--language", metavar="NAME", help="Know only its abbreviations, with English's.")
@corpus_options(or_text=True)
def sentences(given: Input, language: str | None) -> Iterator[Row]:
    """Split each document of CORPUS into its sentences. Plain text is read a paragraph at a time."""
    # `--unit sentence` would split before --language applies.
    if given.paths and (
        given.reading.get("unit") == "sentence" or all(split.lacks_unit for split in given.corpus().splits)
    ):
        given = replace(given, reading=given.reading | {"unit": "paragraph"})
    for ids, texts in given.batches():
        for id, text in zip(ids, texts, strict=True):
            yield from (id | {"sentence": sentence} for sentence in tm.sentences(text, language))
