"""The `textmill` command. Nothing heavy is imported until a command runs, so help appears at once."""

import io
import os
import sys
import warnings

import click

from textmill.cli.build import build
from textmill.cli.classify import classify
from textmill.cli.clean import clean
from textmill.cli.models import explore, info
from textmill.cli.ngram import ngram
from textmill.cli.search import match, search
from textmill.cli.sentences import sentences
from textmill.cli.show import fall_silent, plain
from textmill.cli.tfidf import tfidf
from textmill.cli.tokenizer import tokenizer
from textmill.cli.vectors import vectors
from textmill.errors import Error

INTERRUPTED = 130


@click.group(
    commands=[
        build,
        classify,
        clean,
        explore,
        info,
        match,
        ngram,
        search,
        sentences,
        tfidf,
        tokenizer,
        vectors,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
    epilog="Example: textmill build wiki.txt -o models && textmill explore models",
)
@click.version_option(package_name="textmill", prog_name="textmill")
def textmill() -> None:
    """Turn text into numbers."""


def main() -> None:
    """Runs a command. Whatever goes wrong with its input is told in one line."""
    if sys.stdout is None:
        _fail("standard output is closed; to discard the results, send them to /dev/null")
    warnings.formatwarning = lambda message, *_, **__: f"textmill: warning: {plain(str(message))}\n"
    # On Windows, and in an old locale, it would be a code page that lacks most scripts.
    if (
        isinstance(sys.stdout, io.TextIOWrapper)
        and not sys.stdout.isatty()
        and "PYTHONIOENCODING" not in os.environ
    ):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        # On Windows click would take a query such as `what?` for a glob. A Corpus expands its own.
        sys.exit(textmill.main(prog_name="textmill", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", INTERRUPTED)
    except (Error, ImportError) as error:
        _fail(str(error))
    except OSError as error:
        _drop_unwritable_results()
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError as error:
        _fail(str(error) or "there is not enough memory")


def _drop_unwritable_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        fall_silent()


def _fail(message: str, code: int = 1) -> None:
    click.echo(f"textmill: error: {plain(message)}", err=True)
    sys.exit(code)
