"""The one place that decides what may be given as `texts`."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Sized

from textmill.corpus import Corpus, columns
from textmill.corpus.source import Source
from textmill.errors import InputError

Texts = Iterable[str] | os.PathLike[str]
TextsOrTokens = Texts | Iterable[Sequence[str]]


def source(texts: TextsOrTokens, *, for_tokenizer: bool = False) -> Source:
    if isinstance(texts, os.PathLike):
        texts = Corpus(texts)
    if isinstance(texts, Corpus):
        return texts._source(for_tokenizer)
    if isinstance(texts, str):
        raise InputError(
            "got one str for texts; for one document pass [text], for a file pass tm.Corpus(path)"
        )
    # These would iterate over their column names or keys.
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns") or hasattr(type(texts), "column_names"):
        raise InputError(
            f"got a whole {type(texts).__name__} for texts; pass the one column that holds the text"
        )
    if not isinstance(texts, Iterable) or isinstance(texts, bytes):
        raise InputError(f"texts must be an iterable of str, a Path or a Corpus, not {type(texts).__name__}")
    return Source(iter([columns.part_of(texts)]), len(texts) if isinstance(texts, Sized) else None)


def not_a_text(item: object, row: int) -> InputError:
    is_nan = isinstance(item, float) and item != item
    if item is None or is_nan or type(item).__name__ in ("NAType", "NaTType"):
        return InputError(f"row {row} is missing ({item}); drop it, or fill it with ''")
    fix = "pass a string for each document"
    if isinstance(item, os.PathLike):
        fix = "to read files, pass tm.Corpus(paths)"
    elif isinstance(item, bytes):
        fix = "decode it first"
    return InputError(f"row {row} is {type(item).__name__}, not str; {fix}")


def not_a_token(token: object, row: int) -> InputError:
    return InputError(f"row {row} has the token {reprlib.repr(token)}, which is not a str")
