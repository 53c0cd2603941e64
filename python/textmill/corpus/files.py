"""Which files a source names."""

import errno
import glob
import itertools
import os
from pathlib import PurePath

from textmill import _core
from textmill._base.folders import data_names
from textmill.errors import InputError

Path = str | os.PathLike[str]

STANDARD_INPUT = "-"
ARCHIVES = ("zip", "tar", "tgz", "txz", "tbz2")


def locate(path: str) -> tuple[str, str | None]:
    """For a path that leads into an archive, such as `glove.zip/glove.50d.txt`: the archive, and the rest."""
    if not os.path.lexists(path):
        for outer in PurePath(path).parents:
            if _core.extension(str(outer)) in ARCHIVES and os.path.isfile(outer):
                return str(outer), str(PurePath(path).relative_to(outer))
    return path, None


def expand(source: str) -> list[str]:
    """The absolute paths of a file, a folder's files or a glob's, in an order that no machine changes."""
    if source == STANDARD_INPUT:
        return [source]
    matches = [source] if os.path.lexists(source) else _matches(source)
    if not matches:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
    # With `**`, a glob matches both a folder and what is in it.
    files = {os.path.abspath(file) for match in matches for file in _files_under(match)}
    if not files:
        raise InputError(f"the corpus is empty: there are no files in {source}")
    return sorted(files, key=lambda file: PurePath(file).parts)


def without_documentation(files: list[str]) -> list[str]:
    """Leaves out a README and its like, unless there is nothing else."""
    return [file for file in files if not _core.is_documentation(file)] or files


def _matches(pattern: str) -> list[str]:
    """A wildcard leads into no folder that a walk would leave out."""
    named = len(list(itertools.takewhile(lambda part: glob.escape(part) == part, PurePath(pattern).parts)))
    matches = glob.glob(pattern, recursive=True)
    return [match for match in matches if all(map(_core.is_data, PurePath(match).parts[named:]))]


def _files_under(path: str, above: frozenset[str] = frozenset()) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    real = os.path.realpath(path)
    if real in above:
        return []
    names = filter(_core.is_data, data_names(path))
    return [file for name in names for file in _files_under(os.path.join(path, name), above | {real})]
