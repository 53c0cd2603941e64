"""Writing fastText's .bin file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base import outputs
from textmill.corpus import Path
from textmill.errors import InputError

# fastText's codes, and its default arguments.
HIERARCHICAL_SOFTMAX, NEGATIVE_SAMPLING, SOFTMAX = 1, 2, 3
CBOW, SKIP_GRAM = 1, 2
_DEFAULTS = {
    "window": 5,
    "epochs": 5,
    "min_count": 5,
    "negative": 5,
    "loss": NEGATIVE_SAMPLING,
    "model": SKIP_GRAM,
    "sample": 1e-4,
}


def write(
    vectors: _core.KeyedVectors,
    path: Path,
    training: Mapping[str, Any] = _DEFAULTS,
    output_table: NDArray[np.float32] | None = None,
) -> None:
    """`training` and `output_table` matter only to a reader that trains the model further."""
    if vectors.subwords is None:
        raise InputError(
            "these vectors have no character n-grams; train a FastText, or call save_word2vec_format"
        )
    checked = outputs.named(path, "a fastText model", ".ftz", *outputs.COMPRESSED)
    table = np.empty(0, np.float32) if output_table is None else output_table
    vectors.write_fasttext(checked, vectors.subwords, dict(training), table)
