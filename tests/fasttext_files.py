"""Small files in fastText's format, with random weights and any mix of options."""

import struct
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import textmill as tm

LOSSES = ["hs", "ns", "softmax", "ova"]
LABELS = ("__label__spam", "__label__ham", "__label__żółć", "__label__1", "__label__0")


def fasttext_file(
    texts,
    *,
    labels=LABELS,
    loss="softmax",
    dimension=5,
    word_ngrams=2,
    subwords=(2, 4),
    buckets=50,
    part_width=None,
    qnorm=False,
    qout=False,
    kept_buckets=None,
    version=12,
    seed=0,
):
    """Its words are the commonest of `texts`. With a `part_width` it is quantized."""
    lottery = np.random.default_rng(seed)
    counts = Counter(word for text in texts for word in text.split() if "\0" not in word)
    common = [word for word, _ in counts.most_common(30) if not word.startswith(("</s>", *labels))]
    words = ["</s>", *common]
    # Small counts give ties, on which the shape of the Huffman tree depends.
    label_counts = sorted(lottery.integers(1, 5, len(labels)), reverse=True)

    arguments = [dimension, 5, 5, 1, 5, word_ngrams, LOSSES.index(loss) + 1, 3, buckets, *subwords, 100]
    file = struct.pack("<14id", 793712314, version, *arguments, 1e-4)
    sizes = [len(words) + len(labels), len(words), len(labels)]
    file += struct.pack("<3i2q", *sizes, 1000, -1 if kept_buckets is None else kept_buckets)
    entries = [(word, 9, False) for word in words]
    entries += [(label, count, True) for label, count in zip(labels, label_counts, strict=True)]
    for entry, count, is_label in entries:
        file += entry.encode(errors="surrogateescape") + struct.pack("<xq?", count, is_label)
    for number, bucket in enumerate(lottery.permutation(buckets)[: kept_buckets or 0]):
        file += struct.pack("<2i", bucket, number)

    def floats(count):
        return lottery.normal(0, 1.5, count).astype("<f4").tobytes()

    def codes(rows, columns, width):
        parts = -(-columns // width)
        quantizer = struct.pack("<4i", columns, parts, width, columns - (parts - 1) * width)
        return lottery.bytes(rows * parts) + quantizer + floats(256 * columns)

    def matrix(rows, width):
        if width is None:
            return struct.pack("<?2q", False, rows, dimension) + floats(rows * dimension)
        header = struct.pack("<2?2qi", True, qnorm, rows, dimension, rows * -(-dimension // width))
        return header + codes(rows, dimension, width) + (codes(rows, 1, 1) if qnorm else b"")

    file += matrix(len(words) + (buckets if kept_buckets is None else kept_buckets), part_width)
    return file + matrix(len(labels), part_width if qout else None)


def loaded(file, load=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.bin")
        path.write_bytes(file)
        return (load or tm.FastTextClassifier.load)(str(path))
