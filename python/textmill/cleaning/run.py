"""Cleaning a corpus: filters, and then duplicates."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from textmill import _core, segmenters
from textmill._base import check, outputs
from textmill.cleaning import filters, writers
from textmill.cleaning.duplicates import likeness
from textmill.corpus import Corpus, Path, inputs
from textmill.corpus.parquet import Rows
from textmill.errors import InputError
from textmill.language_model import LanguageModel

if TYPE_CHECKING:
    from textmill.classify.classifier import TextClassifier
    from textmill.classify.fasttext import FastTextClassifier


class CleaningReport(NamedTuple):
    """What `clean` did."""

    read: int
    kept: int
    dropped: dict[str, int]
    """How many documents went for each reason."""


class CleanedCorpus(Corpus):
    """The Corpus that `clean` wrote, with its `report`."""

    report: CleaningReport


def clean(
    texts: inputs.Texts,
    output: Path,
    *,
    dedup: float | Literal["exact"] | None = "exact",
    min_length: int = 0,
    max_length: int | None = None,
    classifier: "TextClassifier | FastTextClassifier | None" = None,
    drop_labels: Any = None,
    language_model: LanguageModel | None = None,
    perplexity: tuple[float | None, float | None] | None = None,
    keep: Callable[[str], object] | None = None,
    report: Path | None = None,
    analyzer: segmenters.Segmenter | None = None,
    permutations: int = 128,
    seed: int = 1,
) -> CleanedCorpus:
    """Write the documents that pass the filters, less those that repeat an earlier one, and return them.

    Records keep their text and their other fields as they are.

    Args:
        texts: A Corpus, whose plain files need a `unit`; or strings.
        output: JSON Lines takes anything. CSV, TSV, Parquet and plain text take their own kind. A name in .gz,
            .zst, .xz or .bz2 is compressed.
        dedup: "exact" drops identical texts. A number also drops those whose word 5-grams have at least this
            Jaccard similarity to a kept one's. None keeps copies.
        min_length: In characters.
        max_length: In characters.
        classifier: Drops the documents to which it gives one of `drop_labels`.
        drop_labels: One label, or a list. By default "spam".
        language_model: Drops the documents whose perplexity is outside `perplexity`.
        perplexity: The lowest and the highest; either may be None.
        keep: Takes a text, and says whether it stays: True or False, or a regex's match or None.
        report: A JSON Lines file for where each dropped document stood, and why it went.
        analyzer: What finds the words of near-duplicates; by default `Analyzer()`.
        permutations: MinHash's, with which candidates are found.
        seed: For those.
    """
    texts = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    inputs.refuse_file_names(texts)
    splits = texts.splits if isinstance(texts, Corpus) else []
    paths = [outputs.named(output, "documents", *writers.ENDINGS)]
    if report is not None:
        paths.append(outputs.named(report, "JSON Lines", *writers.REPORT_ENDINGS))
    check.outputs(paths, [split.path for split in splits])
    writer = writers.writer_for(paths[0], splits)
    shortest = check.whole("min_length", min_length, 0)
    options: _core._Cleaning = {
        "min_length": shortest,
        "max_length": check.limit("max_length", max_length, shortest),
        "format": writer.format,
    }
    by_perplexity = filters.by_perplexity(language_model, perplexity)
    chain = [filters.by_predicate(keep), filters.by_label(classifier, drop_labels), by_perplexity]
    duplicates = likeness("dedup", "exact" if dedup is None else dedup, analyzer, permutations, seed)

    def finish() -> bytes:
        # This warns before the output is moved into place, so a warning that is an error leaves the old file.
        if by_perplexity is not None:
            by_perplexity.warn_if_unknown()
        return writer.parquet.finish()

    callbacks = Callbacks(
        [partial(_rejections, each) for each in chain if each is not None], writer.parquet.write, finish
    )
    source = (
        texts.source("raw records")
        if isinstance(texts, Corpus)
        else inputs.through(_refuse, texts, strings_too=False)
    )
    with outputs.together(paths) as staged:
        staged_report = None if report is None else staged[1]
        read, dropped = _core.clean(
            source, options, None if dedup is None else duplicates, callbacks, staged[0], staged_report
        )
    cleaned = CleanedCorpus(paths[0], **writer.reading)
    cleaned.report = CleaningReport(read, read - sum(count for _, count in dropped), dict(dropped))
    return cleaned


@dataclass(frozen=True)
class Callbacks:
    """The steps that the core leaves to Python."""

    filters: list[Callable[[_core.Selection], list[tuple[int, str, str]]]]
    write_parquet: Callable[[Rows, list[int]], bytes]
    finish: Callable[[], bytes]


def _rejections(filter: filters.Filter, texts: _core.Selection) -> list[tuple[int, str, str]]:
    return [(row, reason, json.dumps(evidence, default=str)) for row, reason, evidence in filter(texts)]


def _refuse(item: object) -> NoReturn:
    raise InputError(f"clean takes strings, not {type(item).__name__}")
