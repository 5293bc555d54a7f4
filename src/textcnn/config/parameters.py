"""Settings for the jobs that are called from Python."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from textcnn.config.compose import Loader
from textcnn.config.keys import key_of, unused_keys
from textcnn.config.overrides import names_file, to_overrides, with_recipe
from textcnn.config.schema import Settings
from textcnn.runtime.errors import listing, require

_GROUPS = ("experiment", "model", "tokenizer", "embedding", "vectors", "teacher")
_KEYS = {
    "widths": "model.widths",
    "maps": "model.maps",
    "dropout": "model.dropout",
    "lr": "optimizer.lr",
    "max_epochs": "trainer.max_epochs",
    "batch_size": "trainer.batch_size",
    "class_weight": "trainer.class_weights",
    "random_state": "seed",
}
_AUDIT = ("protocol=cv", "protocol.folds=5", "protocol.repeats=1", "protocol.validation=0", "protocol.final_fit=false")


def settings_from_parameters(parameters: Mapping[str, Any], has_pool: bool = False) -> Settings:
    """From the estimator's parameters. One that is None or missing keeps the config's default."""
    given = {name: value for name, value in parameters.items() if value is not None}
    weights = given.get("class_weight", "balanced")
    is_balanced = isinstance(weights, str) and weights == "balanced"
    require(is_balanced or isinstance(weights, Mapping), "class_weight must be None, 'balanced' or a dict.")
    require(isinstance(given.get("random_state", 0), Integral), "random_state must be None or a whole number.")
    overrides = _in_memory(given.get("overrides", ()))

    # The caller brings the rows, and does the testing.
    unused = unused_keys(overrides, ("files", "weights", "holdout", "folds", "fits"))
    unused += [override for override in overrides if override in ("protocol=cv", "protocol=replicated")]
    require(not unused, f"{listing(unused)} can have no effect on TextClassifier. Use `textcnn train` for that.")
    names_pool = "dataset.unlabelled" in map(key_of, overrides)
    require(not names_pool, "Pass unlabelled texts to fit, as in fit(X, y, unlabelled=texts).")

    options = [f"{group}={given[group]}" for group in _GROUPS if group in given]
    values = {key: _plain(given[name]) for name, key in _KEYS.items() if name in given}
    if has_pool:
        values["dataset.unlabelled"] = "in_memory"
    settings = Loader(given.get("config_dir")).settings(with_recipe([*options, *overrides]), values)
    require(settings.trainer.devices == 1, "TextClassifier runs in one process. For several, use `textcnn train`.")
    return settings


def audit_settings(overrides: Sequence[str], loader: Loader | None = None) -> Settings:
    """Cross-validation of all the rows: those of the FILE among the overrides, or else rows in memory."""
    loader = loader or Loader()
    if any(map(names_file, overrides)):
        overrides = loader.parse(overrides)
    else:
        overrides = with_recipe(_in_memory(overrides))
        needing_file = unused_keys(overrides, ("files", "weights"))
        require(
            not needing_file, f"{listing(needing_file)} can have no effect on texts in memory. Audit a file for that."
        )
    unused = unused_keys(overrides, ("holdout", "validation", "fits", "refit", "teacher"))
    unused += [override for override in overrides if key_of(override) == "protocol" and override not in _AUDIT]
    listed = listing(list(dict.fromkeys(unused)))
    require(
        not unused, f"{listed} can have no effect on an audit, which cross-validates all the rows that it is given."
    )
    settings = loader.settings([*_AUDIT, *overrides])
    require(settings.trainer.devices == 1, "An audit runs in one process: drop trainer=ddp and trainer.devices.")
    return settings


def _in_memory(overrides: Sequence[str]) -> list[str]:
    require(not isinstance(overrides, str), "overrides must be a list of strings.")
    # The default dataset is the sample, which has no such key.
    return [f"++{line}" if line.startswith("dataset.text=") else line for line in to_overrides(overrides, False)]


def _plain(value: Any) -> Any:
    """A search may give NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return {str(label): _plain(weight) for label, weight in value.items()}
    return np.asarray(value).tolist()
