"""Seeded, stratified splits. Rows that share a group stay on one side."""

import logging
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from textcnn.config.schema import ProtocolSettings
from textcnn.runtime.errors import require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """The rows of one fit."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    repeat: int = 0  # of the same rows, with another seed
    may_refit: bool = True  # Validation rows that came as such are never trained on.

    def for_refit(self) -> "Split":
        """With the validation rows after the training rows. Where there are none to add, this very split."""
        if not (self.may_refit and len(self.validation)):
            return self
        return replace(self, train=np.concatenate((self.train, self.validation)), validation=self.validation[:0])


def number_groups(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Groups within which both groupings stay whole."""
    from scipy.sparse import coo_array, csgraph

    size = len(first)
    links = coo_array((np.ones(size, bool), (first, size + second)), (2 * size, 2 * size))
    return csgraph.connected_components(links, directed=False)[1][first]


def make_splits(
    labels: np.ndarray,
    groups: np.ndarray,
    parts: np.ndarray,
    protocol: ProtocolSettings,
    times: np.ndarray | None = None,
) -> list[Split]:
    """A split for each fit. The one named `final` gives the saved model."""
    splits = _distinct_splits(labels, groups, parts, protocol, times)
    if protocol.train_rows:
        splitter = _Splitter(labels, np.arange(len(labels)), np.random.default_rng(protocol.seed))
        splits = [
            replace(
                split,
                train=splitter.hold_out(split.train, max(1 - protocol.train_rows / len(split.train), 0))[0],
                may_refit=False,
            )
            for split in splits
        ]
    return splits + [
        replace(split, name=f"{split.name.replace('final', 'fit')}-repeat-{repeat + 1}", repeat=repeat)
        for repeat in range(1, protocol.repeats)
        for split in splits
        if len(split.test)
    ]


def _distinct_splits(
    labels: np.ndarray,
    groups: np.ndarray,
    parts: np.ndarray,
    protocol: ProtocolSettings,
    times: np.ndarray | None = None,
) -> list[Split]:
    splitter = _Splitter(labels, groups, np.random.default_rng(protocol.seed), times)
    if protocol.name == "holdout":
        train, validation, test = (np.flatnonzero(parts == name) for name in ("train", "validation", "test"))
        if not len(test):
            train, test = splitter.hold_out(train, protocol.test)
            test, copies_of_validation = splitter.part(test, groups[validation])
            train = np.union1d(train, copies_of_validation)
        if not len(validation):
            train, validation = splitter.hold_out(train, protocol.validation)
        require(len(test), "No row can be held out for testing: there are too few different texts, groups or times.")
        return [Split("final", train, validation, test, may_refit="validation" not in parts)]

    rows = np.arange(len(labels))
    classes = splitter.by_class(rows)
    dealt = np.concatenate(classes)
    # Each class gives each fold as many groups as dealing in turn would, but in one run.
    turns = np.split(np.arange(len(dealt)) % protocol.folds, np.cumsum(list(map(len, classes)))[:-1])
    folds = np.concatenate(list(map(np.sort, turns)))
    require(
        len(dealt) >= protocol.folds,
        f"protocol.folds is {protocol.folds}, but there are only {len(dealt)} different texts or groups.",
    )
    splits = []
    for fold in range(protocol.folds):
        rest, test = splitter.part(rows, dealt[folds == fold])
        splits.append(Split(f"fold-{fold + 1}", *splitter.hold_out(rest, protocol.validation), test))
    return [*splits, validation_split(labels, groups, protocol)] if protocol.final_fit else splits


def validation_split(labels: np.ndarray, groups: np.ndarray, protocol: ProtocolSettings) -> Split:
    """With no test rows."""
    splitter, rows = _Splitter(labels, groups, np.random.default_rng(protocol.seed)), np.arange(len(labels))
    return Split("final", *splitter.hold_out(rows, protocol.validation), rows[:0])


@dataclass(frozen=True)
class _Splitter:
    labels: np.ndarray
    groups: np.ndarray
    rng: np.random.Generator
    times: np.ndarray | None = None

    def by_class(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows' groups, shuffled, under the class of each group's first row."""
        distinct, first = np.unique(self.groups[rows], return_index=True)
        classes = self.labels[rows[first]]
        # By a lot for each row, so that merging two groups hardly moves the others.
        order = np.argsort(self.rng.random(len(self.labels))[rows[first]], kind="stable")
        return [distinct[order][classes[order] == label] for label in np.unique(classes)]

    def part(self, rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_chosen = np.isin(self.groups[rows], chosen)
        return rows[~is_chosen], rows[is_chosen]

    def hold_out(self, rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        if self.times is not None and share:
            return self._hold_out_latest(rows, self.times[rows], share)
        classes, sizes = self.by_class(rows), np.bincount(self.groups[rows])
        counts = _apportion(np.array([len(members) for members in classes]), share)
        # A group that would swamp the held-out rows, such as a thousand copies of "ok", goes last.
        classes = [members[np.argsort(sizes[members] > share * len(rows) / 2, kind="stable")] for members in classes]
        return self.part(rows, np.concatenate([members[:n] for members, n in zip(classes, counts, strict=True)]))

    def _hold_out_latest(self, rows: np.ndarray, times: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        cut = max(np.sort(times)[-max(round(share * len(rows)), 1)], times.min() + 1)
        earlier, later = rows[times < cut], rows[times >= cut]
        new, seen = self.part(later, self.groups[earlier])
        if len(seen):
            log.warning(
                "Left out %d of the %d latest rows, since an earlier row has their text or group.",
                len(seen),
                len(later),
            )
        return earlier, new


def _apportion(sizes: np.ndarray, share: float) -> np.ndarray:
    """How many to take from each class, by largest remainder. Every class keeps one."""
    exact = sizes * share
    counts = exact.astype(int)
    missing = max(round(exact.sum()), int(share > 0)) - counts.sum()
    by_remainder = np.argsort(counts - exact, kind="stable")
    counts[by_remainder[(counts < sizes - 1)[by_remainder]][:missing]] += 1
    return counts
