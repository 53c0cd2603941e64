"""Libraries that only some calls need."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        raise ImportError(
            f'{purpose} needs {library}; in textmill\'s folder, run pip install ".[{extra}]"'
        ) from None
