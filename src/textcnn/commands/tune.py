"""`textcnn tune`: a search on the validation rows, and then one ordinary run of the best settings."""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from textcnn.config.compose import compose_settings
from textcnn.config.overrides import run_name, to_overrides
from textcnn.config.schema import Settings, TuneSettings
from textcnn.runtime.errors import require

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    overrides = to_overrides(arguments.overrides, multirun=False)
    _check(settings := compose_settings(overrides))

    from textcnn.runs.output import check_output, work_folder
    from textcnn.runs.pipeline import run_pipeline
    from textcnn.runs.search import search

    if settings.output:
        check_output(Path(settings.output))
    # The budget is no part of it, so a stopped search can go on with another.
    with work_folder(settings.output, f"tune {replace(settings, tune=TuneSettings())}") as work:
        changes = search(overrides, work)
        log.info("Best: %s", " ".join(f'"{change}"' for change in changes) or "the settings as given")
        best = compose_settings([*overrides, *changes])
        print(run_pipeline(best, f"{run_name(best, overrides)} tuned"), flush=True)


def _check(settings: Settings) -> None:
    require(
        settings.protocol.name == "holdout",
        "Under protocol=cv every row is a test row, so none is left to tune on. Use protocol=holdout.",
    )
    require(settings.trainer.devices == 1, "`textcnn tune` runs in one process: drop trainer=ddp and trainer.devices.")
