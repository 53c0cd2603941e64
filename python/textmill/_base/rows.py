"""What is wrong with one row of `texts`. The core calls these too."""

import os
import reprlib

from textmill.errors import InputError


def is_missing(item: object) -> bool:
    is_nan = isinstance(item, float) and item != item
    return item is None or is_nan or type(item).__name__ in ("NAType", "NaTType")


def not_a_text(item: object, row: int) -> InputError:
    if is_missing(item):
        return InputError(f"row {row} is missing ({item}); drop it, or fill it with ''")
    fix = "pass a string for each document"
    if isinstance(item, os.PathLike):
        fix = "to read files, pass tm.Corpus(paths)"
    elif isinstance(item, bytes):
        fix = "decode it first"
    return InputError(f"row {row} is {type(item).__name__}, not str; {fix}")


def not_a_token(token: object, row: int) -> InputError:
    return InputError(f"row {row} has the token {reprlib.repr(token)}, which is not a str")


def table_row(item: object, row: int) -> InputError:
    return InputError(
        f"row {row}, {reprlib.repr(item)}, holds whole texts, and each would count as one token; join them into "
        "one string, or if they are tokens, pass a list with _ for their spaces"
    )
