"""The one place that decides what may be given as `texts`."""

import itertools
import os
import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from textmill._base.rows import is_missing, not_a_text
from textmill.corpus import columns
from textmill.corpus.corpus import Corpus
from textmill.corpus.source import Source
from textmill.errors import InputError

Texts = Iterable[str] | os.PathLike[str]
TextsOrTokens = Texts | Iterable[Sequence[str]]

_FEWEST_ROWS = 3
_SAMPLED_ROWS = 100
_LONGEST_FILE_NAME = 255


def source(texts: TextsOrTokens, *, for_tokenizer: bool = False) -> Source:
    if type(texts) is list:
        if len(texts) >= _FEWEST_ROWS and type(texts[0]) is list:
            _warn_of_table_rows(texts[:_SAMPLED_ROWS])
        # The checks below take longer than one short text does.
        return _source_of_list(texts)
    if isinstance(texts, Source):
        return texts
    if isinstance(texts, os.PathLike):
        texts = Corpus(texts)
    if isinstance(texts, Corpus):
        return texts.source("tokenizer's texts" if for_tokenizer else "texts")
    if isinstance(texts, str):
        raise InputError(
            "got one str for texts; for one document pass [text], for a file pass tm.Corpus(path)"
        )
    # These would iterate over their column names or keys.
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns") or hasattr(type(texts), "column_names"):
        raise InputError(
            f"got a whole {type(texts).__name__} for texts; pass the one column that holds the text"
        )
    if hasattr(texts, "tocsr"):
        raise InputError(
            "got a sparse matrix for texts; pass the texts themselves, with no vectorizer before"
        )
    # Its rows would pass for token lists of one token.
    if getattr(texts, "shape", ())[1:] == (1,):
        raise InputError("got a 2-D array of one column for texts; pass texts.ravel()")
    if hasattr(texts, "ravel") and len(getattr(texts, "shape", ())) == 2:
        # The rows become tuples, which are refused if they hold a table's cells and not tokens.
        texts = list(map(tuple, texts))
    if isinstance(texts, zip):
        raise InputError(
            "got a zip for texts, whose cells would each count as one token; join them, as in "
            "map(' '.join, zip(titles, bodies))"
        )
    if not (isinstance(texts, Iterable) or hasattr(texts, "__arrow_c_stream__")) or isinstance(texts, bytes):
        raise InputError(f"texts must be an iterable of str, a Path or a Corpus, not {type(texts).__name__}")
    return Source(iter([columns.part_of(texts)]), len(texts) if isinstance(texts, Sized) else None)


def _source_of_list(texts: list[Any]) -> Source:
    return Source(iter([iter(texts)]), len(texts))


def _warn_of_table_rows(rows: list[Any]) -> None:
    """Short cells could be phrases that are meant as tokens, so they are not refused as long ones are."""
    if not all(type(row) is list and len(row) == len(rows[0]) for row in rows):
        return
    for column in zip(*rows, strict=True):
        phrases = [cell for cell in column if isinstance(cell, str) and " " in cell.strip()]
        if 2 * len(phrases) > len(rows):
            warnings.warn(
                f"the token lists look like a table's rows, and a cell such as {reprlib.repr(phrases[0])} counts "
                "as one token; join each row into one string, or if they are tokens, pass iter(lists)",
                stacklevel=4,
            )
            return


def _is_path(name: object) -> bool:
    if not isinstance(name, str):
        return False
    # Asking the file system takes longer than a small call's own work.
    start = name[: _LONGEST_FILE_NAME + 1]
    if len(start) > _LONGEST_FILE_NAME and "/" not in start and "\\" not in start:
        return False
    # A text of only dots and slashes names a folder by chance.
    return os.path.exists(name) and bool(name.strip("./\\"))


def _is_flat_collection(texts: object) -> bool:
    is_listed = isinstance(texts, list | tuple | set | frozenset) or hasattr(texts, "__array__")
    return is_listed and len(getattr(texts, "shape", [0])) == 1


def refuse_file_names(names: Any) -> None:
    """In training and cleaning, a list of the names of files and folders is never the corpus that was meant."""
    if (type(names) is list or _is_flat_collection(names)) and len(names) and all(map(_is_path, names)):
        raise InputError(
            f"every text is the name of a file or folder, such as {next(iter(names))!r}; to read the files, pass "
            "tm.Corpus(names), and to use the names themselves, iter(names)"
        )


def through(step: Callable[[Any], Any], texts: Any, *, strings_too: bool) -> Source:
    """The texts after a step in Python, which strings skip unless it is for `strings_too`."""

    def checked_step(item: object, row: int) -> Any:
        if is_missing(item):
            raise not_a_text(item, row)
        return step(item)

    # The user's own step may expect rows of several cells.
    if strings_too and (isinstance(texts, zip) or (hasattr(texts, "ravel") and texts.ndim == 2)):
        texts = (row for row in texts)
    given = _source_of_list(texts) if strings_too and type(texts) is list else source(texts)
    if strings_too:
        stepped = map(checked_step, _items_in(given), itertools.count())
        return Source(iter([stepped]), given.size, step_tokenizes=True)
    given.step = checked_step
    return given


def items(texts: TextsOrTokens) -> Iterator[Any]:
    """The texts as Python objects."""
    return _items_in(source(texts))


def _items_in(given: Source) -> Iterator[object]:
    if given.receiver is not None:
        yield from given
        return
    for part in given.parts:
        yield from part if isinstance(part, Iterator) else Source(iter([part]), None)
