"""What a task is on its worker."""

import copyreg
import os
from typing import Any

from textmill import _core
from textmill.corpus import Corpus
from textmill.corpus.records import Skipped


class Sealed:
    """Dask would look inside lists, tuples and dataclasses for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


class Outcome:
    """A task's result, with the bad records that were skipped on the way to it."""

    def __init__(self, value: Any, skipped: Skipped) -> None:
        self.value, self.skipped = value, skipped


def run(work: Sealed, tasks_per_host: int, *arguments: Sealed | Outcome) -> Outcome:
    """Dask does not limit the threads of the tasks that share a machine, so each takes only its share."""
    values = [each.contents if isinstance(each, Sealed) else each.value for each in arguments]
    _core.set_threads_here(max(1, _core.threads() // tasks_per_host))
    try:
        value = work.contents(*values)
    finally:
        _core.set_threads_here(None)
    skipped = Skipped()
    for each in [*arguments, *values]:
        if isinstance(each, Outcome | Corpus):
            skipped = skipped.merged(each.skipped)
    return Outcome(value, skipped)


def submit(
    client: Any, stage: str, work: Any, tasks_per_host: int, *arguments: Any, worker: str | None = None
) -> Any:
    """A future of the `Outcome` of `run`."""
    import dask

    key = f"textmill-{stage}-{os.urandom(16).hex()}"
    # The work may hold a whole model.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return client.submit(run, work, tasks_per_host, *arguments, key=key, workers=worker)


copyreg.pickle(_core.Words, lambda words: (_core.Words, (words.to_list(),)))
copyreg.pickle(_core.Tokenizer, lambda core: (_core.Tokenizer, (*core.file(), "the pickled tokenizer")))
