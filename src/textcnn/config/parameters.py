"""Settings from the estimator's parameters."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from textcnn.config.compose import compose_settings
from textcnn.config.overrides import to_overrides, with_recipe
from textcnn.config.schema import Settings
from textcnn.config.unused import unused_keys
from textcnn.runtime.errors import listing, require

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
# The caller brings the rows, and does the testing.
_UNUSED = ("dataset", "protocol.test", "protocol.folds", "protocol.repeats", "protocol.final_fit")
_USED = ("dataset.text", "dataset.max_unlabelled")


def settings_from_parameters(parameters: Mapping[str, Any], has_pool: bool = False) -> Settings:
    require(parameters["class_weight"] in (None, "balanced"), "class_weight must be None or 'balanced'.")
    require(isinstance(parameters["random_state"], Integral | None), "random_state must be None or a whole number.")
    require(not isinstance(parameters["overrides"], str), "overrides must be a list of strings.")
    chosen = []
    for name, value in parameters.items():
        if value is not None and name not in ("overrides", "config_dir", "verbose"):
            chosen.append(f"{_KEYS.get(name, name)}={np.asarray(value).tolist()}")
    overrides = to_overrides([*chosen, *parameters["overrides"]], multirun=False)
    unused = [key for key in unused_keys(overrides, _UNUSED) if key not in _USED]
    require("dataset.unlabelled" not in unused, "Pass unlabelled texts to fit, as in fit(X, y, unlabelled=texts).")
    unused += [override for override in overrides if override in ("protocol=cv", "protocol=replicated")]
    require(not unused, f"{listing(unused)} can have no effect on TextClassifier. Use `textcnn train` for that.")
    # The default dataset is the sample, which has no such key.
    overrides = [f"++{override}" if override.startswith("dataset.text=") else override for override in overrides]
    if has_pool:
        overrides.append("++dataset.unlabelled=in_memory")
    settings = compose_settings(with_recipe(overrides), parameters["config_dir"])
    require(settings.trainer.devices == 1, "TextClassifier runs in one process. For several, use `textcnn train`.")
    return settings
