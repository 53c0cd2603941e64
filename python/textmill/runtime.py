"""Settings for the whole process."""

from textmill import _check, _core, _progress


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on.

    None goes back to the default: `TEXTMILL_THREADS`, or else the cores that this process may use.
    """
    _core.set_threads(None if count is None else _check.whole("threads", count, 1, _core.MAX_THREADS))


def get_threads() -> int:
    """The number of threads that a call may use."""
    return _core.threads()


def set_progress(show: bool) -> None:
    """Whether long calls show their progress on a terminal or in a notebook. They never do in a pipe."""
    _progress.enabled = _check.flag("show", show)
