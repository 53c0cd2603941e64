"""Pickles are stored data, so they must outlive any change to where a class is defined.

A new pickle names only `blank` and its class's public name. One of the first release names its class's module;
those that have gone since are in `MOVED`.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, SupportsIndex

MOVED = {
    "textmill.bayes.classifier": {
        "Explanation": "textmill.classify.classifier:Explanation",
        "TextClassifier": "textmill.classify.classifier:TextClassifier",
    },
    "textmill.corpus.entry": {
        "Entry": "textmill.corpus.split:Split",
        "Record": "textmill.corpus.records:Record",
    },
    "textmill.vectorizers.cutting": {
        "Recipe": "textmill.vectorizers.terms:Recipe",
        "TextVectorizer": "textmill.vectorizers.base:TextVectorizer",
    },
}


def blank(public_name: str) -> object:
    """An instance to be filled from a pickle. This function must never move."""
    return object.__new__(getattr(import_module("textmill"), public_name))


class PickledByName:
    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        own = type(self)
        # A user's subclass pickles in the usual way.
        if (
            not own.__module__.startswith("textmill.")
            or getattr(import_module("textmill"), own.__name__, None) is not own
        ):
            return super().__reduce_ex__(protocol)
        return blank, (own.__name__,), self.__getstate__()


class _MovedModules:
    """The finder and loader of the modules in `MOVED`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, target in MOVED[module.__name__].items():
            new_module, new_name = target.split(":")
            setattr(module, name, getattr(import_module(new_module), new_name))


def keep_moved_modules_importable() -> None:
    sys.meta_path.append(_MovedModules())
