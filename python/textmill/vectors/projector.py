"""The files of the TensorFlow Embedding Projector."""

import io
import os
from collections.abc import Iterator

import numpy as np

from textmill import _core
from textmill._base import outputs
from textmill._base.model import write_bytes
from textmill._base.plain import cell
from textmill.vectors.snapshot import Snapshot

FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
ROWS_AT_A_TIME = 1000


def write(snapshot: Snapshot, folder: str, limit: int) -> None:
    def numbers() -> Iterator[bytes]:
        vectors = snapshot.vectors[:limit]
        for start in range(0, len(vectors), ROWS_AT_A_TIME):
            np.savetxt(text := io.BytesIO(), vectors[start : start + ROWS_AT_A_TIME], "%.7g", "\t")
            yield text.getvalue()

    os.makedirs(folder, exist_ok=True)
    # The projector skips blank lines; with a second column, a word that is a space makes none.
    rows = zip(snapshot.words[:limit], snapshot.core.counts().tolist(), strict=False)
    labels = "".join(f"{cell(word)}\t{count}\n" for word, count in rows)
    with outputs.together([os.path.join(folder, name) for name in FILES]) as (vectors, metadata, config):
        _core.write_file(vectors, numbers(), False)
        write_bytes(metadata, f"word\tcount\n{labels}".encode())
        write_bytes(
            config,
            f'embeddings {{\n  tensor_path: "{FILES[0]}"\n  metadata_path: "{FILES[1]}"\n}}\n'.encode(),
        )
