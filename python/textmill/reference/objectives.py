"""Word2vec's three objectives (Mikolov et al., 2013), and one step of learning each.

A word's input vector is scored against rows of an output table by dot products.

- The full softmax turns the scores of all words into probabilities.
- Negative sampling asks a few yes-or-no questions: yes for the true word, no for some random ones.
- Hierarchical softmax asks them along the true word's path through a Huffman tree.
"""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
# A row of the output table, with 1 for yes, -1 for no, or 0 for a question that is not asked.
Targets = Sequence[tuple[int, float]]
# Takes the input table, the output table, the inputs, the targets and the rate; returns the loss before the step.
Step = Callable[[Table, Table, list[int], Targets, float], float]

# The most outputs that are updated together.
MAX_OUTPUTS = 6


def logistic_loss(scores: Table, signs: Table) -> tuple[float, Table]:
    """`-log sigmoid(sign * score)`, summed, and how fast it falls as each score rises."""
    losses = np.logaddexp(0, -signs * scores)
    return float((losses * signs**2).sum()), (1 - np.exp(-losses)) * signs


def yes_or_no_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Teaches each of `inputs` the answer for every target."""
    total = 0.0
    for first in range(0, len(targets), MAX_OUTPUTS):
        outputs, signs = map(np.array, zip(*targets[first : first + MAX_OUTPUTS], strict=True))
        old_outputs = output_table[outputs]
        loss, slopes = logistic_loss(input_table[inputs] @ old_outputs.T, signs)
        for word, slope in zip(inputs, rate * slopes, strict=True):
            np.add.at(output_table, outputs, np.outer(slope, input_table[word]))
            input_table[word] += slope @ old_outputs
        total += loss
    return total


def pairs_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Teaches each input to say yes to its own target. Deterministic skip-gram learns its true words so."""
    outputs = [output for output, _ in targets]
    loss, slopes = logistic_loss(
        (input_table[inputs] * output_table[outputs]).sum(axis=1), np.ones(len(inputs))
    )
    for word, output, slope in zip(inputs, outputs, rate * slopes, strict=True):
        change = slope * output_table[output]
        output_table[output] += slope * input_table[word]
        input_table[word] += change
    return loss


def softmax_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Teaches each of `inputs` in turn to predict the first target among all words."""
    total, true_word = 0.0, targets[0][0]
    for word in inputs:
        scores = output_table @ input_table[word]
        log_chances = scores - np.logaddexp.reduce(scores)
        slopes = rate * ((np.arange(len(scores)) == true_word) - np.exp(log_chances))
        change = slopes @ output_table
        output_table += np.outer(slopes, input_table[word])
        input_table[word] += change
        total -= log_chances[true_word]
    return total


def negative_targets(word: int, negatives: Sequence[int]) -> Targets:
    return [(word, 1.0), *((other, 0.0 if other == word else -1.0) for other in negatives)]


def huffman_paths(counts: Sequence[int]) -> list[Targets]:
    """Each word's inner nodes, from the leaf up. The two lightest trees are joined until one is left."""
    paths: list[list[tuple[int, float]]] = [[] for _ in counts]
    leaves = deque(sorted((count, [word]) for word, count in enumerate(counts)))
    joined: deque[tuple[int, list[int]]] = deque()
    for node in range(len(counts) - 1):
        weight, words = 0, list[int]()
        for sign in (1.0, -1.0):
            count, below = min(filter(None, (leaves, joined)), key=lambda queue: queue[0][0]).popleft()
            weight, words = weight + count, words + below
            for word in below:
                paths[word].append((node, sign))
        joined.append((weight, words))
    return list(paths)


def learn(
    input_table: Table,
    inputs: list[int],
    lessons: Sequence[tuple[Step, Table, Targets]],
    rate: float,
    sg: int,
    cbow_mean: int,
) -> float:
    """Skip-gram teaches each neighbour by itself. CBOW teaches their mean or sum, and moves them to follow it."""
    if sg:
        return sum(step(input_table, table, inputs, targets, rate) for step, table, targets in lessons)
    before = input_table[inputs].sum(axis=0) / (len(inputs) if cbow_mean else 1)
    hidden = before[None].copy()
    loss = sum(step(hidden, table, [0], targets, rate) for step, table, targets in lessons)
    np.add.at(input_table, inputs, (hidden[0] - before) / (1 if cbow_mean else len(inputs)))
    return loss
