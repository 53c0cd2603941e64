"""Callbacks during training."""

from collections.abc import Iterable
from typing import Any

from textmill._base import check
from textmill.errors import InputError


class Listeners:
    """gensim's callback objects, and plain functions."""

    def __init__(self, callbacks: Iterable[object]) -> None:
        self.calls: list[tuple[str, Any]] = []
        self.raised: Exception | None = None
        for callback in [callbacks] if callable(callbacks) else check.items("callbacks", callbacks or ()):
            events = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")
            calls = [(event, getattr(callback, event)) for event in events if hasattr(callback, event)]
            if not calls and not callable(callback):
                raise InputError(f"a callback must be a function or have on_epoch_end, not {callback!r}")
            self.calls += calls or [("on_epoch_end", callback)]

    def tell(self, model: object, *events: str) -> None:
        try:
            for event, call in self.calls:
                if event in events:
                    call(model)
        except Exception as error:
            self.raised = error
            raise
