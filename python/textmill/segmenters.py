"""Wherever an `analyzer` is taken, an Analyzer or a Tokenizer will do."""

from textmill import _core
from textmill.analyzer import Analyzer
from textmill.errors import InputError
from textmill.tokenizer import Tokenizer

Segmenter = Analyzer | Tokenizer
CoreSegmenter = _core.Analyzer | _core.Tokenizer


def unwrap(analyzer: object) -> CoreSegmenter:
    if isinstance(analyzer, Analyzer | Tokenizer):
        return analyzer.core
    raise InputError(f"analyzer must be a tm.Analyzer or a tm.Tokenizer, not {analyzer!r}")


def wrap(core: CoreSegmenter) -> Segmenter:
    return Analyzer.from_core(core) if isinstance(core, _core.Analyzer) else Tokenizer(core)


def or_whitespace(analyzer: Segmenter | None) -> CoreSegmenter:
    """Other tools' model files are of text that was already tokenized."""
    return unwrap(Analyzer.whitespace() if analyzer is None else analyzer)


def are_same(first: Segmenter, second: Segmenter) -> bool:
    if isinstance(first, Tokenizer) and isinstance(second, Tokenizer):
        return first.core.file() == second.core.file()
    return first == second
