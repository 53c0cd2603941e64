"""One line that tells how a long call is going. The core updates it twenty times a second."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Shorter calls show nothing, so that loops of them do not flicker.
DELAY_SECONDS = 0.5
REDRAW_SECONDS = 0.2

enabled = True


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    on_terminal = hasattr(sys.stderr, "isatty") and sys.stderr.isatty()
    return (in_notebook or on_terminal) and threading.current_thread() is threading.main_thread()


def _new_bar() -> "Progress":
    # rich is imported late, since most calls end before they show anything.
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True, force_jupyter=False), auto_refresh=False)


class Display:
    def __init__(self) -> None:
        self._next_draw = time.monotonic() + DELAY_SECONDS
        self._bar: Progress | None = None

    def update(self, stage: str, done: float, total: int | None, label: str | None = None) -> None:
        """The time left is estimated anew for each stage. A label is shown in place of the stage's name."""
        if not enabled or time.monotonic() < self._next_draw or not _is_watched():
            return
        self._next_draw = time.monotonic() + REDRAW_SECONDS
        bar = self._bar = self._bar or _new_bar()
        if not bar.tasks or bar.tasks[-1].fields["stage"] != stage:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total or None, stage=stage)
        bar.update(bar.task_ids[-1], completed=min(done, total or done), description=label or stage)
        # rich's own redrawing needs a thread, and widgets in a notebook. A carriage return works everywhere.
        with bar.console.capture() as line:
            bar.console.print(bar.get_renderable(), crop=True)
        print("\r", line.get().rstrip("\n"), sep="", end="\r", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            print(" " * (self._bar.console.width - 1), end="\r", file=sys.stderr, flush=True)


class Epochs:
    """One bar, and so one estimate of the time left, for all the epochs of a training run."""

    def __init__(self, count: int) -> None:
        self.display, self._count, self._current = Display(), count, 0

    @contextmanager
    def during(self, epoch: int) -> Iterator[None]:
        """The calls in this block report to the bar, as parts of this epoch."""
        self._current = epoch
        token = _epochs.set(self)
        try:
            yield
        finally:
            _epochs.reset(token)
        # A short epoch ends before the core has reported anything.
        self.update("training", 1, 1)

    def update(self, stage: str, done: float, total: int | None) -> None:
        if stage == "training" and total:
            label = f"epoch {self._current + 1} of {self._count}"
            self.display.update(stage, self._current + done / total, self._count, label)

    def close(self) -> None:
        """The bar stays when one call ends."""


_epochs: ContextVar[Epochs | None] = ContextVar("epochs", default=None)


def display() -> Display | Epochs:
    """What a call reports to."""
    return _epochs.get() or Display()
