"""Cleaning a corpus: filters, and then duplicates."""

import json
import os
import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmill import _check, _core, _cut, _outputs, _texts
from textmill.cleaning import filters, piles, writers
from textmill.cleaning.duplicates import deduplicator
from textmill.cleaning.piles import Pile
from textmill.corpus import Corpus, Path, files
from textmill.language_model import LanguageModel

if TYPE_CHECKING:
    from textmill.bayes import TextClassifier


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
    texts: _texts.Texts,
    output: Path,
    *,
    dedup: float | Literal["exact"] | None = "exact",
    min_length: int = 0,
    max_length: int | None = None,
    classifier: "TextClassifier | None" = None,
    drop_labels: Any = None,
    language_model: LanguageModel | None = None,
    perplexity: tuple[float | None, float | None] | None = None,
    keep: Callable[[str], object] | None = None,
    report: Path | None = None,
    analyzer: _cut.Cut | None = None,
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
    _texts.refuse_file_names(texts)
    entries = texts._entries if isinstance(texts, Corpus) else []
    paths = [_outputs.named(output, "documents", *writers.ENDINGS)]
    if report is not None:
        paths.append(_outputs.named(report, "JSON Lines", *writers.REPORT_ENDINGS))
    _check.outputs(paths, [entry.path for entry in entries])
    writer = writers.writer_for(paths[0], entries)
    by_perplexity = filters.by_perplexity(language_model, perplexity)
    tests: list[filters.Filter] = [
        *filters.by_length(min_length, max_length),
        *filters.by_predicate(keep),
        *filters.by_label(classifier, drop_labels),
        *by_perplexity,
    ]
    copies = deduplicator("dedup", "exact" if dedup is None else dedup, analyzer, permutations, seed)
    with ExitStack() as stack:
        staged = stack.enter_context(_outputs.together(paths))
        log = None if report is None else stack.enter_context(tempfile.TemporaryFile())
        names = [files.printable(entry.path) for entry in entries]
        sieve = _Sieve(tests, None if dedup is None else copies, names or [None], log)

        def contents() -> Iterator[bytes]:
            yield from writer.write(pile for heap in piles.heaps(texts) for pile in sieve.sift(heap))
            # Before the output takes its place, which a warning that is raised then prevents.
            for test in by_perplexity:
                test.warn_if_unknown()

        _core.write_file(staged[0], contents(), True)
        if log is not None:
            log.seek(0)
            _core.write_file(staged[1], iter(partial(log.read, 1 << 20), b""), True)
    cleaned = CleanedCorpus(paths[0], **writer.reading)
    cleaned.report = CleaningReport(sieve.read, sieve.read - sieve.dropped.total(), dict(sieve.dropped))
    return cleaned


class _Sieve:
    def __init__(
        self,
        tests: list[filters.Filter],
        copies: _core.Deduplicator | None,
        paths: list[str] | list[None],
        log: IO[bytes] | None,
    ) -> None:
        self.read, self.dropped = 0, Counter[str]()
        self._tests, self._copies, self._paths, self._log = tests, copies, paths, log
        # For the log: the file and line of each document that was compared.
        self._compared = array("q")

    def sift(self, heap: list[Pile]) -> Iterator[Pile]:
        texts = [text for pile in heap for text in pile.texts]
        places = np.array([(pile.file, line) for pile in heap for line in pile.lines], np.int64).reshape(
            -1, 2
        )
        left = np.arange(len(texts))
        self.read += len(texts)

        def without(test: filters.Filter, rows: NDArray[np.intp]) -> NDArray[np.intp]:
            verdicts = dict(test([texts[row] for row in rows.tolist()]))
            self._note(places[rows[list(verdicts)]].tolist(), verdicts.values())
            return np.delete(rows, list(verdicts))

        for test in self._tests:
            left = without(test, left)
        if self._copies:
            left = without(partial(self._repeats, self._copies, places[left]), left)
        start = 0
        for pile in heap:
            first, last = np.searchsorted(left, [start, start + len(pile.texts)])
            yield pile.only((left[first:last] - start).tolist())
            start += len(pile.texts)

    def _repeats(
        self, copies: _core.Deduplicator, places: NDArray[np.int64], texts: list[str]
    ) -> Iterator[tuple[int, filters.Verdict]]:
        if self._log:
            self._compared.frombytes(places.tobytes())
        originals, similarities = copies.add(_texts.source(texts))
        for row in np.flatnonzero(originals >= 0).tolist():
            verdict: filters.Verdict = {"reason": "duplicate", "similarity": float(similarities[row])}
            if self._log:
                verdict["of"] = self._place(*self._compared[2 * originals[row] : 2 * originals[row] + 2])
            yield row, verdict

    def _place(self, file: int, line: int) -> dict[str, Any]:
        return {"row": line} if self._paths[file] is None else {"path": self._paths[file], "line": line}

    def _note(self, places: list[list[int]], verdicts: Iterable[filters.Verdict]) -> None:
        for place, verdict in zip(places, verdicts, strict=True):
            self.dropped[verdict["reason"]] += 1
            if self._log:
                self._log.write(f"{json.dumps(self._place(*place) | verdict, default=str)}\n".encode())
