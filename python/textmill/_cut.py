"""Wherever an `analyzer` is taken, an Analyzer or a Tokenizer will do."""

from textmill import _core
from textmill.analyzer import Analyzer
from textmill.errors import InputError
from textmill.tokenizer import Tokenizer

Cut = Analyzer | Tokenizer
CoreCut = _core.Analyzer | _core.Tokenizer


def unwrap(analyzer: object) -> CoreCut:
    if isinstance(analyzer, Analyzer | Tokenizer):
        return analyzer._core
    raise InputError(f"analyzer must be a tm.Analyzer or a tm.Tokenizer, not {analyzer!r}")


def wrap(core: CoreCut) -> Cut:
    return Analyzer._of(core) if isinstance(core, _core.Analyzer) else Tokenizer(core)


def or_whitespace(analyzer: Cut | None) -> CoreCut:
    """Other tools' model files are of text that was already cut."""
    return unwrap(Analyzer.whitespace() if analyzer is None else analyzer)


def are_same(first: Cut, second: Cut) -> bool:
    if isinstance(first, Tokenizer) and isinstance(second, Tokenizer):
        return first._core.file() == second._core.file()
    return first == second
