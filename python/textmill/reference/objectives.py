"""Word2vec's three objectives (Mikolov et al., 2013), and a step of stochastic gradient descent on each.

Every word has an input vector. Its score for a row of an output table is the dot product of the two.

- The full softmax turns the scores of all words into probabilities. It is exact, and slow.
- Negative sampling is logistic regression: the true word is a positive example, and a few random words are
  negative ones.
- Hierarchical softmax is logistic regression too, at each node on the true word's path through a Huffman tree.

These are the textbook's steps. `minibatch` has the variants that the fast Word2Vec runs.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

# A target is a row of the output table, with one of these labels.
POSITIVE = 1.0
NEGATIVE = -1.0
IGNORED = 0.0
Targets = Sequence[tuple[int, float]]

# step(input_table, output_table, inputs, targets, rate) updates both tables in place, and returns the loss.
# `inputs` are rows of the input table, and `rate` is the learning rate.
Step = Callable[[Table, Table, list[int], Targets, float], float]


class Objective(NamedTuple):
    """What to predict, with which output table, and by which step."""

    step: Step
    output_table: Table
    targets: Targets


def softmax_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Each input in turn predicts the one target among all words. The loss is `-log P(target)`."""
    true_word, _ = targets[0]
    one_hot = np.zeros(len(output_table))
    one_hot[true_word] = 1
    loss = 0.0
    for word in inputs:
        scores = output_table @ input_table[word]
        log_probabilities = scores - np.logaddexp.reduce(scores)
        loss -= log_probabilities[true_word]
        errors = one_hot - np.exp(log_probabilities)
        input_change = (rate * errors) @ output_table
        output_table += np.outer(rate * errors, input_table[word])
        input_table[word] += input_change
    return loss


def logistic_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Each input in turn predicts the label of each target. The loss is `-log sigmoid(label * score)`."""
    loss = 0.0
    for word in inputs:
        input_change = np.zeros_like(input_table[word])
        for output, label in targets:
            if label == IGNORED:
                continue
            score = input_table[word] @ output_table[output]
            probability = 1 / (1 + np.exp(-label * score))
            loss -= np.log(probability)
            error = label * (1 - probability)
            input_change += rate * error * output_table[output]
            output_table[output] += rate * error * input_table[word]
        input_table[word] += input_change
    return loss


def negative_targets(word: int, negatives: Sequence[int]) -> Targets:
    """The targets of negative sampling. A random word that happens to be the true one is ignored."""
    targets = [(word, POSITIVE)]
    for other in negatives:
        targets.append((other, IGNORED if other == word else NEGATIVE))
    return targets


def huffman_paths(counts: Sequence[int]) -> list[Targets]:
    """The targets of hierarchical softmax: for each word, the inner nodes above it, from its leaf to the root.

    The two lightest trees are joined until one is left, so frequent words get short paths. A node's label says
    which of its two branches holds the word.
    """
    paths: list[list[tuple[int, float]]] = [[] for _ in counts]
    # A tree is its total count and its words. Both queues stay sorted, so the lightest tree heads one of them.
    leaves = deque(sorted((count, [word]) for word, count in enumerate(counts)))
    joined: deque[tuple[int, list[int]]] = deque()

    def pop_lightest() -> tuple[int, list[int]]:
        if not joined or (leaves and leaves[0][0] <= joined[0][0]):
            return leaves.popleft()
        return joined.popleft()

    for node in range(len(counts) - 1):
        left_count, left_words = pop_lightest()
        right_count, right_words = pop_lightest()
        for word in left_words:
            paths[word].append((node, POSITIVE))
        for word in right_words:
            paths[word].append((node, NEGATIVE))
        joined.append((left_count + right_count, left_words + right_words))
    return list(paths)


def skip_gram_step(
    input_table: Table, context: list[int], objectives: Sequence[Objective], rate: float
) -> float:
    """Skip-gram: each context word predicts the targets by itself."""
    loss = 0.0
    for step, output_table, targets in objectives:
        loss += step(input_table, output_table, context, targets, rate)
    return loss


def cbow_step(
    input_table: Table, context: list[int], objectives: Sequence[Objective], rate: float, mean: bool
) -> float:
    """Continuous bag of words: the mean, or the sum, of the context words' vectors predicts the targets."""
    combined = input_table[context].sum(axis=0)
    if mean:
        combined /= len(context)

    # The combined vector is trained as if it were the only word of an input table.
    hidden_table = np.array([combined])
    loss = skip_gram_step(hidden_table, [0], objectives, rate)

    # The context words then move so that their mean, or their sum, changes by as much as it did.
    change = hidden_table[0] - combined
    if not mean:
        change /= len(context)
    for word in context:
        input_table[word] += change
    return loss
