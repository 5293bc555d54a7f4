"""Seeded splits, stratified or by time. Rows that share a group stay on one side."""

import logging
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from textcnn.config.schema import ProtocolSettings
from textcnn.runtime.errors import UserError, require

log = logging.getLogger(__name__)

FEW_VALIDATION_ROWS = 100  # Fewer are too few to calibrate on.
INNER_FOLDS = 3


@dataclass(frozen=True)
class Split:
    """The rows of one fit."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    repeat: int = 0  # of the same rows, with another seed
    may_refit: bool = True  # Validation rows that came as such are never trained on.
    pool: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # among the unlabelled texts
    inner_folds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # of the first training rows

    @property
    def can_refit(self) -> bool:
        return self.may_refit and len(self.validation) > 0

    def for_refit(self) -> "Split":
        """With the validation rows after the training rows, where they may be trained on."""
        if not self.can_refit:
            return self
        return replace(self, train=np.concatenate((self.train, self.validation)), validation=self.validation[:0])

    def inner_splits(self) -> list["Split"]:
        """Where the validation rows are few: further splits of the same rows, which hold each out in turn."""
        splits = []
        for fold in np.unique(self.inner_folds) if self.can_refit else ():
            validation = self.train[np.flatnonzero(self.inner_folds == fold)]
            train = np.setdiff1d(self.for_refit().train, validation)
            splits.append(Split(self.name, train, validation, self.test))
        return splits


def number_groups(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Groups within which both groupings stay whole."""
    from scipy.sparse import coo_array, csgraph

    size = len(first)
    links = coo_array((np.ones(size, bool), (first, size + second)), (2 * size, 2 * size))
    return csgraph.connected_components(links, directed=False)[1][first]


def rank_times(times: Sequence[str], where: Callable[[int], str] = "Time {}".format) -> np.ndarray:
    """Each time's place in order. They are all numbers, or all dates written in one way.

    `where` says, for an error, where the time at an index came from.
    """
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    column = pd.Series(times).str.replace(r"(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3", regex=True)
    day_first = [False] if column[0][:4].isdigit() else [False, True]
    with warnings.catch_warnings(action="ignore"):  # Of the day coming first, which is tried on purpose.
        formats = {"ISO8601", *(guess_datetime_format(column[0], first) for first in day_first)}
    readings = [
        pd.to_datetime(column, format=format, errors="coerce", utc=True) for format in sorted(filter(None, formats))
    ]
    if (numbers := pd.to_numeric(column, errors="coerce")).notna().all():
        readings = [numbers]
    whole = [reading.rank(method="dense").to_numpy(np.int64) for reading in readings if reading.notna().all()]
    if not whole:
        unread = min((reading.isna() for reading in [*readings, numbers]), key=sum)
        first = int(unread.argmax())
        raise UserError(
            f"{where(first)}: cannot read the time {times[first]!r}. Write all in one way, as in 2024-03-31 14:05."
        )
    require(
        all(np.array_equal(whole[0], other) for other in whole),
        f"{where(0)}: in dates such as {column[0]!r}, the day or the month may come first. Write them as 2024-03-31.",
    )
    return whole[0]


def make_splits(
    labels: np.ndarray,
    groups: np.ndarray,
    parts: np.ndarray,
    protocol: ProtocolSettings,
    times: np.ndarray | None = None,
    with_test_rows: bool = True,
) -> list[Split]:
    """A split for each fit. The one named `final` gives the saved model."""
    splitter = _Splitter(labels, groups, np.random.default_rng(protocol.seed), times)
    if not with_test_rows:
        splits = [_without_test_rows(labels, groups, protocol)]
    elif protocol.name == "holdout":
        splits = [_holdout(splitter, parts, protocol)]
    else:
        splits = _folds(splitter, protocol)
        if protocol.final_fit:
            splits.append(_without_test_rows(labels, groups, protocol))
    if protocol.train_rows:
        splits = _with_fewer_rows(splits, labels, protocol.train_rows, protocol.seed)
    if times is None:  # A fold of the earlier rows would be predicted from later ones.
        splits = [_with_inner_folds(split, splitter) for split in splits]

    tested = [split for split in splits if len(split.test)]
    for repeat in range(1, protocol.repeats):
        for split in tested:
            name = f"{split.name.replace('final', 'fit')}-repeat-{repeat + 1}"
            splits.append(replace(split, name=name, repeat=repeat))
    return splits


