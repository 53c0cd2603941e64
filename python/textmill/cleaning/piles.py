"""Documents with all that is needed to write them out again."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from textmill import _core, _texts
from textmill.corpus import Corpus
from textmill.corpus.entry import Entry
from textmill.errors import InputError

# Enough for every thread to have work.
HEAP_CHARACTERS = 1 << 24
# What a document costs beside its text, in characters.
OVERHEAD = 100


class Pile(NamedTuple):
    """Consecutive documents of one file."""

    file: int
    texts: list[str]
    lines: Sequence[int]
    wholes: Any
    """The records, as JSON objects or as an Arrow batch; None for plain text."""

    def only(self, rows: list[int]) -> "Pile":
        def pick(items: Sequence[Any]) -> list[Any]:
            return [items[row] for row in rows]

        if self.wholes is None or isinstance(self.wholes, list):
            wholes = self.wholes and pick(self.wholes)
        else:
            wholes = self.wholes.take(rows) if rows else self.wholes.slice(0, 0)
        return Pile(self.file, pick(self.texts), pick(self.lines), wholes)


def heaps(texts: _texts.Texts) -> Iterator[list[Pile]]:
    heap, size = list[Pile](), 0
    if isinstance(texts, Corpus):
        piles: Iterator[Pile] = (
            pile for file, entry in enumerate(texts._entries) for pile in _of_file(file, entry)
        )
    else:
        piles = _of_strings(texts)
    for pile in piles:
        heap.append(pile)
        size += sum(map(len, pile.texts)) + OVERHEAD * len(pile.texts)
        size += (
            sum(map(len, pile.wholes)) if isinstance(pile.wholes, list) else getattr(pile.wholes, "nbytes", 0)
        )
        if size >= HEAP_CHARACTERS:
            yield heap
            heap, size = [], 0
    yield heap


def _of_file(file: int, entry: Entry) -> Iterator[Pile]:
    if entry.format == "parquet":
        for rows in entry.parquet_rows(whole=True):
            yield Pile(file, rows.texts.to_pylist(), rows.numbers.to_pylist(), rows.batch)
        return
    has_own_line_ends = entry.unit == "file" or entry.format in ("csv", "tsv")
    for texts, records in entry.batches(whole_records=True, keep_line_ends=has_own_line_ends):
        wholes = None if entry.field is None else [record[3] for record in records]
        yield Pile(file, texts, [record[0] for record in records], wholes)


def _of_strings(texts: _texts.Texts) -> Iterator[Pile]:
    def refuse(item: object) -> NoReturn:
        raise InputError(f"clean takes strings, not {type(item).__name__}")

    done = 0
    for some, _ in iter(_core.Documents(_texts.through(refuse, texts, strings_too=False)).next_batch, None):
        yield Pile(0, some, range(done, done + len(some)), None)
        done += len(some)
