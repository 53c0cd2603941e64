"""`textmill sentences`"""

from collections.abc import Iterator

import click

import textmill as tm
from textmill.cli.command import command
from textmill.cli.corpus import Input, corpus_options
from textmill.cli.show import Row


@command("sentences book.txt --unit paragraph")
@click.option("--language", metavar="NAME", help="Know only its abbreviations, with English's.")
@corpus_options(or_text=True)
def sentences(given: Input, language: str | None) -> Iterator[Row]:
    """Split each document of CORPUS into its sentences."""
    for ids, texts in given.batches():
        for id, text in zip(ids, texts, strict=True):
            yield from (id | {"sentence": sentence} for sentence in tm.sentences(text, language))
