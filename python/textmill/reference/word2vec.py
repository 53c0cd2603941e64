"""Word2vec (Mikolov et al., 2013): each word's vector is trained to predict the words near it.

`TextbookWord2Vec` is the algorithm as published, and `objectives` has its steps of gradient descent.
`Word2Vec`, at the end, is the variant that the fast class runs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from textmill.reference import minibatch, objectives
from textmill.reference.analyzer import Analyzer, Tokenize, words_of
from textmill.reference.objectives import POSITIVE, Objective, Step, Table
from textmill.reference.tokenizer import Tokenizer, as_analyzer
from textmill.reference.vectors import KeyedVectors


class TextbookWord2Vec:
    """Trains on one thread, one pair of words at a time.

    `sg` chooses skip-gram (1) or CBOW (0). The objective is negative sampling with `negative` random words, or
    else the full `softmax`; `hs` adds hierarchical softmax. The learning rate falls from `alpha` to `min_alpha`.
    """

    def __init__(
        self,
        sentences: Iterable[str | Sequence[str]] | None = None,
        corpus_file: str | None = None,
        *,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        max_final_vocab: int | None = None,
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
        analyzer: Tokenize | Tokenizer | None = None,
    ) -> None:
        self.sg = sg
        self.cbow_mean = cbow_mean
        self.negative = negative
        self.hs = hs
        self.softmax = softmax
        self.random = np.random.default_rng(seed)

        # Number the words, and rewrite the sentences as lists of those ids.
        texts = read_sentences(sentences, corpus_file, analyzer)
        vocabulary = build_vocabulary(texts, min_count, max_final_vocab)
        id_of = {word: id for id, word in enumerate(vocabulary)}
        corpus = [[id_of[word] for word in text if word in id_of] for text in texts]
        counts = np.array(list(vocabulary.values()), dtype=float)

        # Negatives are drawn by frequency. An exponent below 1 gives rare words more than their share.
        noise_weights = counts**ns_exponent
        self.noise_distribution = noise_weights / noise_weights.sum()
        self.paths = objectives.huffman_paths(list(vocabulary.values()))

        # The input vectors start small and random, and become the result. Both output tables start at zero.
        shape = (len(vocabulary), vector_size)
        self.input_vectors = self.random.uniform(-1, 1, shape) / vector_size
        self.context_vectors = np.zeros(shape)
        self.node_vectors = np.zeros(shape)

        keep_probability = keep_probabilities(counts, sample)
        # A random radius puts near words in the window more often than far ones.
        min_radius = 1 if shrink_windows else window
        final_rate = min(min_alpha, alpha)
        total_words = epochs * counts.sum()
        words_seen = 0
        for _ in range(epochs):
            for sentence in corpus:
                rate = alpha - (alpha - final_rate) * words_seen / total_words
                words_seen += len(sentence)
                kept = [word for word in sentence if self.random.random() < keep_probability[word]]
                radii = self.random.integers(min_radius, window + 1, len(kept))
                for context, centre in windows(kept, radii):
                    self._train_window(context, centre, rate)

        self.wv = KeyedVectors(list(vocabulary), self.input_vectors)

    def _train_window(self, context: list[int], centre: int, rate: float) -> None:
        if self.sg:
            for word in context:
                self._sgd_step([word], centre, rate, objectives.logistic_step)
        else:
            self._sgd_step(context, centre, rate, objectives.logistic_step)

    def _sgd_step(self, context: list[int], centre: int, rate: float, logistic_step: Step) -> None:
        """Trains the context words to predict the centre word, with one draw of negatives."""
        chosen = []
        if self.hs:
            chosen.append(Objective(logistic_step, self.node_vectors, self.paths[centre]))
        if self.softmax:
            chosen.append(Objective(objectives.softmax_step, self.context_vectors, [(centre, POSITIVE)]))
        elif self.negative:
            negatives = self.random.choice(len(self.input_vectors), self.negative, p=self.noise_distribution)
            targets = objectives.negative_targets(centre, negatives.tolist())
            chosen.append(Objective(logistic_step, self.context_vectors, targets))

        if self.sg:
            objectives.skip_gram_step(self.input_vectors, context, chosen, rate)
        else:
            objectives.cbow_step(self.input_vectors, context, chosen, rate, mean=bool(self.cbow_mean))


def read_sentences(
    sentences: Iterable[str | Sequence[str]] | None,
    corpus_file: str | None,
    analyzer: Tokenize | Tokenizer | None,
) -> list[list[str]]:
    """Each sentence's words. A file has one sentence on a line, and by default spaces between its words."""
    if corpus_file:
        sentences = Path(corpus_file).read_text("utf-8").split("\n")
        analyzer = analyzer or Analyzer.whitespace()
    tokenize = as_analyzer(analyzer or Analyzer())
    return [words_of(sentence, tokenize) for sentence in sentences or []]


def build_vocabulary(texts: list[list[str]], min_count: int, max_size: int | None) -> dict[str, int]:
    """The words that are frequent enough, with their counts, the most frequent first."""
    counts = Counter(word for text in texts for word in text)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    if max_size and max_size < len(ranked):
        # Words that tie with the first one over the limit are dropped with it.
        first_dropped = ranked[max_size]
        min_count = max(min_count, counts[first_dropped] + 1)
    return {word: counts[word] for word in ranked if counts[word] >= min_count}


def windows(sentence: list[int], radii: Iterable[int]) -> Iterator[tuple[list[int], int]]:
    """Each position's context, which is the words within its radius on both sides, and its centre word."""
    for position, radius in enumerate(radii):
        before = sentence[max(0, position - radius) : position]
        after = sentence[position + 1 : position + 1 + radius]
        if before or after:
            yield before + after, sentence[position]


def keep_probabilities(counts: Table, sample: float | str) -> Table:
    """Subsampling: frequent words say little about their neighbours, so most of their occurrences are skipped.

    An occurrence is kept with probability `sqrt(t / count) + t / count`, for a threshold `t` that `sample` sets.
    """
    if isinstance(sample, str):
        sample = auto_sample(counts.sum())
    if sample == 0:
        return np.ones(len(counts))
    # As in gensim, a sample below 1 is a fraction of the corpus. A larger one is a count, scaled by a constant.
    threshold: float = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    return np.minimum(np.sqrt(threshold / counts) + threshold / counts, 1.0)


def auto_sample(total_words: float) -> float:
    """Textmill's `sample="auto"`. A small corpus cannot spare as many of its words, and a tiny one none."""
    usual = float(np.clip(3000 / total_words, 1e-4, 1e-3))
    for_tiny_corpus = min(100 / total_words, 0.5)
    return max(usual, for_tiny_corpus)


class Word2Vec(TextbookWord2Vec):
    """The fast class's variant: a window is trained in minibatches, whose words share their negatives."""

    def _train_window(self, context: list[int], centre: int, rate: float) -> None:
        if self.sg:
            for batch in minibatch.split_context(context):
                self._sgd_step(batch, centre, rate, minibatch.shared_targets_step)
        else:
            self._sgd_step(context, centre, rate, minibatch.shared_targets_step)
