"""A finished run's `config.yaml` as a Hydra config, for `textcnn train --from RUN`."""

from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore

from textcnn.config.defaults import keep_tokenizer_rules
from textcnn.config.overrides import escape_interpolations
from textcnn.config.reference import read_file
from textcnn.runtime.errors import UserError, require

NAME = "from_run"


def store_run_config(run: Path) -> str:
    """The name of a primary config that gives the run's settings.

    Each group's values become an option of that group, so that `optimizer=sgd` replaces them as it would any other.
    """
    saved = escape_interpolations(_read(run))
    keep_tokenizer_rules(saved)
    saved["output"] = None  # The new run must not replace the old one.
    if saved["protocol"].get("seed") == saved.get("seed"):
        saved["protocol"]["seed"] = "${seed}"
    # Two groups share the keys under `trainer`: trainer=ddp must leave the schedule as it is.
    trainer_keys = read_file("trainer/default")
    saved["schedule"] = {key: value for key, value in saved["trainer"].items() if key not in trainer_keys}
    saved["trainer"] = {key: value for key, value in saved["trainer"].items() if key in trainer_keys}

    store, primary = ConfigStore.instance(), read_file("config")
    for default in primary["defaults"]:
        group = next(iter(default)) if isinstance(default, dict) else None
        if (values := saved.pop(group, None)) is not None:
            store.store(NAME, values, group, package="trainer" if group == "schedule" else None)
            default[group] = NAME
    store.store(NAME, primary | saved)
    return NAME


def _read(run: Path) -> dict[str, Any]:
    path = run / "config.yaml"
    require(path.is_file(), f"{run} is not a run's folder: it has no config.yaml.")
    try:
        config = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    is_resolved = isinstance(config, dict) and all(isinstance(config.get(key), dict) for key in ("protocol", "trainer"))
    require(is_resolved, f"{path} is not the config of a finished run.")
    return config
