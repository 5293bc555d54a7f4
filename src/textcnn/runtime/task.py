"""What a model predicts: one label a text, or any number of them.

A task owns the link from logits to probabilities, the loss, the decision and the metrics. Its targets are a class for
each row, or a [rows, classes] matrix. A matrix may hold probabilities: soft targets.

Prediction has neither SciPy nor torch, so the methods that only training calls import them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from .errors import listing, require
from .kernels.activations import sigmoid

if TYPE_CHECKING:
    from torch import Tensor

Label = str | int | float | bool
Labels = Sequence[Sequence[str]]  # of each row, as a file has them

OWN_THRESHOLD_FROM = 30  # validation rows. A rarer label shares one threshold with the others.


@dataclass(frozen=True)
class Task(ABC):
    classes: Sequence[Label]
    thresholds: list[float] | None = field(default=None, compare=False)  # for a task that decides label by label

    exclusive: ClassVar[bool]  # whether a text has just one class, so that only differences between logits count
    answer_key: ClassVar[str]  # in JSON and in tables
    link: ClassVar[str]  # as ONNX names it
    loss_kernel: ClassVar[str]  # in training/steps/kernels/head.py
    headline: ClassVar[str]  # the metric that the gate goes by
    distillation_temperature: ClassVar[float]  # of a teacher's targets

    @staticmethod
    def of(labels: Labels, integers: bool = False) -> "Task":
        """Rows hold their labels as strings, even if their file had `integers`."""
        names = {name for names in labels for name in names}
        classes: Sequence[Label] = sorted(map(int, names)) if integers else sorted(names)
        return SingleLabel(classes) if all(len(names) == 1 for names in labels) else MultiLabel(classes)

    @cached_property
    def class_array(self) -> np.ndarray:
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)

    @abstractmethod
    def encode(self, labels: Sequence[Sequence[Label]]) -> np.ndarray:
        """The targets of rows with these labels."""

    def _class_numbers(self, labels: Sequence[Sequence[Label]]) -> np.ndarray:
        numbers = {str(name): number for number, name in enumerate(self.classes)}
        return np.fromiter((numbers[str(name)] for names in labels for name in names), np.int64)

    @abstractmethod
    def answers(self, targets: np.ndarray) -> np.ndarray:
        """As `predict` gives them: each row's label, or the list of its labels."""

    @abstractmethod
    def label_sets(self, answers: np.ndarray) -> np.ndarray:
        """Those answers, in the form of `label_sets`."""

    def decode(self, targets: np.ndarray) -> Labels:
        return self.label_sets(self.answers(targets)).tolist()

    def is_right(self, answers: np.ndarray, labels: Iterable[Iterable[Label]]) -> np.ndarray:
        """An answer is right if it has all of its row's labels, and no other."""
        return self.label_sets(answers) == label_sets(labels)

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        """[rows, classes] in float32, which is what the losses take."""
        if targets.ndim == 1:
            targets = targets[:, None] == np.arange(len(self.classes))
        return targets.astype(np.float32)

    def counts(self, targets: np.ndarray, row_weights: np.ndarray | None = None) -> np.ndarray:
        """The rows of each class, where the average row counts as one."""
        weights = np.ones(len(targets), np.float32) if row_weights is None else relative(row_weights)
        if targets.ndim == 1:
            return np.bincount(targets, weights, len(self.classes))
        return (targets * weights[:, None]).sum(0, np.float64 if targets.dtype == bool else None)

    def smoothed_priors(self, targets: np.ndarray, row_weights: np.ndarray | None = None) -> np.ndarray:
        """Each class's fraction of the rows, by Laplace's rule."""
        return (self.counts(targets, row_weights) + 1) / (len(targets) + 2)

    def class_weights(
        self, choice: str | Mapping[str, float], targets: np.ndarray, row_weights: np.ndarray | None = None
    ) -> np.ndarray:
        """As `trainer.class_weights` asks. Under multi-label, they weigh a label's positive rows."""
        if choice == "balanced":
            lightest = 1 if row_weights is None else relative(row_weights).min(initial=1)
            counts = np.maximum(self.counts(targets, row_weights), lightest or 1)  # A class with no row counts as one.
            return self._balanced_weights(counts, len(targets)).astype(np.float32)
        given, names = {} if isinstance(choice, str) else choice, list(map(str, self.classes))
        unknown = listing(repr(name) for name in given if name not in names)
        require(set(given) <= set(names), f"The class weights name {unknown}. The classes are {listing(names)}.")
        require(
            all(given.values()), "A class's weight must be above 0. To leave its rows out, give them a weight of 0."
        )
        return np.array([given.get(name, 1) for name in names], np.float32)

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """What a split balances: a row's class, or the rarest of its labels."""

    @abstractmethod
    def _balanced_weights(self, counts: np.ndarray, rows: int) -> np.ndarray:
        """Class weights that give every class the same total."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The link."""

    @abstractmethod
    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Its inverse."""

    @abstractmethod
    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Targets, from probabilities or from whatever scores the thresholds were chosen on."""

    def with_thresholds(self, scores: np.ndarray, truth: np.ndarray, row_weights: np.ndarray | None = None) -> Self:
        """With the decision that does best on these held-out rows."""
        return self

    @abstractmethod
    def likelihood(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The probability of each row's whole answer."""

    @abstractmethod
    def margin(self, probabilities: np.ndarray) -> np.ndarray:
        """From 0 to 1: how far each row is from getting another answer."""

    @abstractmethod
    def losses(self, logits: "Tensor", targets: "Tensor", class_weights: "Tensor | None" = None) -> "Tensor":
        """Each row's cross-entropy. `targets` is a matrix."""

    @abstractmethod
    def log_loss(self, logits: np.ndarray, targets: np.ndarray, row_weights: np.ndarray) -> float:
        """Their weighted sum in NumPy, for calibration."""

    @abstractmethod
    def smoothed(self, truth: np.ndarray) -> np.ndarray:
        """As in Platt's method, targets stop short of 0 and 1: a few rows, all of them right, prove no certainty."""


class SingleLabel(Task):
    exclusive, answer_key, headline = True, "label", "accuracy"
    link, loss_kernel = "Softmax", "cross_entropy"
    distillation_temperature = 0.5  # Sharper targets teach better.

    def encode(self, labels: Sequence[Sequence[Label]]) -> np.ndarray:
        return self._class_numbers(labels)

    def answers(self, targets: np.ndarray) -> np.ndarray:
        return self.class_array.take(targets)

    def label_sets(self, answers: np.ndarray) -> np.ndarray:
        return label_sets(zip(answers.tolist()))

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets if targets.ndim == 1 else targets.argmax(1)

    def _balanced_weights(self, counts: np.ndarray, rows: int) -> np.ndarray:
        return rows / len(self.classes) / counts

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(1)

    def likelihood(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return probabilities[np.arange(len(targets)), targets]

    def margin(self, probabilities: np.ndarray) -> np.ndarray:
        second, first = np.partition(probabilities, -2)[:, -2:].T
        return first - second

    def losses(self, logits: "Tensor", targets: "Tensor", class_weights: "Tensor | None" = None) -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, targets, class_weights, reduction="none")

    def log_loss(self, logits: np.ndarray, targets: np.ndarray, row_weights: np.ndarray) -> float:
        from scipy.special import logsumexp

        return (logsumexp(logits, 1) * row_weights).sum() - (targets * logits * row_weights[:, None]).sum()

    def smoothed(self, truth: np.ndarray) -> np.ndarray:
        smoothing = 1 / (len(truth) + 2)
        return (1 - smoothing) * truth + smoothing / len(self.classes)


class MultiLabel(Task):
    exclusive, answer_key, headline = False, "labels", "micro_f1"
    link, loss_kernel = "Sigmoid", "binary_cross_entropy"
    distillation_temperature = 1

    def encode(self, labels: Sequence[Sequence[Label]]) -> np.ndarray:
        rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
        matrix = np.zeros((len(labels), len(self.classes)), bool)
        matrix[rows, self._class_numbers(labels)] = True
        return matrix

    def answers(self, targets: np.ndarray) -> np.ndarray:
        return np.fromiter((self.class_array[row].tolist() for row in targets), object, len(targets))

    def label_sets(self, answers: np.ndarray) -> np.ndarray:
        return label_sets(answers)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        has_label = targets > 0.5
        rarest_first = np.argsort(has_label.sum(0), kind="stable")
        return np.where(has_label.any(1), has_label[:, rarest_first].argmax(1), -1)

    def _balanced_weights(self, counts: np.ndarray, rows: int) -> np.ndarray:
        return counts.max() / counts

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities / (1 - probabilities))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores >= np.array(self.thresholds)

    def with_thresholds(self, scores: np.ndarray, truth: np.ndarray, row_weights: np.ndarray | None = None) -> Self:
        """For each label, the threshold with the best F1. Where `truth` holds probabilities, the best expected F1."""
        weights, labels = np.ones(len(truth)) if row_weights is None else relative(row_weights), truth.shape[1]
        thresholds = np.full(labels, _best_threshold(scores.ravel(), truth.ravel(), weights.repeat(labels)))
        for label in np.flatnonzero(truth.sum(0) >= OWN_THRESHOLD_FROM):
            thresholds[label] = _best_threshold(scores[:, label], truth[:, label], weights)
        return replace(self, thresholds=thresholds.tolist())

    def likelihood(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.where(targets, probabilities, 1 - probabilities).prod(1)

    def margin(self, probabilities: np.ndarray) -> np.ndarray:
        return np.abs(2 * probabilities - 1).min(1)

    def losses(self, logits: "Tensor", targets: "Tensor", class_weights: "Tensor | None" = None) -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights, reduction="none").sum(1)

    def log_loss(self, logits: np.ndarray, targets: np.ndarray, row_weights: np.ndarray) -> float:
        return (np.logaddexp(0, logits) * row_weights[:, None]).sum() - (targets * logits * row_weights[:, None]).sum()

    def smoothed(self, truth: np.ndarray) -> np.ndarray:
        smoothing = 1 / (len(truth) + 2)
        return (1 - smoothing) * truth + smoothing / len(self.classes) * (1 - truth)


def relative(row_weights: np.ndarray) -> np.ndarray:
    """Scaled to a mean of 1, so that their unit changes neither a learning rate nor the strength of a prior."""
    if not row_weights.any():
        return np.ones(len(row_weights), np.float32)
    fractions = row_weights.astype(np.float64) / row_weights.max()  # Their own sum might overflow.
    return (fractions / fractions.mean()).astype(np.float32)


def label_sets(labels: Iterable[Iterable[Label]]) -> np.ndarray:
    """Each row's labels as a sorted tuple of strings, so that arrays of them compare row by row."""
    return np.fromiter((tuple(sorted(set(map(str, names)))) for names in labels), object)


def _best_threshold(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    if not len(scores):
        return 0.0
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    positives = truth * weights.astype(np.float64)
    f1 = 2 * np.cumsum(positives[order]) / (np.cumsum(weights[order], dtype=np.float64) + positives.sum())
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # No threshold separates equal scores.
    best = int(f1.argmax())
    return float(ranked[best : best + 2].mean())
