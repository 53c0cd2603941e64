"""A corpus's ids in a flat file."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from textmill import _core
from textmill._base import check, folders, outputs
from textmill.corpus import Corpus, inputs
from textmill.corpus.records import SkipCounter, Skipped
from textmill.corpus.shards import shards_of
from textmill.corpus.source import Source
from textmill.corpus.split import Split
from textmill.corpus.tasks import rereadable_splits, run_each
from textmill.errors import InputError
from textmill.tokenizer.results import EncodedBatch, EncodedShards, load_as, offsets_path


def _paths(path: str) -> list[str]:
    return [path, offsets_path(path)]


@dataclass(frozen=True)
class _Encoder:
    core: _core.Tokenizer
    allowed: list[str] | None
    around: list[list[int]]
    is_narrow: bool

    def is_safe_boundary(self, before: str, after: str) -> bool:
        return self.core.is_safe_boundary(self.allowed, before, after)

    def write(self, texts: inputs.Texts, path: str) -> list[str]:
        source = inputs.source(texts, for_tokenizer=True)
        with outputs.together(_paths(path)) as staged:
            self.core.encode_to_files(source, self.allowed, self.around, self.is_narrow, staged)
        return [path]

    def write_split(self, split: Split, path: str) -> Skipped:
        skipped: list[Skipped] = []
        self.write(
            Source(split.parts("tokenizer's texts"), split.size(), receiver=SkipCounter(skipped.append)), path
        )
        return skipped[0]


def _join(path: str, dtype: str, parts: list[str]) -> None:
    def offsets() -> Iterator[bytes]:
        yield bytes(8)
        done = 0
        for part in parts:
            yield from (
                (np.frombuffer(block, np.int64) + done).tobytes()
                for block in outputs.blocks_of(offsets_path(part), 8)
            )
            done += os.path.getsize(part) // np.dtype(dtype).itemsize

    with outputs.together(_paths(path)) as (new_ids, new_offsets):
        _core.write_file(new_ids, (block for part in parts for block in outputs.blocks_of(part)), False)
        _core.write_file(new_offsets, offsets(), False)


def _write_shards(encoder: _Encoder, texts: Any, path: str, dtype: str) -> EncodedShards:
    splits = rereadable_splits(texts, "an output that is a folder")
    names = folders.shard_names(texts.files, [".bin"] * len(splits))
    all_names = [each for name in names for each in _paths(name)]
    folder = folders.OutputFolder(path, all_names, texts.files, {"kind": "ids"}, False, [])
    rows = [(split, folder.staged(name)) for split, name in zip(splits, names, strict=True)]
    skipped = run_each("encoding", encoder.write_split, rows, list(map(os.path.getsize, texts.files)))
    folder.finish({})
    texts.report_skipped(reduce(Skipped.merged, skipped))
    return EncodedShards(folder.paths[::2], dtype)


def write(
    core: _core.Tokenizer,
    texts: inputs.Texts,
    path: str,
    dtype: DTypeLike | None,
    allowed: list[str] | None,
    template: list[list[int]],
    end_of_text: str | int | None,
) -> EncodedBatch | EncodedShards:
    """`template` has the ids that go before and after each document."""
    fitting = ["uint32"] if core.vocab_size > 2**16 else ["uint16", "uint32"]
    try:
        given = fitting[0] if dtype is None else str(np.dtype(dtype))
    except TypeError:
        given = repr(dtype)
    name = check.choice("dtype, for this vocabulary,", given, *fitting)
    texts = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    inputs.refuse_file_names(texts)
    before, after = template
    if end_of_text is not None:
        id = (
            core.id(end_of_text)
            if isinstance(end_of_text, str)
            else check.whole("end_of_text", end_of_text, 0, core.vocab_size - 1)
        )
        if id is None or core.token(id) is None:
            raise InputError(f"end_of_text={end_of_text!r} is not in the vocabulary")
        after = after if after[-1:] == [id] else [*after, id]
        if isinstance(texts, Corpus) and len(texts.splits) == 1 and texts.splits[0].lacks_unit:
            fix = "give the Corpus unit='line', 'paragraph' or 'file'"
            warnings.warn(f"the whole file is one document, with one end_of_text; {fix}", stacklevel=3)
    encoder = _Encoder(core, allowed, [before, after], name == "uint16")
    if check.is_folder(path):
        return _write_shards(encoder, texts, path, name)
    check.outputs(_paths(path), texts.files if isinstance(texts, Corpus) else [])
    if shards := shards_of(texts, encoder.is_safe_boundary):
        with outputs.scratch_beside(path) as folder:
            parts = [os.path.join(folder, str(number)) for number in range(len(shards))]
            shards.reduce(encoder.write, list.__add__, partial(_join, os.path.abspath(path), name), [parts])
    else:
        encoder.write(texts, path)
    return load_as(path, name)
