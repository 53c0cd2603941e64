"""Printing, such that a user's text stays text."""

import sys
import unicodedata
from collections.abc import Iterable

import click
from rich.cells import cell_len, set_cell_size

# Controls, line separators and surrogates, which a terminal would act on or fail to write.
_UNSAFE_CATEGORIES = {"Cc", "Zl", "Zp", "Cs"}
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def plain(text: str) -> str:
    """`text` on one line, with what a terminal would obey written as escapes."""
    safe = "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in _UNSAFE_CATEGORIES or each in _DIRECTION_OVERRIDES
        else each
        for each in text
    )
    encoding = sys.stdout.encoding or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def section(title: str, rows: Iterable[tuple[str, ...]]) -> None:
    """A heading, and aligned rows under it."""
    table = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    click.secho(plain(title), bold=True)
    for row in table:
        click.echo(f"  {'  '.join(map(set_cell_size, row, widths))}".rstrip())
    click.echo()
