"""Which files a source names, and what their names say about them."""

import errno
import glob
import os
from pathlib import PurePath

from textmill._outputs import COMPRESSED
from textmill.errors import InputError

STANDARD_INPUT = "-"
FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


def expand(source: str) -> list[str]:
    """The absolute paths of a file, a folder's files or a glob's, in an order that no machine changes."""
    if source == STANDARD_INPUT:
        return [source]
    matches = (
        [source] if os.path.lexists(source) else list(filter(_is_data, glob.glob(source, recursive=True)))
    )
    if not matches:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
    # With `**`, a glob matches both a folder and what is in it.
    files = {os.path.abspath(file) for match in matches for file in _files_under(match)}
    if not files:
        raise InputError(f"the corpus is empty: there are no files in {source}")
    return sorted(files, key=lambda file: PurePath(file).parts)


def _files_under(path: str, above: frozenset[str] = frozenset()) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    real = os.path.realpath(path)
    if real in above:
        return []
    names = filter(_is_data, os.listdir(path))
    return [file for name in names for file in _files_under(os.path.join(path, name), above | {real})]


def _is_data(path: str) -> bool:
    """Hidden files, Office's lock files and Spark's marker are not."""
    name = os.path.basename(path)
    return not name.startswith((".", "~$")) and name != "_SUCCESS"


def extension(path: str) -> str:
    """In lower case, and beneath that of any compression: ".csv" for a.CSV.gz."""
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix


def format_of(path: str) -> str | None:
    if extension(path) in WORKBOOKS:
        raise InputError(f"{path} is a workbook; save its sheet as CSV")
    return FORMATS.get(extension(path))


def printable(path: str) -> str:
    """As valid Unicode, with an escape such as `\\xff` for each byte that is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
