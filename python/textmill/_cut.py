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
