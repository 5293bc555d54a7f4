"""Seeded, stratified splits. Rows that share a group stay on one side."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from textcnn.errors import require
from textcnn.settings import ProtocolSettings


@dataclass(frozen=True)
class Split:
    """The rows of one fit."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def number_groups(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def make_splits(labels: np.ndarray, groups: np.ndarray, parts: np.ndarray, protocol: ProtocolSettings) -> list[Split]:
    """A split for each fit. The one named `final` gives the saved model."""
    rng = np.random.default_rng(protocol.seed)

    def by_class(rows: np.ndarray) -> list[np.ndarray]:
        """The rows' groups, shuffled, under the class of each group's first row."""
        distinct, first = np.unique(groups[rows], return_index=True)
        classes = labels[rows[first]]
        return [rng.permutation(distinct[classes == label]) for label in np.unique(classes)]

    def part(rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_chosen = np.isin(groups[rows], chosen)
        return rows[~is_chosen], rows[is_chosen]

    def hold_out(rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        classes = by_class(rows)
        counts = _apportion(np.array([len(members) for members in classes]), share)
        return part(rows, np.concatenate([members[:n] for members, n in zip(classes, counts, strict=True)]))

    if protocol.name == "holdout":
        train, validation, test = (np.flatnonzero(parts == name) for name in ("train", "validation", "test"))
        if not len(test):
            train, test = hold_out(train, protocol.test)
            require(len(test), "No row can be held out for testing: no class has two different texts.")
        if not len(validation):
            train, validation = hold_out(train, protocol.validation)
        return [Split("final", train, validation, test)]

    rows = np.arange(len(labels))
    dealt = np.concatenate(by_class(rows))
    require(
        len(dealt) >= protocol.folds,
        f"protocol.folds is {protocol.folds}, but there are only {len(dealt)} different texts.",
    )
    splits = []
    for fold in range(protocol.folds):
        rest, test = part(rows, dealt[fold :: protocol.folds])
        splits.append(Split(f"fold-{fold + 1}", *hold_out(rest, protocol.validation), test))
    if protocol.final_fit:
        splits.append(Split("final", *hold_out(rows, protocol.validation), rows[:0]))
    return splits


def _apportion(sizes: np.ndarray, share: float) -> np.ndarray:
    """How many to take from each class, by largest remainder. Every class keeps one."""
    exact = sizes * share
    counts = exact.astype(int)
    missing = max(round(exact.sum()), int(share > 0)) - counts.sum()
    by_remainder = np.argsort(counts - exact, kind="stable")
    counts[by_remainder[(counts < sizes - 1)[by_remainder]][:missing]] += 1
    return counts
