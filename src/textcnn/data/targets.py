"""Labels as numbers."""

from collections.abc import Sequence

import numpy as np

Labels = Sequence[Sequence[str]]  # of each row


def encode_labels(labels: Labels, classes: Sequence[str], multilabel: bool) -> np.ndarray:
    """Each row's class, or a [rows, classes] matrix of booleans."""
    number = {name: n for n, name in enumerate(classes)}
    flat = np.fromiter((number[name] for names in labels for name in names), np.int64)
    if not multilabel:
        return flat
    matrix = np.zeros((len(labels), len(classes)), bool)
    matrix[np.repeat(np.arange(len(labels)), list(map(len, labels))), flat] = True
    return matrix


def list_classes(labels: Labels) -> list[str]:
    return sorted({name for names in labels for name in names})


def class_counts(targets: np.ndarray, classes: int) -> np.ndarray:
    return targets.sum(0) if targets.ndim == 2 else np.bincount(targets, minlength=classes)


def strata(targets: np.ndarray) -> np.ndarray:
    """What a split balances: a row's class, or the rarest of its labels."""
    if targets.ndim == 1:
        return targets
    rarest_first = np.argsort(targets.sum(0), kind="stable")
    return np.where(targets.any(1), targets[:, rarest_first].argmax(1), -1)
