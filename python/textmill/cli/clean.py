"""`textmill clean`"""

from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill.cli.classify import open_classifier
from textmill.cli.command import MODEL_FILE, command, gathered, output
from textmill.cli.corpus import Input, analyzer_options, corpus_options, unused_word_options
from textmill.cli.ngram import load_language_model
from textmill.cli.show import Row


def threshold(text: str) -> float | str:
    return text if text in ("exact", "none") else float(text)


_FILTERS: dict[str, dict[str, Any]] = {
    "min_length": {"type": int, "metavar": "N", "help": "In characters."},
    "max_length": {"type": int, "metavar": "N", "help": "In characters."},
    "classifier": {"type": MODEL_FILE, "metavar": "MODEL", "help": "Drop what this labels as --drop-label."},
    "drop_labels": {"metavar": "LABEL", "multiple": True, "help": "By default spam; may be repeated."},
    "language_model": {"type": MODEL_FILE, "metavar": "MODEL", "help": "Drop what is outside --perplexity."},
    "perplexity": {"type": (float, float), "metavar": "LOW HIGH", "help": "HIGH may be inf."},
    "report": {"metavar": "FILE", "help": "JSON Lines: where each dropped document stood, and why it went."},
}


@command("clean crawl.jsonl.gz --field text --dedup 0.8 --min-length 200 -o clean.jsonl.zst")
@output("JSON Lines takes anything; CSV, TSV, Parquet and text take their own kind.")
@click.option("--dedup", type=threshold, default="exact", help="exact, none, or a similarity such as 0.8.")
@gathered("filters", _FILTERS)
@analyzer_options()
@corpus_options()
def clean(
    given: Input, output: str, force: bool, dedup: Any, filters: dict[str, Any], analyzer: Any
) -> Iterator[Row]:
    """Drop duplicates and unwanted documents. Plain text needs --unit.

    The options for words are for near-duplicates, if those are sought, and else for an ARPA --language-model.
    --tokenizer is for both.
    """
    given.require_room([output, filters.get("report")], force)
    is_near = dedup not in ("exact", "none")
    if "language_model" in filters:
        filters["language_model"] = _language_model(filters["language_model"], analyzer, is_near)
    elif not is_near:
        unused_word_options("words matter only to a --dedup such as 0.8, or to an ARPA --language-model")
    if "classifier" in filters:
        filters["classifier"] = open_classifier(filters["classifier"])
        labels = {str(label): label for label in filters["classifier"].classes_.tolist()}
        filters["drop_labels"] = [labels.get(name, name) for name in filters.get("drop_labels", ["spam"])]
    dedup, analyzer = None if dedup == "none" else dedup, analyzer if is_near else None
    report = tm.clean(given.corpus(), output, dedup=dedup, analyzer=analyzer, **filters).report
    yield {"outcome": "kept", "documents": report.kept}
    yield from ({"outcome": reason, "documents": count} for reason, count in report.dropped.items())


def _language_model(path: str, analyzer: Any, is_near: bool) -> "tm.LanguageModel":
    from textmill.language_model.model import load_with_fallback

    if not is_near:
        return load_language_model(path, analyzer)
    if isinstance(analyzer, tm.Tokenizer):
        return load_with_fallback(path, analyzer)
    return tm.LanguageModel.load(path)
