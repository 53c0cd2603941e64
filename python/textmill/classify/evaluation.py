"""How well predicted labels agree with the true ones."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple


class Figures(NamedTuple):
    documents: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: int, true: int, predicted: int) -> "Figures":
        return cls(
            true, right / max(predicted, 1), right / max(true, 1), 2 * right / max(true + predicted, 1)
        )


@dataclass
class Evaluation:
    documents: int = 0
    true: Counter[Any] = field(default_factory=Counter)
    predicted: Counter[Any] = field(default_factory=Counter)
    right: Counter[Any] = field(default_factory=Counter)
    confusions: Counter[tuple[Any, Any]] = field(default_factory=Counter)
    """How often the first label was missed in a text that wrongly got the second."""

    def add(self, true: list[Any], predicted: list[Any]) -> None:
        self.documents += 1
        self.true.update(true)
        self.predicted.update(predicted)
        self.right.update(label for label in true if label in predicted)
        wrong = [label for label in predicted if label not in true]
        self.confusions.update((label, guess) for label in true if label not in predicted for guess in wrong)

    def by_class(self) -> dict[Any, Figures]:
        """For each label that is true of some text, or was predicted for one."""
        return {
            label: Figures.of(self.right[label], self.true[label], self.predicted[label])
            for label in sorted(self.true | self.predicted, key=str)
        }

    def macro(self) -> Figures:
        """The means of the classes' figures."""
        classes = list(self.by_class().values()) or [Figures.of(0, 0, 0)]
        _, *columns = zip(*classes, strict=True)
        return Figures(self.documents, *map(fmean, columns))

    def micro(self) -> Figures:
        """Of all labels together. With one for each text, every figure is the accuracy."""
        figures = Figures.of(self.right.total(), self.true.total(), self.predicted.total())
        return figures._replace(documents=self.documents)
