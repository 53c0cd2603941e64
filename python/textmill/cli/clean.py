"""`textmill clean`"""

import inspect
import os
from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill._base.check import is_folder
from textmill.cli.classify import open_classifier
from textmill.cli.command import MODEL_FILE, command, gathered, output, scheduler_option, unused
from textmill.cli.corpus import Input, analyzer_options, corpus_options, unused_word_options
from textmill.cli.ngram import load_language_model
from textmill.cli.show import Row


def threshold(text: str) -> float | str:
    return text if text in ("exact", "none") else float(text)


def rule(text: str) -> tuple[str, Any]:
    name, _, limit = text.partition("=")
    if (name := name.replace("-", "_")) == "stop_words":
        return name, limit
    limits = [None if each == "none" else float(each) for each in limit.split(",")]
    return name, limits[0] if len(limits) == 1 else limits


_OPTIONS: dict[str, dict[str, Any]] = {
    "min_length": {"type": int, "metavar": "N", "help": "In characters."},
    "max_length": {"type": int, "metavar": "N", "help": "In characters."},
    "language_model": {"type": MODEL_FILE, "metavar": "MODEL", "help": "Drop what is outside --perplexity."},
    "perplexity": {"type": (float, float), "metavar": "LOW HIGH", "help": "HIGH may be inf."},
    "exclude": {"metavar": "CORPUS", "help": "Drop what shares a run of words with this benchmark's texts."},
    "exclude_field": {"metavar": "NAME", "multiple": True, "help": "The benchmark's column or key."},
    "exclude_words": {"type": int, "metavar": "N", "help": "The length of such a run; by default 13."},
    "annotate": {"is_flag": True, "help": "Drop nothing, but add each filter's score and verdict."},
    "shard_format": {
        "metavar": "ENDING",
        "help": "For a folder, such as jsonl.zst; by default each file's own.",
    },
    "resume": {"is_flag": True, "help": "For a folder, go on with a run that was stopped."},
    "report": {"metavar": "FILE", "help": "JSON Lines: where each dropped document stood, and why it went."},
}
_FILTERS: dict[str, dict[str, Any]] = {
    "classifier": {
        "type": MODEL_FILE,
        "metavar": "MODEL",
        "help": "Ours or fastText's, for the options below.",
    },
    "drop_labels": {"metavar": "LABEL", "multiple": True, "help": "By default spam; may be repeated."},
    "keep_label": {"metavar": "LABEL", "multiple": True, "help": "Drop what has none of these."},
    "min_probability": {
        "type": float,
        "help": "What it takes to have a label; by default to be the likeliest.",
    },
    "gopher": {"is_flag": True, "help": "Drop what breaks Gopher's rules of quality and repetition."},
    "gopher_rule": {
        "type": rule,
        "metavar": "NAME=LIMIT",
        "multiple": True,
        "help": "Another threshold, such as min_words=20 or max_bullet_lines=none; or stop_words=polish.",
    },
}


def _filters(
    gopher: bool = False, gopher_rule: tuple[tuple[str, Any], ...] = (), **labelling: Any
) -> list[Any]:
    filters = [_label(**labelling)] if "classifier" in labelling else []
    if not filters:
        unused("there is no --classifier", "drop_labels", "keep_label", "min_probability")
    if not gopher:
        unused("it goes with --gopher", "gopher_rule")
        return filters
    rules = [name for name in inspect.signature(tm.filters.Gopher).parameters if name != "name"]
    for name, _ in gopher_rule:
        if name not in rules:
            raise click.UsageError(f"--gopher-rule has {name!r}, but the rules are {', '.join(rules)}")
    return [*filters, tm.filters.Gopher(**dict(gopher_rule))]


def _label(
    classifier: str,
    keep_label: tuple[str, ...] = (),
    drop_labels: tuple[str, ...] = ("spam",),
    **options: Any,
) -> Any:
    from textmill.filters.models import label_columns

    model = open_classifier(classifier)
    if keep_label:
        unused("--keep-label drops all others", "drop_labels")
    classes = {str(label): label for label in model.classes_.tolist()}
    labels = [classes.get(name, name) for name in keep_label or drop_labels]
    label_columns("keep_label" if keep_label else "drop_labels", labels, model)
    options["keep" if keep_label else "drop"] = labels
    return tm.filters.Label(model, **options)


@command("clean crawl/ --field text --gopher --dedup 0.8 --resume -o clean/")
@output("A file, or a folder such as out/ for a shard of each file. JSON Lines and Parquet take anything.")
@click.option("--dedup", type=threshold, default="exact", help="exact, none, or a similarity such as 0.8.")
@gathered("filters", _FILTERS)
@gathered("options", _OPTIONS)
@analyzer_options()
@scheduler_option
@corpus_options()
def clean(
    given: Input,
    output: str,
    force: bool,
    dedup: Any,
    filters: dict[str, Any],
    options: dict[str, Any],
    analyzer: Any,
) -> Iterator[Row]:
    """Drop duplicates and unwanted documents. Plain text needs --unit.

    The options for words are for near-duplicates, if those are sought, and else for an ARPA --language-model.
    --tokenizer is for both.
    """
    if not is_folder(output):
        unused("it is for an --output that is a folder, such as out/", "resume", "shard_format")
    is_resumed = "resume" in options and os.path.isdir(output) and bool(os.listdir(output))
    given.require_room([output, options.get("report")], force or is_resumed, takes_folder=True)
    is_near = dedup not in ("exact", "none")
    perplexity = []
    if ("language_model" in options) != ("perplexity" in options):
        raise click.UsageError("--language-model and --perplexity go together")
    if "language_model" in options:
        model = _language_model(options.pop("language_model"), analyzer, is_near)
        perplexity = [tm.filters.Perplexity(model, *options.pop("perplexity"))]
    elif not is_near:
        unused_word_options("words matter only to a --dedup such as 0.8, or to an ARPA --language-model")
    if "exclude" in options:
        options["exclude"] = tm.Corpus(options["exclude"], options.pop("exclude_field", None))
    else:
        unused("there is no --exclude", "exclude_field", "exclude_words")
    options["format"] = options.pop("shard_format", None)
    chain = [*_filters(**filters), *perplexity]
    dedup, analyzer = None if dedup == "none" else dedup, analyzer if is_near else None
    report = tm.clean(given.corpus(), output, dedup=dedup, filters=chain, analyzer=analyzer, **options).report
    yield {"outcome": "passed" if "annotate" in options else "kept", "documents": report.kept}
    yield from ({"outcome": reason, "documents": count} for reason, count in report.dropped.items())


def _language_model(path: str, analyzer: Any, is_near: bool) -> "tm.LanguageModel":
    from textmill.language_model.model import load_with_fallback

    if not is_near:
        return load_language_model(path, analyzer)
    if isinstance(analyzer, tm.Tokenizer):
        return load_with_fallback(path, analyzer)
    return tm.LanguageModel.load(path)
