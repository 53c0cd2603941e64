"""Printing, such that a user's text stays text."""

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import click
from rich.cells import cell_len

from textmill._base.plain import cell, escaped

Row = dict[str, Any]

# A table's columns are as wide as these first rows need.
MEASURED_ROWS = 200
WIDEST_COLUMN = 60


def plain(text: str, keep: str = "") -> str:
    """`text` on one line, with what a terminal would obey or fail to write as escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return escaped(text, keep).encode(encoding, "backslashreplace").decode(encoding)


def results(rows: Iterable[Row], as_json: bool) -> None:
    """A table on a terminal, and tab-separated values elsewhere. A lone column needs no header."""
    rows = iter(rows)
    if as_json:
        sys.stdout.flush()
        # JSON Lines is UTF-8, whatever the locale.
        sys.stdout.buffer.writelines(f"{_json(row)}\n".encode() for row in rows)
        return
    first = list(islice(rows, MEASURED_ROWS))
    if not first:
        return
    names = list(first[0])
    if names in (["text"], ["ids"]):
        lines = (plain(_shown(row[names[0]]), keep="\n\t") for row in chain(first, rows))
    elif sys.stdout.isatty():
        widths = _widths([names, *map(_cells, first)])
        click.secho(_aligned(names, widths), bold=True)
        lines = (_aligned(_cells(row), widths) for row in chain(first, rows))
    else:
        print(*names, sep="\t")
        lines = (
            plain("\t".join(map(_for_spreadsheet, row.values())), keep="\t") for row in chain(first, rows)
        )
    sys.stdout.writelines(f"{line}\n" for line in lines)


def section(title: str, rows: Iterable[tuple[str, ...]]) -> None:
    """A heading, and aligned rows under it."""
    table = [list(map(plain, row)) for row in rows]
    widths = _widths(table)
    try:
        click.secho(plain(title), bold=True)
        for row in table:
            click.echo(f"  {_aligned(row, widths)}")
        click.echo()
    except BrokenPipeError:
        # These messages only accompany the work, so a closed pipe does not stop it.
        fall_silent()


def fall_silent() -> None:
    """After the pipe has closed. Python would otherwise flush again as it ends, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _json(row: Row) -> str:
    finite = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }
    text = json.dumps(finite, ensure_ascii=False, default=str)
    # JSON lets some controls through, which a terminal would obey.
    return text if escaped(text) == text else json.dumps(finite, default=str)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(_shown, value))
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)


def _for_spreadsheet(value: Any) -> str:
    return _shown(value) if isinstance(value, int | float) else cell(_shown(value))


def _cells(row: Row) -> list[str]:
    return [plain(_shown(value)) for value in row.values()]


def _widths(table: Sequence[Sequence[str]]) -> list[int]:
    return [min(max(map(cell_len, column)), WIDEST_COLUMN) for column in zip(*table, strict=True)]


def _aligned(cells: Sequence[str], widths: list[int]) -> str:
    return "  ".join(
        text + " " * (width - cell_len(text)) for text, width in zip(cells, widths, strict=True)
    ).rstrip()
