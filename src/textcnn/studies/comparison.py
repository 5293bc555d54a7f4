"""From an experiment's runs to tables: a row for each setting, compared with a baseline on the same splits."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from textcnn.data.splits import join_groups, number_groups
from textcnn.evaluation.scores import SCORE_NAMES
from textcnn.studies.fits import Fits
from textcnn.studies.paired import Difference, paired_difference
from textcnn.studies.results import Result

Settings = dict[str, str]

_GROUPS_WITH_OWN_KEYS = ("model.", "optimizer.", "scheduler.", "vectors.", "augment.", "embedding.")


@dataclass(frozen=True)
class Metric:
    """A key of `metrics.json`, and how to show it."""

    key: str = "accuracy"

    @property
    def name(self) -> str:
        return SCORE_NAMES.get(self.key, self.key.replace("_", " "))

    @property
    def is_percentage(self) -> bool:
        return self.key.endswith(("accuracy", "_f1", "_error", "_share"))

    @property
    def lower_is_better(self) -> bool:
        return self.key.endswith(("_loss", "_error"))

    @property
    def scale(self) -> int:
        return 100 if self.is_percentage else 1

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:] + (" (%)" if self.is_percentage else "")

    def format(self, value: float, sign: str = "") -> str:
        return f"{self.scale * value:{sign}.{2 if self.is_percentage else 3}f}"


@dataclass(frozen=True)
class Row:
    """One setting, over all its seeds."""

    runs: Sequence[Result]
    metric: Metric
    changes: Settings  # From the baseline.
    difference: Difference | None = None

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    @property
    def variant(self) -> str:
        return self.runs[0].label or _as_overrides(self.changes) or "baseline"

    @property
    def factor(self) -> str:
        """Rows that change the same key are listed together."""
        return "" if self.runs[0].label else next(iter(self.changes), "baseline")

    @property
    def seeds(self) -> int:
        return sum(len(run.values("accuracy")) for run in self.runs)

    @property
    def fit_count(self) -> int:
        return sum(run.values("accuracy").size for run in self.runs)

    @property
    def values(self) -> np.ndarray:
        """The metric under each seed or, where there is only one seed, on each fold."""
        by_seed = np.concatenate([run.values(self.metric.key).mean(1) for run in self.runs])
        return by_seed if len(by_seed) > 1 else self.runs[0].values(self.metric.key)[0]

    @property
    def std(self) -> float | None:
        return float(self.values.std(ddof=1)) if len(self.values) > 1 else None

    @property
    def verdict(self) -> str:
        if self.difference is None or self.difference.low is None or self.difference.high is None:
            return ""
        if self.difference.low <= 0 <= self.difference.high:
            return "within noise"
        return "better" if (self.difference.mean < 0) == self.metric.lower_is_better else "worse"

    def mean_of(self, key: str) -> float | None:
        """Of another metric, if every run has it."""
        if not all(run.has(key) for run in self.runs):
            return None
        return fmean(value for run in self.runs for value in run.values(key).mean(1))


@dataclass(frozen=True)
class Table:
    dataset: str
    condition: str  # The overrides that set its splits apart from the dataset's other tables.
    rows: Sequence[Row]  # The baseline comes first.

    @property
    def title(self) -> str:
        return f"{self.dataset} {self.condition}".strip()

    @property
    def metric(self) -> Metric:
        return self.rows[0].metric

    @property
    def split_seeds(self) -> list[int]:
        return sorted({run.split_seed for row in self.rows for run in row.runs})

    @property
    def splits(self) -> str:
        """A short digest of all its splits."""
        digests = sorted({run.splits for row in self.rows for run in row.runs})
        return digests[0][:8] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()[:8]


def compare(results: Sequence[Result], metric: Metric) -> list[Table]:
    """`results` come oldest first, and a rerun replaces the run before it."""
    results = list({(run.dataset, run.splits, run.seed, _setting(run)): run for run in results}.values())
    # A table holds the runs that share splits, and those that repeat one of its settings under another seed.
    by_splits = number_groups((run.dataset, run.splits) for run in results)
    by_setting = number_groups((run.checksum, *sorted(run.splitting.items()), _setting(run)) for run in results)
    groups = _group(results, join_groups(by_splits, by_setting))
    firsts = [group[0] for group in groups]
    tables = [Table(group[0].dataset, _condition(group[0], firsts), _rows(group, metric)) for group in groups]
    return [_with_named_baseline(table, tables) for table in tables]


def _rows(results: Sequence[Result], metric: Metric) -> list[Row]:
    by_setting = _group(results, map(_setting, results))
    rows = [Row(sorted(runs, key=lambda run: run.seed), metric, {}) for runs in by_setting]
    baseline = _choose_baseline(rows)
    others = [
        replace(row, changes=_changes(row.settings, baseline.settings), difference=_difference(row, baseline))
        for row in rows
        if row is not baseline
    ]
    factors = list(dict.fromkeys(row.factor for row in others))
    others.sort(key=lambda row: factors.index(row.factor))
    if len(factors) == 1:  # Where only one key varies, the baseline's value of it says more than "baseline".
        own = _changes(baseline.settings, others[0].settings)
        baseline = replace(baseline, changes={key: own[key] for key in factors if key in own})
    rows = [baseline, *others]
    return [_with_unique_name(row, rows) for row in rows]


def _choose_baseline(rows: Sequence[Row]) -> Row:
    """The setting that is one change away from the most others, and of equals the first."""
    if rows[0].runs[0].label:
        return rows[0]
    return max(rows, key=lambda row: sum(len(_changes(other.settings, row.settings)) == 1 for other in rows))


def _difference(row: Row, baseline: Row) -> Difference | None:
    """On the splits that both were run on."""
    shared = sorted({run.splits for run in row.runs} & {run.splits for run in baseline.runs})
    key = row.metric.key
    pairs = [[[run for run in side.runs if run.splits == splits] for side in (row, baseline)] for splits in shared]
    if not pairs:
        return None
    if all(key in run.fits for run in (*row.runs, *baseline.runs)):
        return paired_difference([(_pool(ours, key), _pool(theirs, key)) for ours, theirs in pairs])
    means = np.array([[fmean(run.values(key).mean() for run in side) for side in pair] for pair in pairs])
    return Difference(float(np.mean(means[:, 0] - means[:, 1])))


def _pool(runs: Sequence[Result], key: str) -> Fits:
    return Fits.pool([run.fits[key] for run in runs])


def _with_unique_name(row: Row, rows: Sequence[Row]) -> Row:
    namesakes = [other.settings for other in rows if other.variant == row.variant]
    return replace(row, changes=row.changes | _differing(row.settings, namesakes))


def _with_named_baseline(table: Table, tables: Sequence[Table]) -> Table:
    """Tables of one title may differ in their baselines, which then cannot all be called "baseline"."""
    first = next(other for other in tables if other.title == table.title)
    baseline, *others = table.rows
    changes = _changes(baseline.settings, first.rows[0].settings) | baseline.changes
    return replace(table, rows=[replace(baseline, changes=changes), *others])


def _condition(run: Result, firsts: Sequence[Result]) -> str:
    others = [other.splitting for other in firsts if other.dataset == run.dataset]
    protocol = run.splitting.get("protocol.name", "")
    alike = [other for other in others if other.get("protocol.name", "") == protocol]
    differing = _differing(run.splitting, alike)
    return _as_overrides(differing if len(alike) == len(others) else {"protocol": protocol} | differing)


def _changes(settings: Settings, baseline: Settings) -> Settings:
    """The overrides that a user would type to get from the baseline to these settings."""
    changes = _differing(settings, [baseline])
    changes |= {key: "null" for key in baseline if key not in settings}
    # What follows from choosing another option of a group is no change of its own.
    groups = [key.removesuffix("name") for key in changes if key.endswith(".name")]
    if "embedding." in groups and ("vectors.name" in settings) != ("vectors.name" in baseline):
        changes = {key: value for key, value in changes.items() if not key.startswith("vectors")}
    if "model." in groups:
        changes = {key: value for key, value in changes.items() if not key.startswith(("tokenizer.", "embedding."))}
    implied = tuple(group for group in groups if group.startswith(_GROUPS_WITH_OWN_KEYS))
    return {
        key.removesuffix(".name"): value
        for key, value in changes.items()
        if key.endswith(".name") or not key.startswith(implied)
    }


def _differing(settings: Settings, others: Sequence[Settings]) -> Settings:
    return {key: value for key, value in settings.items() if any(other.get(key) != value for other in others)}


def _as_overrides(settings: Settings) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _setting(run: Result) -> Hashable:
    return run.dataset, run.label, *sorted(run.settings.items())


def _group(results: Sequence[Result], keys: Iterable[Hashable]) -> list[list[Result]]:
    groups: dict[Hashable, list[Result]] = {}
    for run, key in zip(results, keys, strict=True):
        groups.setdefault(key, []).append(run)
    return list(groups.values())
