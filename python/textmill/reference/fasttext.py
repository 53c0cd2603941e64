"""fastText's classifier (Joulin et al. 2016): a linear model on the mean of a text's word and n-gram vectors."""

import os
import re
import struct
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

END_OF_LINE = "</s>"
LABEL_PREFIX = "__label__"
# fastText adds this to every probability, so that it can take the logarithm.
SMOOTHING = 1e-5


class Arguments(NamedTuple):
    dimension: int
    word_ngrams: int
    loss: str
    buckets: int
    min_n: int
    max_n: int


class Dictionary(NamedTuple):
    words: dict[str, int]
    """Each word's row of the input matrix. The buckets' rows follow those."""
    labels: dict[str, int]
    """How often each label was seen in training, the commonest first."""
    kept_buckets: dict[int, int] | None
    """In a pruned model, the new number of each bucket that is left."""


class FastTextClassifier:
    def __init__(self, arguments: Arguments, dictionary: Dictionary, input: Floats, output: Floats) -> None:
        self.arguments = arguments
        self.dictionary = dictionary
        self.input = input
        self.output = output
        names = [label.removeprefix(LABEL_PREFIX) for label in dictionary.labels]
        self.classes_ = np.sort(names)
        self.label_order = np.argsort(names)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with open(path, "rb") as file:
            arguments = read_arguments(file)
            dictionary = read_dictionary(file)
            (is_quantized,) = read(file, "?")
            input = read_quantized(file) if is_quantized else read_dense(file)
            (is_output_quantized,) = read(file, "?")
            output = read_quantized(file) if is_quantized and is_output_quantized else read_dense(file)
        return cls(arguments, dictionary, input, output)

    def predict(self, X: list[str]) -> NDArray[np.str_]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: list[str]) -> Floats:
        return np.array([self._probabilities(text)[self.label_order] for text in X])

    def _probabilities(self, text: str) -> Floats:
        rows = input_rows(text, self.arguments, self.dictionary)
        hidden = self.input[rows].sum(axis=0) / max(len(rows), 1)
        scores = self.output @ hidden
        if self.arguments.loss == "softmax":
            return softmax(scores) + SMOOTHING
        if self.arguments.loss == "hs":
            return hierarchical_softmax(scores, list(self.dictionary.labels.values()))
        return stepped_sigmoid(scores) + SMOOTHING


def input_rows(text: str, arguments: Arguments, dictionary: Dictionary) -> list[int]:
    tokens = [*re.findall(r"[^ \t\n\v\f\r\0]+", text), END_OF_LINE]
    line = tokens[: tokens.index(END_OF_LINE) + 1]
    words = [token for token in line if not is_label(token, dictionary)]

    hashes = [fnv(ngram) for word in words for ngram in subwords(word, arguments.min_n, arguments.max_n)]
    for length in range(2, arguments.word_ngrams + 1):
        hashes += [hash_of_words(words[start : start + length]) for start in range(len(words) - length + 1)]
    buckets = [hash % arguments.buckets for hash in hashes]
    if dictionary.kept_buckets is not None:
        buckets = [dictionary.kept_buckets[bucket] for bucket in buckets if bucket in dictionary.kept_buckets]

    word_rows = [dictionary.words[word] for word in words if word in dictionary.words]
    return word_rows + [len(dictionary.words) + bucket for bucket in buckets]


def is_label(token: str, dictionary: Dictionary) -> bool:
    return token in dictionary.labels or (token.startswith(LABEL_PREFIX) and token not in dictionary.words)


def subwords(word: str, min_n: int, max_n: int) -> list[str]:
    """The character n-grams of `<word>`. Neither mark is one by itself."""
    if word == END_OF_LINE:
        return []
    marked = f"<{word}>"
    ngrams = list(word) if min_n <= 1 <= max_n else []
    for length in range(max(min_n, 2), max_n + 1):
        ngrams += [marked[start : start + length] for start in range(len(marked) - length + 1)]
    return ngrams


def signed(number: int, bits: int) -> int:
    return number - 2**bits if number >= 2 ** (bits - 1) else number


