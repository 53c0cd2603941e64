"""One line that tells how a long call is going. The core updates it twenty times a second."""

import sys
import threading
import time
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

    def update(self, stage: str, done: int, total: int | None) -> None:
        if not enabled or time.monotonic() < self._next_draw or not _is_watched():
            return
        self._next_draw = time.monotonic() + REDRAW_SECONDS
        bar = self._bar = self._bar or _new_bar()
        if not bar.tasks or bar.tasks[-1].description != stage:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total or None)
        bar.update(bar.task_ids[-1], completed=min(done, total or done))
        # rich's own redrawing needs a thread, and widgets in a notebook. A carriage return works everywhere.
        with bar.console.capture() as line:
            bar.console.print(bar.get_renderable(), crop=True)
        print("\r", line.get().rstrip("\n"), sep="", end="\r", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            print(" " * (self._bar.console.width - 1), end="\r", file=sys.stderr, flush=True)
