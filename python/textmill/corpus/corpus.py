"""Documents in files."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Self

from textmill import _core
from textmill._base import check
from textmill._base.pickling import PickledByName
from textmill.corpus import files, options
from textmill.corpus.files import Path
from textmill.corpus.options import ReadOptions
from textmill.corpus.records import ClassLabels, Fields, Locations, OtherFields, Record, SkipCounter, Skipped
from textmill.corpus.source import Receiver, Source
from textmill.corpus.split import Split, Wanted
from textmill.errors import InputError


class Corpus(PickledByName):
    """Files of documents, plain or compressed (gz, zst, xz, bz2), which are streamed each time they are used.

    Args:
        source: A file, a folder, a zip or tar archive, a glob or "-" for standard input; or a list of these, or of
            corpora, which keep their own options. The files in each come in order of their paths, without hidden
            ones.
        field: The column or key that holds the text. CSV, TSV, JSON and Parquet need it. Several are joined by a
            newline, and a dot reaches a nested key.
        label_field: The one that holds each document's label. For plain text, "folder" gives its folder's name.
        id_field: The one that holds its id.
        columns: The names of the columns of a CSV or TSV file that has no header.
        encoding: By default UTF-8. A BOM overrules it.
        errors: What to do about bytes that are not valid in the encoding.
        missing: What to do about a record that lacks a field, or has null there. An empty text is not missing.
        on_error: "skip" passes over broken records and files, with a warning, and lists them in `skipped`.
        unit: What makes a document of a plain file. By default a line does, but a Tokenizer takes files whole.
        format: By default a file's name says. "fasttext" has `__label__` words on each line.
        quotes: Whether `"` quotes a cell of CSV or TSV. By default it does, and a TSV file in which that is in
            doubt is refused.
    """

    skipped = Skipped()
    """What the latest whole reading passed over."""

    def __init__(
        self,
        source: "Path | Corpus | Iterable[Path | Corpus]",
        field: str | Sequence[str] | None = None,
        *,
        label_field: str | None = None,
        id_field: str | None = None,
        columns: Sequence[str] | None = None,
        encoding: str | None = None,
        errors: Literal["strict", "replace", "ignore"] = "strict",
        missing: Literal["error", "empty", "skip"] = "error",
        on_error: Literal["error", "skip"] = "error",
        unit: Literal["sentence", "line", "paragraph", "file"] | None = None,
        format: Literal["text", "jsonl", "csv", "tsv", "parquet", "fasttext"] | None = None,
        quotes: bool | None = None,
    ) -> None:
        given = ReadOptions(
            text_fields=options.names("field", field),
            label_field=options.name("label_field", label_field),
            id_field=options.name("id_field", id_field),
            columns=None if columns is None else options.names("columns", check.strings("columns", columns)),
            unit=check.choice("unit", unit, None, "sentence", "line", "paragraph", "file"),
            encoding=options.encoding_label(encoding),
            errors=check.choice("errors", errors, "strict", "replace", "ignore"),
            missing=check.choice("missing", missing, "error", "empty", "skip"),
            quotes=check.choice("quotes", quotes, None, True, False),
            on_error=check.choice("on_error", on_error, "error", "skip"),
        )
        check.choice("format", format, None, "text", "jsonl", "csv", "tsv", "parquet", "fasttext")
        given.refuse_conflicts(format)
        sources = _listed(source)
        if (format or given != ReadOptions()) and all(isinstance(each, Corpus) for each in sources):
            raise InputError("a Corpus keeps its own options; give these where it is made")
        self._splits = [split for each in sources for split in _splits_of(each, format, given)]
        if own := [split for split in self._splits if split.options is given]:
            given.refuse_unused({split.format for split in own})
        if given.label_field is not None and not given.text_fields:
            for split, folder in zip(own, _core.folder_labels([split.path for split in own]), strict=True):
                split.folder = folder

    @classmethod
    def from_splits(cls, splits: list[Split]) -> Self:
        """The Corpus that has these `splits`."""
        corpus: Self = object.__new__(cls)
        corpus._splits = splits
        return corpus

    @property
    def splits(self) -> list[Split]:
        """Its files with their options, for textmill's own readers."""
        return self._splits

    @property
    def files(self) -> list[str]:
        """The files' paths, in the order that they are read. An archive is one file."""
        return [split.path for split in self._splits]

    def __iter__(self) -> Iterator[str]:
        """The documents' texts."""
        return iter(self.source("texts"))

    def records(self) -> Iterator[Record]:
        """Each document with its label, id, file and line. Labels and ids from CSV are strings."""
        locations = Locations(self.report_skipped)
        for texts in self._source("records", locations).batches():
            yield from locations.take(texts)

    def labels(self) -> list[Any]:
        """Each document's `label_field`."""
        return self._read_fields("label_field").labels

    def ids(self) -> list[Any]:
        """Each document's `id_field`."""
        return self._read_fields("id_field").ids

    def source(self, wanted: Wanted) -> Source:
        """One reading, for textmill's own models."""
        return self._source(wanted, SkipCounter(self.report_skipped))

    def source_with_labels(self) -> tuple[Source, Fields]:
        """One reading, and what holds the labels after it. For textmill's own models."""
        self._require("label_field")
        fields = ClassLabels(self.report_skipped)
        return self._source("records", fields), fields

    def source_with_others(self, names: Iterable[str]) -> tuple[Source, OtherFields]:
        """One reading, and what holds the ids and these fields' values after it. For textmill's own models."""
        wanted = tuple(dict.fromkeys(names))
        if any(split.options.id_field for split in self._splits):
            self._require("id_field")
        for split in self._splits:
            if wanted and not split.options.text_fields:
                raise InputError(f"{split.name} was opened without field=, so it has no {wanted[0]!r}")
        others = OtherFields(self.report_skipped, wanted)
        return self._source("records", others, wanted), others

    def report_skipped(self, skipped: Skipped) -> None:
        """Sets `skipped` at the end of a reading, and warns if there is any."""
        self.skipped = skipped
        if skipped.total:
            what = (
                "1 bad record or file was"
                if skipped.total == 1
                else f"{skipped.total:,} bad records or files were"
            )
            warnings.warn(f"{what} skipped, starting with {skipped.reports[0]}", stacklevel=2)

    def __repr__(self) -> str:
        more = len(self._splits) - 1
        return f"Corpus({self._splits[0].name!r}{f' and {more} more' if more else ''})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of the first release call the splits `_entries`.
        vars(self).update({"_splits" if name == "_entries" else name: value for name, value in state.items()})

    def _require(self, required: Literal["label_field", "id_field"]) -> None:
        for split in self._splits:
            has_own_labels = required == "label_field" and split.format == "fasttext"
            if getattr(split.options, required) is None and not has_own_labels:
                raise InputError(f"{split.name} was opened without {required}=")

    def _read_fields(self, required: Literal["label_field", "id_field"]) -> Fields:
        self._require(required)
        fields = Fields(self.report_skipped)
        _core.read_through(self._source("records", fields))
        return fields

    def _source(self, wanted: Wanted, receiver: Receiver, other_fields: tuple[str, ...] = ()) -> Source:
        sizes = [split.size() for split in self._splits]
        parts = (part for split in self._splits for part in split.parts(wanted, other_fields))
        return Source(parts, None if None in sizes else sum(filter(None, sizes)), receiver=receiver)


def _listed(source: object) -> list[object]:
    if not isinstance(source, Iterable) or isinstance(source, str | Corpus):
        return [source]
    sources = sorted(source, key=str) if isinstance(source, set | frozenset) else list(source)
    if not sources:
        raise InputError("the corpus is empty: it has no files")
    return sources


def _splits_of(source: object, format: str | None, given: ReadOptions) -> list[Split]:
    if isinstance(source, Corpus):
        return source.splits
    path, member = files.locate(check.path(source))
    found = files.expand(path)
    if given.text_fields:
        found = files.without_documentation(found)
    return [Split(file, format or _core.format_of(file), given, member) for file in found]
