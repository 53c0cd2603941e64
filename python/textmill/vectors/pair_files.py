"""Reads files that have two words and their similarity on each line, as they are published."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from textmill.corpus import Corpus, Path
from textmill.errors import InputError

# These match a column's name in lower case, with only its letters and digits.
_SCORE_NAME = re.compile(
    r"(human|gold|mean|avg|average|similarity|sim)?"
    r"(score|similarity|sim|relatedness|rating|mean|average|avg|gold|human)|sim(lex|verb)\d*"
)
_WORD_NAME = re.compile(r"(word|w|term)[12ab]")
_ID_NAME = re.compile(r"(pair|row)?(id|index|no|nr|number)?")
_NUMBER_OR_GAP = re.compile(r"[-+.,]*\d.*|[-+]?(nan|inf|n/?a|null|none|\?|-)", re.IGNORECASE)


class Columns(NamedTuple):
    first: int
    second: int
    score: int


def read_pairs(path: Path, delimiter: str, encoding: str | None) -> Iterator[tuple[str, str, float]]:
    header: list[str] | None = None
    comment: list[str] = []
    columns = None
    for record in Corpus(path, format="text", encoding=encoding).records():
        line, place = record.text.strip(), f"{path}, line {record.line}"
        if record.text.startswith("#"):
            comment = _cells(line.lstrip("# "), delimiter)
            continue
        cells = _cells(line, delimiter)
        if columns is None:
            if header is None and _is_header(cells):
                header = cells
                continue
            # WordSim-353 has its header in a comment.
            if header is None and len(comment) == len(cells) and _named(_SCORE_NAME, comment):
                header = comment
            columns = _columns(header or [], cells, place)
        # Without a delimiter or a header, a fourth cell may be the rest of a name such as `new york`.
        has_clear_cells = delimiter in line or len(cells) in (3, len(header or []))
        if len(cells) <= max(columns) or not has_clear_cells:
            raise InputError(
                f"{place}: expected two words and a number, separated by delimiter={delimiter!r}, not {line[:80]!r}"
            )
        if (score := _number(cells[columns.score])) is None:
            raise InputError(
                f"{place}: expected two words and a number, but {cells[columns.score]!r} is none"
            )
        yield cells[columns.first], cells[columns.second], score


def _cells(line: str, delimiter: str) -> list[str]:
    is_delimited = delimiter in line
    if '"' in line and len(delimiter) == 1:
        # A quote that does not pair up is a word of its own.
        with suppress(csv.Error):
            separator = delimiter if is_delimited else " "
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
            if len(cells) >= 3:
                return [cell.strip() for cell in cells]
    return [cell.strip() for cell in line.split(delimiter if is_delimited else None)]


def _number(cell: str) -> float | None:
    """A comma is a decimal mark."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _named(name: re.Pattern[str], header: list[str]) -> list[int]:
    return [at for at, cell in enumerate(header) if name.fullmatch(re.sub(r"[\W_]", "", cell.lower()))]


def _is_header(cells: list[str]) -> bool:
    """A header may number its raters' columns. A first row whose score is malformed is no header."""
    return bool(_named(_SCORE_NAME, cells[2:3])) or not any(map(_NUMBER_OR_GAP.fullmatch, cells[2:]))


def _columns(header: list[str], row: list[str], place: str) -> Columns:
    """Where the words and the score are, by the header's names and the first row."""
    # pandas leaves its index without a name, and so the header's line starts with the delimiter.
    if len(header) == len(row) - 1 and row[0].isdigit():
        header = ["", *header]
    ids = _named(_ID_NAME, header)
    words = _named(_WORD_NAME, header)
    if len(words) != 2:
        words = [at for at in range(len(ids) + 2) if at not in ids][:2]
    scores = [at for at in _named(_SCORE_NAME, header) if at not in words]
    if len(scores) != 1:
        # SimVerb-3500 has no header, and the part of speech before its score.
        scores = [at for at, cell in enumerate(row) if at not in words + ids and _number(cell) is not None]
    if len(scores) > 1:
        found = ", ".join(repr(header[at] if at < len(header) else row[at]) for at in scores)
        raise InputError(
            f"{place}: several columns could be the similarity ({found}); give the file a header in which "
            "only that column is named score"
        )
    # If there is no number, reading the row says so.
    return Columns(words[0], words[1], scores[0] if scores else max(words + ids) + 1)
