"""The fast Word2Vec's variants of `objectives.logistic_step`. Read that first.

The textbook takes one dot product, updates, and takes the next. These variants take all the dot products of a
minibatch before any update (Ji et al., 2016), which suits vector instructions. The loss and its gradient are the
same; only the order of the updates differs.
"""

import numpy as np

from textmill.reference.objectives import IGNORED, POSITIVE, Table, Targets

# The most context words in a minibatch of skip-gram. More, all moving the same outputs at once, would overshoot.
MAX_INPUTS = 10
# The most targets in a minibatch: as many as the kernel can hold in the processor's vector registers.
MAX_OUTPUTS = 6


def split_context(context: list[int]) -> list[list[int]]:
    """The minibatches of one window of skip-gram. The words in each share one draw of negatives."""
    return [context[start : start + MAX_INPUTS] for start in range(0, len(context), MAX_INPUTS)]


def logistic_loss(scores: Table, labels: Table) -> tuple[float, Table]:
    """The sum of `-log sigmoid(label * score)`, and each score's error, which is minus the loss's derivative."""
    losses = np.logaddexp(0, -labels * scores)
    probabilities = np.exp(-losses)
    errors = labels * (1 - probabilities)
    total = np.where(labels == IGNORED, 0, losses).sum()
    return float(total), errors


def shared_targets_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """Every input predicts every target, so the scores are one matrix product for each `MAX_OUTPUTS` targets."""
    total_loss = 0.0
    for start in range(0, len(targets), MAX_OUTPUTS):
        batch = targets[start : start + MAX_OUTPUTS]
        outputs = [output for output, _ in batch]
        labels = np.array([label for _, label in batch])
        # Indexing by a list copies the rows, so the updates below do not reach these.
        old_outputs = output_table[outputs]
        scores = input_table[inputs] @ old_outputs.T
        loss, errors = logistic_loss(scores, labels)
        total_loss += loss
        for word, scaled_errors in zip(inputs, rate * errors, strict=True):
            for output, scaled_error in zip(outputs, scaled_errors, strict=True):
                output_table[output] += scaled_error * input_table[word]
            input_table[word] += scaled_errors @ old_outputs
    return total_loss


def positive_pairs_step(
    input_table: Table, output_table: Table, inputs: list[int], targets: Targets, rate: float
) -> float:
    """The first input predicts the first target, the second the second, and so on. All are positive examples.

    With `deterministic=True`, the fast skip-gram sorts its work into blocks that share no row, so that threads
    cannot race. That parts a true word from its negatives: it trains the true pairs by this step, and the negatives
    by `shared_targets_step`.
    """
    outputs = [output for output, _ in targets]
    scores = (input_table[inputs] * output_table[outputs]).sum(axis=1)
    loss, errors = logistic_loss(scores, np.full(len(inputs), POSITIVE))
    for word, output, scaled_error in zip(inputs, outputs, rate * errors, strict=True):
        input_change = scaled_error * output_table[output]
        output_table[output] += scaled_error * input_table[word]
        input_table[word] += input_change
    return loss


def merged_change(changes: list[Table]) -> Table:
    """On a cluster, what a table moves by when each worker's copy of it has moved by one of these.

    Changes to a row that are at right angles add up, and changes that are the same count once.
    """
    total = np.sum(changes, axis=0)
    separate = np.square(changes).sum(axis=(0, 2))
    together = np.square(total).sum(axis=1)
    scales = np.minimum(1, separate / np.maximum(together, 1e-300))
    return np.asarray(total * scales[:, None])
