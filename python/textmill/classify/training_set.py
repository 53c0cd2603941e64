"""What both models learn from."""

from typing import NamedTuple, Self

from numpy.typing import ArrayLike

from textmill.bayes.models import checked_weights
from textmill.classify.calibration import Floats
from textmill.classify.counting import CountedTexts
from textmill.classify.folds import Copies
from textmill.classify.targets import Targets
from textmill.errors import InputError
from textmill.vectorizers.vocabulary import NO_TERMS


class TrainingSet(NamedTuple):
    counted: CountedTexts
    targets: Targets
    copies: Copies
    weights: Floats
    calibration_weights: Floats
    """Here only a text's first copy counts, since the others are no further evidence."""

    @classmethod
    def of(
        cls, counted: CountedTexts, targets: Targets, sample_weight: ArrayLike | None, is_balanced: bool
    ) -> Self:
        documents = counted.tally.documents
        if documents != len(targets.counts):
            raise InputError(f"got {documents} texts but {len(targets.counts)} labels")
        given = checked_weights(sample_weight, documents)
        if given.min() < 0:
            raise InputError("sample_weight cannot be negative")
        if not len(counted.tally.words):
            raise InputError(NO_TERMS)
        copies = Copies.of(counted.hashes)
        weights, of_firsts = (targets.scaled(each, is_balanced) for each in (given, given * copies.is_first))
        return cls(counted, targets, copies, weights, of_firsts)
