"""Skip-gram with negative sampling (Mikolov et al., 2013).

Each word has two vectors. Training raises the dot product of a word's input vector with the output vectors of
the words near it, and lowers it with those of random words, the negatives.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textmill.reference.analyzer import Analyzer, Cut, words_of
from textmill.reference.tokenizer import Tokenizer, as_analyzer

Table = NDArray[np.float64]

# The most words that one step updates together.
MAX_INPUTS = 10
MAX_OUTPUTS = 6


def sigmoid(x: Table) -> Table:
    return np.exp(-np.logaddexp(0, -x))


def step(input_table: Table, output_table: Table, inputs: list[int], outputs: list[int], rate: float) -> None:
    """Teaches each of `inputs` to predict `outputs[0]`, and none of the other outputs.

    This climbs the log-likelihood `log sigmoid(score)` for the true word and `log sigmoid(-score)` for a
    negative. For both, the derivative by the score is `label - sigmoid(score)`.
    """
    labels = np.array([1] + [0] * (len(outputs) - 1))
    # A negative that happens to be the true word teaches nothing.
    rates = np.array([rate] + [0 if word == outputs[0] else rate for word in outputs[1:]])
    for first in range(0, len(outputs), MAX_OUTPUTS):
        group = slice(first, first + MAX_OUTPUTS)
        old_outputs = output_table[outputs[group]]
        gradients = (labels[group] - sigmoid(input_table[inputs] @ old_outputs.T)) * rates[group]
        for word, gradient in zip(inputs, gradients, strict=True):
            np.add.at(output_table, outputs[group], np.outer(gradient, input_table[word]))
            input_table[word] += gradient @ old_outputs


def keep_chances(counts: Table, sample: float) -> Table:
    """Frequent words say little about their neighbours, so most of their occurrences are skipped."""
    if sample == 0:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    return np.minimum(np.sqrt(threshold / counts) + threshold / counts, 1.0)


def windows(sentence: list[int], reaches: Iterable[int]) -> Iterator[tuple[list[int], int]]:
    """Each word's neighbours, a step's worth at a time, and the word."""
    for at, (word, reach) in enumerate(zip(sentence, reaches, strict=True)):
        neighbours = sentence[max(0, at - reach) : at] + sentence[at + 1 : at + 1 + reach]
        for first in range(0, len(neighbours), MAX_INPUTS):
            yield neighbours[first : first + MAX_INPUTS], word


class Word2Vec:
    def __init__(
        self,
        sentences: Iterable[str | Sequence[str]] | None = None,
        corpus_file: str | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        sample: float = 1e-3,
        negative: int = 5,
        ns_exponent: float = 0.75,
        alpha: float = 0.025,
        min_alpha: float = 0.0001,
        epochs: int = 5,
        shrink_windows: bool = True,
        sg: int = 1,
        hs: int = 0,
        seed: int = 1,
        workers: int | None = None,
        analyzer: Cut | Tokenizer | None = None,
    ) -> None:
        cut = as_analyzer(analyzer or (Analyzer.whitespace() if corpus_file else Analyzer()))
        documents = Path(corpus_file).read_text("utf-8").split("\n") if corpus_file else sentences or []
        texts = [words_of(document, cut) for document in documents]
        count_of = Counter(word for text in texts for word in text)
        words = sorted(
            (word for word in count_of if count_of[word] >= min_count),
            key=lambda word: (-count_of[word], word),
        )
        id_of = {word: id for id, word in enumerate(words)}
        corpus = [[id_of[word] for word in text if word in id_of] for text in texts]

        counts = np.array([count_of[word] for word in words], dtype=float)
        keep = keep_chances(counts, sample)
        noise = counts**ns_exponent / (counts**ns_exponent).sum()
        random = np.random.default_rng(seed)
        input_table = random.uniform(-1, 1, (len(words), vector_size)) / vector_size
        output_table = np.zeros_like(input_table)

        done = 0
        for sentence in corpus * epochs:
            rate = alpha - (alpha - min(min_alpha, alpha)) * done / (epochs * counts.sum())
            done += len(sentence)
            kept = [word for word in sentence if random.random() < keep[word]]
            reaches = random.integers(1 if shrink_windows else window, window + 1, len(kept))
            for neighbours, word in windows(kept, reaches):
                negatives = random.choice(len(words), negative, p=noise).tolist()
                step(input_table, output_table, neighbours, [word, *negatives], rate)

        self.wv = KeyedVectors(words, input_table)
        self.context_vectors = output_table


class KeyedVectors:
    def __init__(self, words: list[str], vectors: Table) -> None:
        self.index_to_key = words
        self.vectors = vectors

    def __getitem__(self, key: str) -> Table:
        vector: Table = self.vectors[self.index_to_key.index(key)]
        return vector

    def similarity(self, w1: str, w2: str) -> float:
        return float(unit(self[w1]) @ unit(self[w2]))

    def most_similar(
        self,
        positive: str | list[str] | None = None,
        negative: str | list[str] | None = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]]:
        added, taken = ([words] if isinstance(words, str) else words or [] for words in (positive, negative))
        query = unit(
            np.sum([unit(self[word]) for word in added] + [-unit(self[word]) for word in taken], axis=0)
        )
        candidates = [word for word in self.index_to_key[:restrict_vocab] if word not in added + taken]
        cosines = [(word, float(unit(self[word]) @ query)) for word in candidates]
        return sorted(cosines, key=lambda entry: -entry[1])[:topn]


def unit(vector: Table) -> Table:
    return vector / (np.linalg.norm(vector) or 1)