def fnv(text: str) -> int:
    """The hash FNV-1a, except that fastText takes the bytes as signed."""
    hash = 2166136261
    for byte in text.encode():
        hash = (hash ^ signed(byte, 8)) * 16777619 % 2**32
    return hash


def hash_of_words(words: list[str]) -> int:
    hash = 0
    for word in words:
        hash = (hash * 116049371 + signed(fnv(word), 32)) % 2**64
    return hash


def sigmoid(scores: Floats) -> Floats:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max())
    return np.asarray(powers / powers.sum())


def stepped_sigmoid(scores: Floats) -> Floats:
    """For the losses ns and ova, each label is a yes or no of its own. fastText's sigmoid is a table of 512 steps."""
    return np.select([scores < -8, scores > 8], [0, 1], sigmoid(np.floor(scores * 32) / 32))


def hierarchical_softmax(scores: Floats, counts: list[int]) -> Floats:
    """The labels are the leaves of a Huffman tree. Each inner node has a score, and chooses between its children."""
    probabilities = np.ones(len(counts))
    # A subtree is its count and its labels. Of equal counts, fastText takes a joined subtree before a single label.
    leaves = [(count, [label]) for label, count in reversed(list(enumerate(counts)))]
    joined: list[tuple[int, list[int]]] = []

    def take_rarest() -> tuple[int, list[int]]:
        is_leaf = leaves and (not joined or leaves[0][0] < joined[0][0])
        return leaves.pop(0) if is_leaf else joined.pop(0)

    for rightward in sigmoid(scores[:-1]):
        left_count, left = take_rarest()
        right_count, right = take_rarest()
        probabilities[left] *= 1 - rightward + SMOOTHING
        probabilities[right] *= rightward + SMOOTHING
        joined.append((left_count + right_count, left + right))
    return probabilities


def read(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def read_floats(file: BinaryIO, rows: int, columns: int) -> Floats:
    return np.frombuffer(file.read(4 * rows * columns), "<f4").reshape(rows, columns).astype(np.float64)


def read_arguments(file: BinaryIO) -> Arguments:
    _magic, version, dimension, _window, _epochs, _min_count, _negatives = read(file, "7i")
    word_ngrams, loss, _model, buckets, min_n, max_n, _update_rate, _sampling = read(file, "7id")
    if version == 11:
        # Classifiers had no character n-grams yet.
        max_n = 0
    return Arguments(dimension, word_ngrams, ["hs", "ns", "softmax", "ova"][loss - 1], buckets, min_n, max_n)


def read_dictionary(file: BinaryIO) -> Dictionary:
    size, _words, _labels, _tokens, kept_count = read(file, "3i2q")
    words, labels = {}, {}
    for row in range(size):
        entry = b"".join(iter(lambda: read(file, "c")[0], b"\0")).decode(errors="surrogateescape")
        count, is_label = read(file, "q?")
        if is_label:
            labels[entry] = count
        else:
            words[entry] = row
    kept_buckets = None if kept_count < 0 else dict(read(file, "2i") for _ in range(kept_count))
    return Dictionary(words, labels, kept_buckets)


def read_dense(file: BinaryIO) -> Floats:
    return read_floats(file, *read(file, "2q"))


def read_quantized(file: BinaryIO) -> Floats:
    """The rows' lengths may be quantized apart from their directions."""
    has_norms, rows, _columns, code_count = read(file, "?2qi")
    matrix = read_codes(file, code_count)
    return matrix * read_codes(file, rows) if has_norms else matrix


def read_codes(file: BinaryIO, count: int) -> Floats:
    """Product quantization: each part of a row is stored as the number of the nearest of 256 centroids."""
    codes = np.frombuffer(file.read(count), np.uint8)
    _columns, parts, width, last_width = read(file, "4i")
    centroids = [read_floats(file, 256, columns) for columns in [width] * (parts - 1) + [last_width]]
    return np.hstack([centroids[part][codes[part::parts]] for part in range(parts)])
