"""The options with which every command reads a corpus, and splits it into words."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any

import click

import textmill as tm
from textmill._base import check
from textmill.cli.command import MODEL_FILE, Decorator, gathered, options, require_room, unused
from textmill.cli.show import Row

DOCUMENTS_AT_A_TIME = 4096


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",")]


_READING: dict[str, dict[str, Any]] = {
    "field": {
        "metavar": "NAME",
        "multiple": True,
        "help": "The column or key that holds the text; several are joined.",
    },
    "label_field": {"metavar": "NAME", "help": "The one that holds the label; for plain text, `folder`."},
    "id_field": {"metavar": "NAME", "help": "The one that holds the id."},
    "columns": {"metavar": "A,B,C", "type": _names, "help": "The columns of a table without a header."},
    "unit": {
        "type": click.Choice(["sentence", "line", "paragraph", "file"]),
        "help": "What makes a document of plain text.",
    },
    "format": {
        "type": click.Choice(["text", "jsonl", "csv", "tsv", "parquet", "fasttext"]),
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
    "on_error": {
        "type": click.Choice(["error", "skip"]),
        "help": "What to do about a broken record or file.",
    },
    "quotes": {"type": bool, "help": 'Whether " quotes a cell.'},
}
_WORD_OPTIONS: dict[str, dict[str, Any]] = {
    "fold": {"type": bool, "help": "Whether spellings such as STRASSE and Straße are one word."},
    "char_ngrams": {"type": (int, int), "metavar": "LOW HIGH", "help": "Count runs of characters in words."},
    "stemmer": {"metavar": "LANGUAGE", "help": "Count words by their stems."},
    "stop_words": {"metavar": "LANGUAGE", "help": "Leave out english, polish or chinese stop words."},
    "lowercase": {"type": bool, "help": "Whether words are lower-cased."},
    "strip_accents": {"is_flag": True, "help": "Fold ó and ł to o and l."},
    "language": {
        "metavar": "CODE",
        "help": "zh or ja, for Han characters; tr or az, for the letter I. An index takes its stems and stop words.",
    },
    "tokenized": {"is_flag": True, "help": "The text is already tokenized, at whitespace."},
    "tokenizer": {
        "type": MODEL_FILE,
        "metavar": "FILE",
        "help": "Count this tokenizer's tokens in place of words.",
    },
}


@dataclass(frozen=True)
class Input:
    """The files that a command was given, or its --text."""

    paths: tuple[str, ...]
    texts: tuple[str, ...]
    reading: dict[str, Any]

    def corpus(self) -> "tm.Corpus":
        """For one reading."""
        return tm.Corpus(self.paths, **self.reading)

    def require_room(self, outputs: list[str | None], force: bool, *, takes_folder: bool = False) -> None:
        """With `takes_folder`, the first output may be one."""
        first, *others = outputs
        if takes_folder and first is not None and check.is_folder(first):
            if os.path.isdir(first) and os.listdir(first) and not force:
                raise tm.InputError(f"{first} is not empty; pass --force to replace an earlier output")
            os.makedirs(first, exist_ok=True)
            outputs = others
            if not any(others):
                return
        require_room(outputs, force, self.corpus().files if self.paths else ())

    @contextmanager
    def rereadable(self) -> Iterator["tm.Corpus"]:
        """What comes through a pipe is kept in a temporary file."""
        with tempfile.TemporaryDirectory() as scratch:
            copies: dict[str, str] = {}
            for path in self.paths:
                if path == "-" or Path(path).is_fifo() or Path(path).is_char_device():
                    copies[path] = str(Path(scratch, f"{len(copies)}-{Path(path).name}"))
                    with (
                        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
                        open(copies[path], "wb") as copy,
                    ):
                        shutil.copyfileobj(pipe, copy)
            try:
                yield tm.Corpus([copies.get(path, path) for path in self.paths], **self.reading)
            except tm.InputError as error:
                message = str(error)
                for path, copied in copies.items():
                    message = message.replace(copied, "standard input" if path == "-" else path)
                raise tm.InputError(message) from None

    def batches(self, corpus: "tm.Corpus | None" = None) -> Iterator[tuple[list[Row], list[str]]]:
        """The documents' ids, and their texts. Without --id-field, an id is the document's position, from 0."""
        documents: Iterator[tuple[Any, str]] = enumerate(self.texts)
        if self.paths and "id_field" in self.reading:
            documents = ((record.id, record.text) for record in (corpus or self.corpus()).records())
        elif self.paths:
            documents = enumerate(corpus or self.corpus())
        while some := list(islice(documents, DOCUMENTS_AT_A_TIME)):
            yield [{"id": id} for id, _ in some], [text for _, text in some]


def _input(paths: tuple[str, ...], texts: tuple[str, ...], reading: dict[str, Any]) -> Input:
    if "-" in paths and sys.stdin is None:
        raise tm.InputError("standard input is closed")
    if bool(paths) == bool(texts):
        raise click.UsageError("give either CORPUS (a file, or - for standard input) or --text")
    if texts:
        unused("it is for reading files, and --text names none", *_READING)
    return Input(paths, texts, reading)


def corpus_options(*, or_text: bool = False) -> Decorator:
    """Adds CORPUS and its options, and passes them as one argument, `given`."""

    def decorate(function: Any) -> Any:
        @wraps(function)
        def gather(
            paths: tuple[str, ...], reading: dict[str, Any], text: tuple[str, ...] = (), **others: Any
        ) -> Any:
            return function(given=_input(paths, text, reading), **others)

        text_option = click.option(
            "--text", multiple=True, help="A document, in place of CORPUS; may be repeated."
        )
        return options(
            click.argument(
                "paths", metavar="[CORPUS]..." if or_text else "CORPUS...", nargs=-1, required=not or_text
            ),
            *([text_option] if or_text else []),
            gathered("reading", _READING),
        )(gather)

    return decorate


def unused_word_options(reason: str) -> None:
    unused(reason, *_WORD_OPTIONS)


def analyzer_options(**usual: Any) -> Decorator:
    """Passes `analyzer`: None if no option was given. `usual` is how the model's own differs from `Analyzer()`."""

    def make(**given: Any) -> Any:
        if "tokenizer" in given and len(given) == 1:
            return tm.Tokenizer.load(given["tokenizer"])
        if "tokenized" in given and given.keys() <= {"tokenized", "lowercase"}:
            return tm.Analyzer.whitespace(lowercase=given.get("lowercase", False))
        if given.keys() & {"tokenizer", "tokenized"}:
            raise click.UsageError("--tokenizer and --tokenized go with no other option for splitting words")
        if sizes := given.pop("char_ngrams", None):
            if given.keys() - {"fold"}:
                raise click.UsageError("--char-ngrams goes with no other option for words but --fold")
            return tm.Analyzer.char_ngrams(*sizes, **given)
        # Folding is of case too, so either option overrules what is usual for the other.
        implied: dict[str, Any] = {"lowercase": True} if given.get("fold") else {}
        if given.get("lowercase") is False:
            implied["fold"] = False
        return tm.Analyzer(**usual | implied | given) if given else None

    return gathered("analyzer", _WORD_OPTIONS, make)
