"""The task, and labels as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from textcnn.runtime.model import Label

Labels = Sequence[Sequence[str]]  # of each row


@dataclass(frozen=True)
class Task:
    """What a model predicts.

    Its targets are a class for each row, or a [rows, classes] matrix. A matrix may hold probabilities: soft targets.
    """

    classes: Sequence[Label]
    multilabel: bool = False

    @classmethod
    def of(cls, labels: Labels, integers: bool = False) -> Self:
        """Rows hold their labels as strings, even if their file had `integers`."""
        names = {name for names in labels for name in names}
        classes: Sequence[Label] = sorted(map(int, names)) if integers else sorted(names)
        return cls(classes, multilabel=any(len(names) != 1 for names in labels))

    def encode(self, labels: Labels) -> np.ndarray:
        numbers = {str(name): number for number, name in enumerate(self.classes)}
        flat = np.fromiter((numbers[str(name)] for names in labels for name in names), np.int64)
        if not self.multilabel:
            return flat
        rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
        matrix = np.zeros((len(labels), len(self.classes)), bool)
        matrix[rows, flat] = True
        return matrix

    def decode(self, targets: np.ndarray) -> Labels:
        classes = np.array(list(map(str, self.classes)), object)
        return [classes[row if self.multilabel else [row]].tolist() for row in targets]

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        """[rows, classes] in float32, which is what the losses take."""
        if targets.ndim == 1:
            targets = targets[:, None] == np.arange(len(self.classes))
        return targets.astype(np.float32)

    def counts(self, targets: np.ndarray) -> np.ndarray:
        """The rows of each class."""
        if targets.ndim == 1:
            return np.bincount(targets, minlength=len(self.classes))
        return targets.sum(0)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """What a split balances: a row's class, or the rarest of its labels."""
        if not self.multilabel:
            return targets if targets.ndim == 1 else targets.argmax(1)
        has_label = targets > 0.5
        rarest_first = np.argsort(has_label.sum(0), kind="stable")
        return np.where(has_label.any(1), has_label[:, rarest_first].argmax(1), -1)

    def class_weights(self, targets: np.ndarray, balanced: bool) -> np.ndarray:
        """Balanced weights give every class the same total. Under multi-label, they weigh a label's positive rows."""
        if not balanced:
            return np.ones(len(self.classes), np.float32)
        counts = np.maximum(self.counts(targets), 1)
        total = counts.max() if self.multilabel else len(targets) / len(self.classes)
        return (total / counts).astype(np.float32)
