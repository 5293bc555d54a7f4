"""Comparing settings: each against a baseline on the same data and folds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Trial:
    """One setting's fits."""

    dataset: str
    splits: str  # a digest of the rows in each part of each split
    settings: dict[str, Any]  # under dotted keys
    accuracies: np.ndarray  # [replications, folds]
    test_to_train: float  # the ratio of their rows
    is_right: np.ndarray | None = None  # on a fixed split: each test row's share of right answers over the seeds
    label: str | None = None  # Labelled trials keep their names and their order, and the first is the baseline.
    splitting: dict[str, Any] = field(default_factory=dict)  # the settings that decide the rows and splits


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


@dataclass(frozen=True)
class Entry:
    trial: Trial
    changes: dict[str, Any]  # from the baseline
    difference: Difference | None
    title: str = ""  # of its table

    @property
    def variant(self) -> str:
        return self.trial.label or " ".join(f"{key}={value}" for key, value in self.changes.items()) or "baseline"

    @property
    def factor(self) -> str:
        return "" if self.trial.label else next(iter(self.changes), "baseline")

    @property
    def runs(self) -> np.ndarray:
        """Each replication's accuracy or, where there is only one, each fold's."""
        accuracies = self.trial.accuracies
        return accuracies.mean(1) if len(accuracies) > 1 else accuracies[0]


def paired_difference(trial: Trial, baseline: Trial) -> Difference:
    """With its 95% interval."""
    shared = min(len(trial.accuracies), len(baseline.accuracies))
    differences = trial.accuracies[:shared] - baseline.accuracies[:shared]
    if trial.is_right is None or baseline.is_right is None:
        # Folds share most of their training rows, so the plain t-test is far too sure (Nadeau and Bengio, 2003).
        # The degrees of freedom are those of the folds: more seeds on the same folds bring no new rows.
        variance = (1 / differences.size + trial.test_to_train) * differences.var(ddof=1)
        freedom = differences.shape[1] - 1.0
    else:
        # A fixed split has two sources of luck: the test rows, and the seeds.
        by_row = trial.is_right - baseline.is_right
        differences = by_row
        of_rows = by_row.var(ddof=1) / len(by_row) if len(by_row) > 1 else 1
        of_seeds = [
            (t.accuracies.var(ddof=1) / t.accuracies.size, t.accuracies.size - 1)
            for t in (trial, baseline)
            if t.accuracies.size > 1
        ]
        parts = [(of_rows, max(len(by_row) - 1, 1)), *of_seeds]
        variance = sum(part for part, _ in parts)
        freedom = variance**2 / sum(part**2 / n for part, n in parts) if variance else 1  # Welch and Satterthwaite
    mean, margin = float(differences.mean()), float(stats.t.ppf(0.975, freedom) * variance**0.5)
    return Difference(mean, mean - margin, mean + margin)


def compare(trials: Sequence[Trial]) -> list[list[Entry]]:
    """A list for each dataset and set of splits, with its baseline first."""
    groups: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[trial.dataset, trial.splits].append(trial)
    return [_named(_against_baseline(group), trials) for group in groups.values()]


def _against_baseline(group: Sequence[Trial]) -> list[Entry]:
    # The baseline is the setting that is one change away from the most others; of equals, the first run.
    baseline = max(group, key=lambda trial: sum(len(_changes(other, trial)) == 1 for other in group))
    baseline = group[0] if baseline.label else baseline
    others = [Entry(t, _changes(t, baseline), paired_difference(t, baseline)) for t in group if t is not baseline]
    factors = list(Counter(entry.factor for entry in others))
    # Where only one key varies, the baseline's value of it says more than the word "baseline".
    own = _changes(baseline, others[0].trial) if len(factors) == 1 else {}
    return [
        Entry(baseline, {key: own[key] for key in factors if key in own}, None),
        *sorted(others, key=lambda entry: factors.index(entry.factor)),
    ]


def _named(entries: Sequence[Entry], trials: Sequence[Trial]) -> list[Entry]:
    """With the table's title, and no two of one name."""
    title = _title(entries[0].trial, trials)
    return [replace(entry, title=title, changes=entry.changes | _telling_apart(entry, entries)) for entry in entries]


def _telling_apart(entry: Entry, entries: Sequence[Entry]) -> dict[str, Any]:
    """The settings in which it differs from others of the same name."""
    namesakes = [other.trial.settings for other in entries if other.variant == entry.variant]
    return _differing(entry.trial.settings, namesakes)


def _title(trial: Trial, trials: Sequence[Trial]) -> str:
    """The dataset, and what sets these splits apart from its others."""
    others = [other.splitting for other in trials if other.dataset == trial.dataset and other.splits != trial.splits]
    return " ".join([trial.dataset, *(f"{key}={value}" for key, value in _differing(trial.splitting, others).items())])


def _differing(own: dict[str, Any], others: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in own.items() if any(other.get(key) != value for other in others)}


def _changes(trial: Trial, baseline: Trial) -> dict[str, Any]:
    changes = {key: value for key, value in trial.settings.items() if baseline.settings.get(key) != value}
    changes |= {key: None for key in baseline.settings if key not in trial.settings and key.endswith(".name")}
    # What follows from a choice of option is no change of its own.
    groups = [key.removesuffix("name") for key in changes if key.endswith(".name")]
    if "embedding." in groups and ("vectors.name" in trial.settings) != ("vectors.name" in baseline.settings):
        changes = {key: value for key, value in changes.items() if not key.startswith("vectors")}
    if "model." in groups:
        changes = {key: value for key, value in changes.items() if not key.startswith(("tokenizer.", "embedding."))}
    own = ("model.", "optimizer.", "vectors.", "augment.", "embedding.")
    implied = tuple(group for group in groups if group.startswith(own))
    return {
        key.removesuffix(".name"): value
        for key, value in changes.items()
        if key.endswith(".name") or not key.startswith(implied)
    }
