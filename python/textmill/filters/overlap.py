"""Keeping a benchmark's texts out of training data."""

from functools import cached_property
from typing import Any

from textmill import _core
from textmill._base import check, fingerprints
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.filters.base import Filter, Verdicts

LONGEST_RUN = 1000


class Overlap(Filter):
    """Drops the texts that share a run of words with a benchmark's. Case and punctuation do not count.

    The score is the position of the first such benchmark text, or -1.

    Args:
        benchmark: Its texts. One with fewer than `words` is matched whole.
        words: The length of a run.
        name: For the report.
    """

    score_name = "benchmark"

    def __init__(self, benchmark: inputs.Texts, words: int = 13, *, name: str = "excluded") -> None:
        super().__init__(name)
        inputs.refuse_file_names(benchmark)
        self._texts, self._words = list(inputs.source(benchmark)), check.whole("words", words, 1, LONGEST_RUN)
        if not self._texts:
            raise InputError("the benchmark has no texts, so nothing would be excluded")

    def __call__(self, texts: inputs.Texts) -> Verdicts:
        found = self._benchmark.overlaps(texts)
        return Verdicts(found < 0, found)

    def settings(self) -> dict[str, Any]:
        """A fingerprint of the benchmark, and the length of a run."""
        return {"benchmark": fingerprints.of_value(self._texts), "words": self._words}

    @cached_property
    def _benchmark(self) -> _core.Benchmark:
        return _core.Benchmark(inputs.source(self._texts), Analyzer(normalize="nfkc").core, self._words)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_benchmark"}
