"""Chooses an output format that loses nothing of the documents. The core writes all but Parquet's rows."""

from typing import Any, NamedTuple

from textmill import _core
from textmill._base.outputs import COMPRESSED
from textmill.cleaning.parquet_rows import USE_JSON_LINES
from textmill.corpus.options import ReadOptions
from textmill.corpus.split import Split
from textmill.errors import InputError

REPORT_ENDINGS = (".jsonl", ".ndjson", ".json", ".txt", *COMPRESSED)
ENDINGS = (*REPORT_ENDINGS, ".csv", ".tsv", ".parquet", ".pq")
SHARD_KINDS = {
    "jsonl": "jsonl",
    "parquet": "parquet",
    "csv": "csv",
    "tsv": "tsv",
    "txt": "txt",
    "text": "txt",
}


class Writer(NamedTuple):
    format: "_core._OutputFormat"
    reading: dict[str, Any]
    """The options with which a Corpus reads the result."""
    is_converted: bool = False
    """Whether the core writes JSON Lines, which then become Parquet."""
    like: str | None = None
    """From Parquet to Parquet: the first file, whose columns the output has even if there are no rows."""

    @property
    def text_fields(self) -> list[str]:
        given = self.reading["field"]
        return [given] if isinstance(given, str) else list(given)


def writer_for(path: str, splits: list[Split], annotates: bool) -> Writer:
    """Without `splits`, the documents are strings."""
    options, formats = _shared_options(splits), {split.format for split in splits}
    is_fasttext = formats == {"fasttext"}
    is_text = _is_only_text(options)
    is_lines = (is_text or is_fasttext) and not annotates
    format = _core.format_of(path) or ("text" if is_lines or _core.extension(path) == "txt" else "jsonl")
    label_key = "label" if is_fasttext else options.label_field
    missing = "empty" if any(split.options.missing == "empty" for split in splits) else "error"
    as_records = {
        "field": options.text_fields or "text",
        "label_field": label_key,
        "id_field": options.id_field,
        "format": format,
        "missing": missing,
    }
    as_json: _core._OutputFormat = {
        "name": "jsonl",
        "with_path": options.unit == "file",
        "label_key": label_key,
    }
    if format == "jsonl":
        return Writer(as_json, as_records)
    if format == "text" and is_lines and is_fasttext:
        return Writer({"name": "fasttext"}, {"format": "fasttext", "missing": missing})
    if format == "text" and is_lines:
        return Writer({"name": str(options.unit)}, {"unit": options.unit, "format": format})
    # The format of a file with an unknown extension is None until the file is read.
    if format in ("csv", "tsv") and options.text_fields and formats <= {"csv", "tsv", None}:
        return Writer({"name": format}, as_records | {"quotes": True})
    if format == "parquet" and path.lower().endswith((".parquet", ".pq")):
        if formats == {"parquet"}:
            return Writer({"name": "parquet"}, as_records, like=splits[0].path)
        return Writer(as_json, as_records, is_converted=True)
    raise InputError(f"{path} cannot hold these documents and their fields unchanged; {USE_JSON_LINES}")


def shard_ending(split: Split, format: str | None, annotates: bool) -> str:
    """Such as ".jsonl.gz". By default a shard is like its file, if that can hold it."""
    if format is not None:
        kind, dot, compression = (
            format.lstrip(".").partition(".") if isinstance(format, str) else ("", "", "")
        )
        if kind not in SHARD_KINDS or (dot and (kind == "parquet" or f".{compression}" not in COMPRESSED)):
            raise InputError(
                f"the shards' format is an ending such as 'jsonl', 'jsonl.zst' or 'parquet', not {format!r}"
            )
        return f".{SHARD_KINDS[kind]}{dot}{compression}"
    if split.format == "parquet":
        return ".parquet"
    compression = next((each for each in COMPRESSED if split.path.lower().endswith(each)), "")
    if split.format in ("csv", "tsv") and split.options.text_fields:
        return f".{split.format}{compression}"
    is_lines = split.format == "fasttext" or _is_only_text(split.options)
    return f"{'.txt' if is_lines and not annotates else '.jsonl'}{compression}"


def _is_only_text(options: ReadOptions) -> bool:
    return options.unit in ("line", "paragraph") and options.label_field is None


def _shared_options(splits: list[Split]) -> ReadOptions:
    for split in splits:
        if split.lacks_unit and split.format in (None, "text"):
            raise InputError(
                f"say what a document of {split.name} is: unit='line', unit='paragraph' or unit='file'. "
                "Dropping repeated lines would ruin source code"
            )
    every = [split.options for split in splits] or [ReadOptions(unit="line")]
    if len({(each.text_fields, each.label_field, each.id_field, each.unit) for each in every}) > 1:
        raise InputError("the corpus's files differ in their fields or unit; clean each kind apart")
    return every[0]
