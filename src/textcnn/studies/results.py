"""A finished run, as a comparison sees it."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from textcnn.config.convert import flatten, to_dict
from textcnn.config.defaults import upgrade
from textcnn.config.keys import affects
from textcnn.config.schema import Settings
from textcnn.studies.fits import Fits

_SPLITTING = ("files", "texts", "splits", "holdout", "folds", "validation")
_LEARNING = ("weights", "teacher", "model", "loop", "refit")
# These are keys only where they are null.
_OPTIONAL_GROUPS = ("vectors", "vectors.second", "vectors.for_chinese", "vectors.for_others", "teacher")


@dataclass(frozen=True)
class Result:
    dataset: str
    splits: str  # A digest of the rows in each part of each split.
    settings: dict[str, str]  # Under dotted keys. The seed is not one of them.
    fits: dict[str, Fits]  # By metric.
    metrics: dict[str, float] = field(default_factory=dict)  # Of the whole run.
    splitting: dict[str, str] = field(default_factory=dict)  # The settings that decide the rows and the splits.
    seed: int = 0
    split_seed: int = 0
    checksum: str = ""  # Of the dataset's files.
    label: str | None = None  # Labelled results keep their names and their order, and the first is the baseline.

    def has(self, metric: str) -> bool:
        return metric in self.fits or metric in self.metrics

    def values(self, metric: str) -> np.ndarray:
        """[replications, folds], or [1, 1] for a metric of the whole run."""
        return self.fits[metric].values if metric in self.fits else np.array([[self.metrics[metric]]], float)


def read_result(
    config: dict[str, Any], fits: dict[str, Any], metrics: dict[str, Any], checksum: str = "", label: str | None = None
) -> Result:
    """From a run's `config.yaml`, `fits.json` and `metrics.json`."""
    values = _config_values(config)
    for key in (*_OPTIONAL_GROUPS, "dataset.files", "tokenizer.language"):  # The last two follow from the data.
        values.pop(key, None)
    if values["dataset.unlabelled"] == "null":
        values = {key: value for key, value in values.items() if affects(key) != "teacher"}
    settings = {key: value for key, value in values.items() if affects(key) in _LEARNING}
    splitting = {key: value for key, value in values.items() if affects(key) in _SPLITTING}
    numbers = {key: value for key, value in flatten(metrics).items() if type(value) in (int, float)}
    by_metric = {metric: Fits.read(fits, metric) for metric in ("accuracy", *numbers) if metric in fits}
    dataset = config["dataset"]
    return Result(
        dataset=Path(dataset["path"]).name if dataset["path"] else dataset["name"],
        splits=fits["splits"],
        settings=settings,
        fits=by_metric,
        metrics=numbers,
        splitting=splitting,
        seed=config["seed"],
        split_seed=config["protocol"]["seed"],
        checksum=checksum,
        label=label,
    )


def _config_values(config: dict[str, Any]) -> dict[str, str]:
    """As overrides spell them. A key that is newer than the run gets its default."""
    config = deepcopy(config)
    upgrade(config)
    values = flatten(config)
    defaults = flatten(to_dict(Settings()))
    if values.get("model.name") != defaults["model.name"]:
        defaults = {key: value for key, value in defaults.items() if not key.startswith("model.")}
    values |= {key: value for key, value in defaults.items() if key not in values}
    return {key: _spell(value) for key, value in values.items()}


def _spell(value: object) -> str:
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value).replace(" ", "")