def _holdout(splitter: "_Splitter", parts: np.ndarray, protocol: ProtocolSettings) -> Split:
    train, validation, test = (np.flatnonzero(parts == name) for name in ("train", "validation", "test"))
    if not len(test):
        train, test = splitter.hold_out(train, protocol.test)
        test, copies_of_validation = splitter.divide(test, splitter.groups[validation])
        train = np.union1d(train, copies_of_validation)
    if not len(validation):
        train, validation = splitter.hold_out(train, protocol.validation)
    require(len(test), "No row can be held out for testing: there are too few different texts, groups or times.")
    return Split("final", train, validation, test, may_refit="validation" not in parts)


def _folds(splitter: "_Splitter", protocol: ProtocolSettings) -> list[Split]:
    rows = np.arange(len(splitter.labels))
    classes = splitter.by_class(rows)
    groups = np.concatenate(classes)
    require(
        len(groups) >= protocol.folds,
        f"protocol.folds is {protocol.folds}, but there are only {len(groups)} different texts or groups.",
    )
    # Each class gives each fold as many groups as dealing them in turn would, but in one run.
    class_ends = np.cumsum(list(map(len, classes)))
    turns = np.split(np.arange(len(groups)) % protocol.folds, class_ends[:-1])
    folds = np.concatenate(list(map(np.sort, turns)))
    splits = []
    for fold in range(protocol.folds):
        rest, test = splitter.divide(rows, groups[folds == fold])
        train, validation = splitter.hold_out(rest, protocol.validation)
        splits.append(Split(f"fold-{fold + 1}", train, validation, test))
    return splits


def _without_test_rows(labels: np.ndarray, groups: np.ndarray, protocol: ProtocolSettings) -> Split:
    splitter = _Splitter(labels, groups, np.random.default_rng(protocol.seed))
    rows = np.arange(len(labels))
    train, validation = splitter.hold_out(rows, protocol.validation)
    return Split("final", train, validation, rows[:0])


def _with_inner_folds(split: Split, splitter: "_Splitter") -> Split:
    if not split.can_refit or len(split.validation) >= FEW_VALIDATION_ROWS:
        return split
    groups = np.concatenate(splitter.by_class(split.train))
    fold_of_group = np.zeros(splitter.groups.max() + 1, np.int64)
    fold_of_group[groups] = np.arange(len(groups)) % INNER_FOLDS
    return replace(split, inner_folds=fold_of_group[splitter.groups[split.train]])


def _with_fewer_rows(splits: list[Split], labels: np.ndarray, rows: int, seed: int) -> list[Split]:
    splitter = _Splitter(labels, np.arange(len(labels)), np.random.default_rng(seed))
    smaller = []
    for split in splits:
        train, _ = splitter.hold_out(split.train, max(1 - rows / len(split.train), 0))
        smaller.append(replace(split, train=train, may_refit=False))
    return smaller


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
        # By a random key for each row, so that merging two groups hardly moves the others.
        order = np.argsort(self.rng.random(len(self.labels))[rows[first]], kind="stable")
        return [distinct[order][classes[order] == label] for label in np.unique(classes)]

    def divide(self, rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows outside the chosen groups, and those within."""
        is_chosen = np.isin(self.groups[rows], chosen)
        return rows[~is_chosen], rows[is_chosen]

    def hold_out(self, rows: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
        if self.times is not None and fraction:
            return self._hold_out_latest(rows, self.times[rows], fraction)
        classes, sizes = self.by_class(rows), np.bincount(self.groups[rows])
        counts = _apportion(np.array([len(members) for members in classes]), fraction)
        # A group that would swamp the held-out rows, such as a thousand copies of "ok", goes last.
        classes = [members[np.argsort(sizes[members] > fraction * len(rows) / 2, kind="stable")] for members in classes]
        return self.divide(rows, np.concatenate([members[:n] for members, n in zip(classes, counts, strict=True)]))

    def _hold_out_latest(self, rows: np.ndarray, times: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
        cut = max(np.sort(times)[-max(round(fraction * len(rows)), 1)], times.min() + 1)
        earlier, later = rows[times < cut], rows[times >= cut]
        new, seen = self.divide(later, self.groups[earlier])
        if len(seen):
            log.warning(
                "Left out %d of the %d latest rows, since an earlier row has their text or group.",
                len(seen),
                len(later),
            )
        return earlier, new


def _apportion(sizes: np.ndarray, fraction: float) -> np.ndarray:
    """How many to take from each class, by largest remainder. Every class keeps one."""
    exact = sizes * fraction
    counts = exact.astype(int)
    missing = max(round(exact.sum()), int(fraction > 0)) - counts.sum()
    by_remainder = np.argsort(counts - exact, kind="stable")
    counts[by_remainder[(counts < sizes - 1)[by_remainder]][:missing]] += 1
    return counts
