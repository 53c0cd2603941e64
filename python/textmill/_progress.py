"""One line that tells how a long call is going. The core updates it twenty times a second."""

import sys
import threading
import time

# Shorter calls show nothing, so that loops of them do not flicker.
DELAY_SECONDS = 0.5
REDRAW_SECONDS = 0.2
BAR_WIDTH = 24

enabled = True


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    on_terminal = hasattr(sys.stderr, "isatty") and sys.stderr.isatty()
    return (in_notebook or on_terminal) and threading.current_thread() is threading.main_thread()


class Display:
    def __init__(self) -> None:
        self._next_draw = time.monotonic() + DELAY_SECONDS
        self._width = 0

    def update(self, stage: str, done: int, total: int | None) -> None:
        if not enabled or time.monotonic() < self._next_draw or not _is_watched():
            return
        self._next_draw = time.monotonic() + REDRAW_SECONDS
        if total:
            share = min(done / total, 1)
            self._draw(f"{stage} [{'#' * round(share * BAR_WIDTH):-<{BAR_WIDTH}}] {share:.0%}")
        else:
            self._draw(f"{stage} {done:,}" if done else stage)

    def close(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._width}}", end="\r", file=sys.stderr, flush=True)
        self._width = len(line)
