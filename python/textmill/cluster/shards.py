"""Where a corpus can be divided without changing what is read. A worker finds the places in a large file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

from textmill import _core
from textmill.corpus import Corpus, parquet
from textmill.corpus.entry import Entry

CanPart = Callable[[str, str], bool]

# How far past the ideal place a break is looked for. Without one, two shards stay together.
REACH = 1 << 20
LINE_END, BLANK_LINE = re.compile(rb"\n"), re.compile(rb"\n[ \t\r]*\n")


def grouped(
    entries: list[Entry], sizes: list[int], size: int, divided: Iterator[list[Entry]]
) -> list[Corpus]:
    """`divided` has the ranges of each file that is larger than `size`. Smaller files share shards."""
    shards: list[list[Entry]] = []
    room = -1
    for entry, length in zip(entries, sizes, strict=True):
        if length > size:
            shards += [[part] for part in next(divided)]
            room = -1
        elif length > room:
            shards.append([entry])
            room = size - length
        else:
            shards[-1].append(entry)
            room -= length
    return list(map(Corpus._of, shards))


def divide(size: int, can_part: CanPart | None, entry: Entry) -> list[Entry]:
    starts = sorted({0, *_starts(size, can_part, entry)})
    return [
        replace(entry, start=start, end=end) for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]


def _starts(size: int, can_part: CanPart | None, entry: Entry) -> Iterable[int]:
    if entry.format == "parquet":
        return _every(size, enumerate(parquet.group_sizes(entry.path)))
    layout = _core.divisible(entry.file())
    if layout is None:
        return ()
    encoding, is_csv = layout
    if is_csv:
        return _row_starts(entry, size)
    if entry.field is not None and entry.options["missing"] != "error":
        # A range cannot tell a misspelt field from one that its records lack. This reads until one has them all.
        any(texts for texts, _ in entry.batches(missing="skip"))
    if can_part is not None and entry.is_whole_for_tokenizer:
        return _breaks(entry.path, size, partial(_parting, can_part)) if encoding == "UTF-8" else ()
    if entry.unit == "file":
        return ()
    pattern = BLANK_LINE if entry.unit == "paragraph" else LINE_END
    return _breaks(entry.path, size, lambda window: (found := pattern.search(window)) and found.end())


def _every(size: int, stretches: Iterable[tuple[int, int]]) -> Iterator[int]:
    """Of places, each with the length that follows it, those at which `size` more has gone by."""
    gone = 0
    for place, length in stretches:
        if gone >= size:
            yield place
            gone = 0
        gone += length


def _breaks(path: str, size: int, find: Callable[[bytes], int | None]) -> Iterator[int]:
    total = os.path.getsize(path)
    with open(path, "rb") as file:
        for ideal in range(size, total, size):
            file.seek(ideal)
            if (found := find(file.read(min(size, REACH)))) and ideal + found < total:
                yield ideal + found


def _parting(can_part: CanPart, window: bytes) -> int | None:
    text = window.decode(errors="surrogateescape")
    for at, pair in enumerate(pairwise(text), 1):
        is_valid = not any("\ud800" <= character <= "\udfff" for character in pair)
        # At the very start, a BOM is no character.
        if is_valid and "\ufeff" not in pair and can_part(*pair):
            return len(text[:at].encode(errors="surrogateescape"))
    return None


def _row_starts(entry: Entry, size: int) -> Iterator[int]:
    """Where a row of CSV starts depends on every quote before it, so the whole file is read."""
    lines = {records[0][0] for _, records in entry.batches() if records}
    # Latin-1 has a character for each byte, and Python ends lines where the core does.
    with open(entry.path, encoding="latin-1", newline="") as file:
        position = last = 0
        for number, line in enumerate(file, 1):
            if number in lines and position - last >= size and number > min(lines):
                yield (last := position)
            position += len(line)
