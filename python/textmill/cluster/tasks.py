"""What a task is on its worker."""

import copyreg
from typing import Any

from textmill import _core


class Sealed:
    """Dask would look inside lists, tuples and dataclasses for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def run(work: Sealed, crowd: int, *arguments: Any) -> Any:
    """`crowd` tasks may be sharing this machine, and Dask does not limit their threads."""
    _core.set_threads_here(max(1, _core.threads() // crowd))
    try:
        return work.contents(*(each.contents if isinstance(each, Sealed) else each for each in arguments))
    finally:
        _core.set_threads_here(None)


copyreg.pickle(_core.Words, lambda words: (_core.Words, (words.to_list(),)))
copyreg.pickle(_core.Tokenizer, lambda core: (_core.Tokenizer, (*core.file(), "the pickled tokenizer")))
