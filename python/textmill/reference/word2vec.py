"""Word2vec: each word's vector learns to predict the words near it. `objectives` has the steps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from textmill.reference import objectives
from textmill.reference.analyzer import Analyzer, Cut, words_of
from textmill.reference.objectives import Step, Table, Targets
from textmill.reference.tokenizer import Tokenizer, as_analyzer

# The most words that one step of skip-gram updates together.
MAX_INPUTS = 10


def keep_chances(counts: Table, sample: float | str) -> Table:
    """Frequent words say little about their neighbours, so most of their occurrences are skipped."""
    if isinstance(sample, str):
        sample = float(max(np.clip(3000 / counts.sum(), 1e-4, 1e-3), min(100 / counts.sum(), 0.5)))
    if sample == 0:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    return np.minimum(np.sqrt(threshold / counts) + threshold / counts, 1.0)


def windows(
    sentence: list[int], reaches: Iterable[int], most: int = MAX_INPUTS
) -> Iterator[tuple[list[int], int]]:
    """Each word's neighbours, a step's worth at a time, and the word."""
    for at, (word, reach) in enumerate(zip(sentence, reaches, strict=True)):
        neighbours = sentence[max(0, at - reach) : at] + sentence[at + 1 : at + 1 + reach]
        for first in range(0, len(neighbours), most):
            yield neighbours[first : first + most], word


class Word2Vec:
    """One run on one thread, without trim rules, callbacks or checkpoints."""

    def __init__(
        self,
        sentences: Iterable[str | Sequence[str]] | None = None,
        corpus_file: str | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        max_final_vocab: int | None = None,
        trim_rule: None = None,
        sample: float | str = "auto",
        sg: int = 1,
        cbow_mean: int = 1,
        negative: int = 5,
        ns_exponent: float = 0.75,
        hs: int = 0,
        softmax: bool = False,
        alpha: float = 0.05,
        min_alpha: float = 0.0001,
        epochs: int = 5,
        shrink_windows: bool = True,
        seed: int = 1,
        workers: int | None = None,
        deterministic: bool = False,
        analyzer: Cut | Tokenizer | None = None,
        callbacks: tuple[()] = (),
        checkpoint: None = None,
        **others: object,
    ) -> None:
        cut = as_analyzer(analyzer or (Analyzer.whitespace() if corpus_file else Analyzer()))
        documents = Path(corpus_file).read_text("utf-8").split("\n") if corpus_file else sentences or []
        texts = [words_of(document, cut) for document in documents]
        count_of = Counter(word for text in texts for word in text)
        if max_final_vocab and max_final_vocab < len(count_of):
            min_count = max(min_count, count_of.most_common()[max_final_vocab][1] + 1)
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
        output_table, node_table = np.zeros((2, *input_table.shape))
        paths = objectives.huffman_paths([count_of[word] for word in words]) if hs else []

        done = 0
        for sentence in corpus * epochs:
            rate = alpha - (alpha - min(min_alpha, alpha)) * done / (epochs * counts.sum())
            done += len(sentence)
            kept = [word for word in sentence if random.random() < keep[word]]
            reaches = random.integers(1 if shrink_windows else window, window + 1, len(kept))
            for neighbours, word in windows(kept, reaches, MAX_INPUTS if sg else 2 * window):
                lessons: list[tuple[Step, Table, Targets]] = []
                if hs:
                    lessons.append((objectives.yes_or_no_step, node_table, paths[word]))
                if softmax:
                    lessons.append((objectives.softmax_step, output_table, [(word, 1.0)]))
                elif negative:
                    targets = objectives.negative_targets(
                        word, random.choice(len(words), negative, p=noise).tolist()
                    )
                    lessons.append((objectives.yes_or_no_step, output_table, targets))
                objectives.learn(input_table, neighbours, lessons, rate, sg, cbow_mean)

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
