"""The arguments of the calls that encode: their texts, and how those are truncated."""

import os
from dataclasses import replace
from typing import Any, Literal

from textmill import _core
from textmill._base import check
from textmill.corpus import Corpus, inputs
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.tokenizer import settings

Truncation = bool | Literal["longest_first", "only_first", "only_second"]
Side = Literal["left", "right"]

_STRATEGIES = {"longest_first": "LongestFirst", "only_first": "OnlyFirst", "only_second": "OnlySecond"}
# transformers writes 1e30 for "no limit".
_LONGEST_REAL_LIMIT = 10**9


def truncating(
    facts: dict[str, Any],
    config: settings.Config,
    max_length: int | None,
    truncation: Truncation,
    side: Side | None,
    stride: int | None,
) -> "_core._Layout":
    """The truncation that the arguments ask for, with what they leave open from the tokenizer's files."""
    is_asked = check.choice("truncation", truncation, False, True, *_STRATEGIES)
    if not is_asked and max_length is None:
        reason = "nothing is truncated without max_length= or truncation="
        check.unused(reason, truncation_side=side, stride=stride is not None)
        return {}
    stored = (is_asked and facts.get("truncation")) or {}
    side = side or config.get("truncation_side") or stored.get("direction", "right").lower()
    layout: _core._Layout = {
        "max_length": check.whole(
            "max_length", _usual_length(stored, config) if max_length is None else max_length, 0
        ),
        "strategy": _STRATEGIES.get(str(truncation)) or stored.get("strategy", "LongestFirst"),
        "truncate_left": check.choice("truncation_side", side, "left", "right") == "left",
    }
    if stride is not None:
        layout["stride"] = check.whole("stride", stride, 0)
    return layout


def _usual_length(stored: dict[str, Any], config: settings.Config) -> int:
    for length in (config.get("model_max_length"), stored.get("max_length")):
        if isinstance(length, int | float) and 0 < length <= _LONGEST_REAL_LIMIT:
            return int(length)
    raise InputError("truncation=True, but the tokenizer's files give no length; pass max_length=")


def options(layout: "_core._Layout", alignment: bool, is_split_into_words: bool) -> "_core._BatchOptions":
    if alignment is False and is_split_into_words is False:
        return {"layout": layout}
    return {
        "layout": layout,
        "alignment": check.flag("alignment", alignment),
        "is_split_into_words": check.flag("is_split_into_words", is_split_into_words),
    }


def source(texts: inputs.TextsOrTokens) -> Any:
    """The core reads a short list itself, which saves making a source."""
    return texts if type(texts) is list else inputs.source(texts, for_tokenizer=True)


def sources(
    texts: inputs.TextsOrTokens, pairs: inputs.TextsOrTokens | None, options: "_core._BatchOptions"
) -> tuple[Any, Any]:
    if "max_length" in options["layout"]:
        _refuse_whole_files(texts)
        _refuse_whole_files(pairs)
    read = _word_lists if options.get("is_split_into_words") else source
    return read(texts), None if pairs is None else read(pairs)


def _word_lists(texts: inputs.TextsOrTokens) -> Source:
    """The user has said that these are words, so one that looks like a table's cell is not refused."""
    return replace(inputs.source(iter(texts) if type(texts) is list else texts), step_tokenizes=True)


def _refuse_whole_files(texts: object) -> None:
    if texts is None or type(texts) is list:
        return
    corpus = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    if isinstance(corpus, Corpus) and (whole := [split.name for split in corpus.splits if split.lacks_unit]):
        raise InputError(
            f"{whole[0]} would be one text, and truncating would drop the rest of the file; say what a text is: "
            "unit='line', unit='paragraph' or unit='file'"
        )
