"""Settings for the whole process."""

import errno
import os

from textmill import _core
from textmill._base import check, progress

SMALLEST_BUDGET = 1000


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on.

    None goes back to the default: `TEXTMILL_THREADS`, or else the cores that this process may use.
    """
    _core.set_threads(None if count is None else check.whole("threads", count, 1, _core.MAX_THREADS))


def get_threads() -> int:
    """The number of threads that a call may use."""
    return _core.threads()


def set_memory(budget: int | str | None, folder: str | os.PathLike[str] | None = None) -> None:
    """Keep training within about `budget`, such as "2GB". Arrays that do not fit go to temporary files.

    Args:
        budget: Bytes, or a text with a unit. None goes back to the default: three quarters of what is available.
        folder: For the temporary files; by default the system's, which `TMPDIR` sets.
    """
    directory = None if folder is None else os.path.abspath(check.path(folder))
    if directory is not None and not os.path.isdir(directory):
        raise NotADirectoryError(errno.ENOTDIR, "there is no such folder", directory)
    _core.set_memory(None if budget is None else check.size("budget", budget, SMALLEST_BUDGET), directory)


def get_memory() -> int:
    """The memory budget, in bytes."""
    return _core.memory()


def set_progress(show: bool) -> None:
    """Whether long calls show their progress on a terminal or in a notebook. They never do in a pipe."""
    progress.enabled = check.flag("show", show)
