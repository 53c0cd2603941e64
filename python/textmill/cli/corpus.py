"""The options with which every command reads a corpus."""

import functools
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

import textmill as tm

_OPTIONS: dict[str, dict[str, Any]] = {
    "field": {"metavar": "NAME", "help": "The column or key that holds the text."},
    "unit": {
        "type": click.Choice(["line", "paragraph", "file"]),
        "help": "What makes a document of plain text.",
    },
    "format": {
        "type": click.Choice(["text", "jsonl", "csv", "tsv", "parquet"]),
        "help": "By default, by name.",
    },
    "encoding": {"metavar": "NAME", "help": "By default UTF-8."},
    "errors": {
        "type": click.Choice(["strict", "replace", "ignore"]),
        "help": "What to do about invalid bytes.",
    },
    "missing": {
        "type": click.Choice(["error", "empty", "skip"]),
        "help": "What to do about a missing field.",
    },
    "quotes": {"type": bool, "help": 'Whether " quotes a cell.'},
}


def corpus_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes those that were given as one argument, `reading`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        command(reading={name: value for name, value in given.items() if value is not None}, **arguments)

    decorated: Callable[..., None] = gathered
    for name, settings in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name}", **settings)(decorated)
    return decorated


def as_flags(message: str) -> str:
    """Errors name Python's parameters; here they are flags."""
    names = "|".join([*_OPTIONS, "min_count"])
    return re.sub(
        rf"""(?<= )({names})=('?)([\w"-]*)\2""",
        lambda found: f"--{found[1].replace('_', '-')} {found[3]}".rstrip(),
        message,
    )


@contextmanager
def open_corpus(paths: Iterable[str], reading: dict[str, Any]) -> Iterator["tm.Corpus"]:
    """A corpus that can be read many times: what comes through a pipe is kept in a temporary file."""
    with tempfile.TemporaryDirectory() as scratch:
        copies: dict[str, str] = {}
        for path in paths:
            if path == "-" or Path(path).is_fifo() or Path(path).is_char_device():
                copies[path] = str(Path(scratch, f"{len(copies)}-{Path(path).name}"))
                with (
                    nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
                    open(copies[path], "wb") as copy,
                ):
                    shutil.copyfileobj(pipe, copy)
        try:
            yield tm.Corpus([copies.get(path, path) for path in paths], **reading)
        except tm.InputError as error:
            message = str(error)
            for path, copied in copies.items():
                message = message.replace(copied, "standard input" if path == "-" else path)
            raise tm.InputError(message) from None
