"""A corpus's ids in a flat file."""

import os
import warnings

import numpy as np
from numpy.typing import DTypeLike

from textmill import _check, _core, _texts
from textmill.corpus import Corpus
from textmill.errors import InputError
from textmill.tokenizer.results import EncodedBatch


def write(
    core: _core.Tokenizer,
    texts: _texts.Texts,
    path: str,
    dtype: DTypeLike | None,
    allowed: list[str] | None,
    template: list[list[int]],
    end_of_text: str | int | None,
) -> EncodedBatch:
    """`template` has the ids that go before and after each document."""
    fitting = ["uint32"] if core.vocab_size > 2**16 else ["uint16", "uint32"]
    name = _check.choice(
        "dtype, for this vocabulary,", fitting[0] if dtype is None else np.dtype(dtype).name, *fitting
    )
    texts = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    paths = [path, f"{path}.offsets"]
    if isinstance(texts, Corpus) and set(map(os.path.realpath, paths)) & set(
        map(os.path.realpath, texts.files)
    ):
        raise InputError(f"{path} is part of the corpus; write the ids somewhere else")
    before, after = template
    if end_of_text is not None:
        id = (
            core.id(end_of_text)
            if isinstance(end_of_text, str)
            else _check.whole("end_of_text", end_of_text, 0, core.vocab_size - 1)
        )
        if id is None or core.token(id) is None:
            raise InputError(f"end_of_text={end_of_text!r} is not in the vocabulary")
        after = after if after[-1:] == [id] else [*after, id]
        if isinstance(texts, Corpus) and texts._takes_one_plain_file_whole():
            fix = "give the Corpus unit='line', 'paragraph' or 'file'"
            warnings.warn(f"the whole file is one document, with one end_of_text; {fix}", stacklevel=3)
    core.encode_to_files(
        _texts.source(texts, for_tokenizer=True), allowed, [before, after], name == "uint16", paths
    )
    offsets = np.memmap(paths[1], np.int64, "r")
    # An empty file cannot be mapped.
    return EncodedBatch(np.memmap(path, name, "r") if offsets[-1] else np.empty(0, name), offsets)
