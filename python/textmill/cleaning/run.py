"""Cleaning a corpus: filters, and then duplicates."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from textmill import _core, segmenters
from textmill._base import check, folders, outputs
from textmill.cleaning import json_to_parquet, writers
from textmill.cleaning.chain import Chain, Totals
from textmill.cleaning.plan import Plan
from textmill.cleaning.steps import Output, Steps, skipped_from_json
from textmill.corpus import Corpus, Path, inputs
from textmill.corpus.shards import current_cluster
from textmill.corpus.split import Split
from textmill.corpus.tasks import rereadable_splits
from textmill.errors import InputError
from textmill.filters import Filter, Function, Label, Overlap, Perplexity
from textmill.filters.models import label_columns, require_classifier
from textmill.filters.overlap import LONGEST_RUN
from textmill.language_model import LanguageModel

if TYPE_CHECKING:
    from textmill.classify.classifier import TextClassifier
    from textmill.classify.fasttext import FastTextClassifier


class CleaningReport(NamedTuple):
    """What `clean` did."""

    read: int
    kept: int
    dropped: dict[str, int]
    """How many documents went for each reason; or, when annotating, would have gone."""


class CleanedCorpus(Corpus):
    """The Corpus that `clean` wrote, with its `report`."""

    report: CleaningReport


def clean(
    texts: inputs.Texts,
    output: Path,
    *,
    dedup: float | Literal["exact"] | None = "exact",
    filters: Iterable[Filter | Callable[[str], object]] = (),
    exclude: inputs.Texts | None = None,
    exclude_words: int = 13,
    annotate: bool = False,
    format: str | None = None,
    resume: bool = False,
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
        output: A file, or a folder such as "out/", which gets a shard for each file of the corpus. JSON Lines and
            Parquet take anything; CSV, TSV and plain text take their own kind. A name in .gz, .zst, .xz or .bz2 is
            compressed.
        dedup: "exact" drops identical texts. A number also drops those whose word 5-grams have at least this
            Jaccard similarity to a kept one's. None keeps copies.
        filters: Those of `textmill.filters`, and functions such as `keep` takes. They apply in this order, after
            `keep`, `classifier` and `language_model`, and before `exclude`.
        exclude: A benchmark's texts. Drops the documents that share a run of words with one.
        exclude_words: The length of such a run. A shorter benchmark text is matched whole.
        annotate: Drop nothing, but add each filter's score and verdict to the records, and a `drop_reason`.
        format: For a folder, the shards' ending, such as "jsonl.zst" or "parquet". By default each is like its file.
        resume: For a folder, go on with a run that was stopped. One of other input or options is refused.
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
    shortest = check.whole("min_length", min_length, 0)
    chain = [*_short_forms(keep, classifier, drop_labels, language_model, perplexity), *_listed(filters)]
    if exclude is not None:
        chain.append(Overlap(exclude, check.whole("exclude_words", exclude_words, 1, LONGEST_RUN)))
    check.unused("there is no exclude=", exclude_words=exclude is None and exclude_words != 13)
    plan = Plan(
        shortest,
        check.limit("max_length", max_length, shortest),
        Chain.of(chain, check.flag("annotate", annotate)),
        dedup,
        analyzer,
        permutations,
        seed,
    )
    # This checks the options for duplicates, before anything is written.
    plan.likeness()
    report_path = None if report is None else outputs.named(report, "JSON Lines", *writers.REPORT_ENDINGS)
    if isinstance(exclude, Corpus | os.PathLike):
        benchmark = exclude if isinstance(exclude, Corpus) else Corpus(exclude)
        written = [report_path, None if check.is_folder(output) else check.path(output)]
        check.outputs([path for path in written if path is not None], benchmark.files)
    # A Path drops the slash at its end.
    has_folder_option = check.flag("resume", resume) or format is not None
    if check.is_folder(output) or (has_folder_option and not os.path.splitext(check.path(output))[1]):
        return _into_folder(plan, texts, check.path(output), report_path, format, resume)
    check.unused(
        "it is for an output that is a folder, such as 'out/'", resume=resume, format=format is not None
    )
    return _into_file(plan, texts, outputs.named(output, "documents", *writers.ENDINGS), report_path)


def _short_forms(keep: Any, classifier: Any, labels: Any, model: Any, limits: Any) -> Iterator[Filter]:
    if keep is not None:
        yield Function(keep, name="keep")
    check.unused("there is no classifier=", drop_labels=classifier is None and labels is not None)
    check.unused("there is no language_model=", perplexity=model is None and limits is not None)
    if classifier is not None:
        unwanted = "spam" if labels is None else labels
        label_columns("drop_labels", unwanted, require_classifier(classifier))
        yield Label(classifier, drop=unwanted)
    if model is not None:
        if not isinstance(limits, tuple | list) or len(limits) != 2:
            raise InputError(
                f"perplexity must be the lowest and the highest, such as (10, 1000), not {limits!r}"
            )
        yield Perplexity(model, *limits)


def _listed(filters: Any) -> list[Filter]:
    if isinstance(filters, set | frozenset):
        raise InputError(f"filters must be a list, in their order, not {filters!r}")
    return [each if isinstance(each, Filter) else Function(each) for each in check.items("filters", filters)]


def _into_file(plan: Plan, texts: Any, path: str, report: str | None) -> CleanedCorpus:
    splits = texts.splits if isinstance(texts, Corpus) else []
    check.outputs([path] if report is None else [path, report], [split.path for split in splits])
    writer = writers.writer_for(path, splits, plan.chain.annotates)
    if splits and current_cluster.get() is not None:
        output = Output(range(len(splits)), writer, os.path.abspath(path), report and os.path.abspath(report))
        with outputs.scratch_beside(path) as folder:
            [summary], skipped = Steps(plan, rereadable_splits(texts, "a cluster"), folder).run([output])
        texts.report_skipped(skipped)
    else:
        source = texts.source("raw records") if splits else inputs.through(_refuse, texts, strings_too=False)
        totals: Totals = {}
        # Warnings come before the output is moved into place, so one that is an error leaves the old file.
        reading = plan.pass_over(source, writer, totals, partial(plan.chain.review, totals))
        with plan.staged(writer, path, report) as files:
            summary = _core.clean(reading, plan.likeness(), *files)
    cleaned = CleanedCorpus(path, **writer.reading)
    cleaned.report = _report_of([summary], plan)
    return cleaned


def _into_folder(
    plan: Plan, texts: Any, path: str, report: str | None, format: str | None, resume: bool
) -> CleanedCorpus:
    splits = rereadable_splits(texts, "an output that is a folder")
    files, reports = [split.path for split in splits], [] if report is None else [report]
    check.outputs(reports, files)
    names = folders.shard_names(
        files, [writers.shard_ending(each, format, plan.chain.annotates) for each in splits]
    )
    shard_writers = [
        writers.writer_for(name, [split], plan.chain.annotates)
        for name, split in zip(names, splits, strict=True)
    ]
    job = {
        "kind": "clean",
        "reading options": list(map(_described, splits)),
        "format": names,
        **plan.settings(),
    }
    job |= {"report": report and os.path.abspath(report), "version of textmill": _core.__version__}
    folder = folders.OutputFolder(path, names, files, job, resume, reports)
    result = folder.result
    if result is None:
        parts = [report and folder.staged(f"report-{shard}") for shard in range(len(splits))]
        shards = [
            Output(range(shard, shard + 1), writer, folder.staged(names[shard]), parts[shard])
            for shard, writer in enumerate(shard_writers)
        ]
        summaries, skipped = Steps(plan, splits, folder.scratch).run(shards)
        json_to_parquet.give_columns_to_empty([each.path for each in shards if each.writer.is_converted])
        if report is not None:
            _core.write_file(
                report, (block for part in parts for block in outputs.blocks_of(str(part))), True
            )
        result = {"report": _report_of(summaries, plan), "skipped": skipped}
    folder.finish(result)
    texts.report_skipped(skipped_from_json(result["skipped"]))
    cleaned = CleanedCorpus(
        [Corpus(shard, **writer.reading) for shard, writer in zip(folder.paths, shard_writers, strict=True)]
    )
    cleaned.report = CleaningReport(*result["report"])
    return cleaned


def _described(split: Split) -> list[Any]:
    return [split.format, split.member, split.folder, vars(split.options)]


def _report_of(summaries: list["_core._Summary"], plan: Plan) -> CleaningReport:
    read, dropped = sum(summary["read"] for summary in summaries), Counter[str]()
    for summary in summaries:
        dropped.update(dict(summary["dropped"]))
    in_order = {reason: dropped[reason] for reason in plan.chain.reasons() if reason in dropped}
    return CleaningReport(read, read - dropped.total(), in_order)


def _refuse(item: object) -> NoReturn:
    raise InputError(f"clean takes strings, not {type(item).__name__}")
