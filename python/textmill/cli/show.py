"""Printing, such that a user's text stays text."""

import sys
import unicodedata
from collections.abc import Iterable

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

# Controls, line separators and surrogates, which a terminal would act on or fail to write.
_UNSAFE_CATEGORIES = {"Cc", "Zl", "Zp", "Cs"}
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def plain(text: str) -> str:
    """`text` on one line, with what a terminal would obey written as escapes."""
    safe = "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in _UNSAFE_CATEGORIES or each in _DIRECTION_OVERRIDES else each
        for each in text
    )
    encoding = sys.stdout.encoding or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def section(title: str, rows: Iterable[tuple[str, ...]]) -> None:
    """A heading, and aligned rows under it."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 120)
    console.print(Text(plain(title), style="bold"))
    console.print(Padding(table, (0, 0, 1, 2), expand=False))
