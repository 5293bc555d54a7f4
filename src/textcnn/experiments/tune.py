"""`textcnn tune`: a search on the validation rows, and then one ordinary run of the best settings."""

import logging
from dataclasses import replace
from pathlib import Path

from textcnn.config.compose import Loader
from textcnn.config.overrides import run_name
from textcnn.config.schema import Settings, TuneSettings
from textcnn.experiments.train import train_and_summarise
from textcnn.runs.output import check_output, work_folder
from textcnn.runtime.errors import require

log = logging.getLogger(__name__)


def tune_and_train(loader: Loader, arguments: list[str]) -> None:
    overrides = loader.parse(arguments)
    settings = loader.settings(overrides)
    _check(settings)

    from textcnn.experiments.search import search

    # The folder does not depend on the time budget, so a stopped search can go on with another.
    with work_folder(settings.output, f"tune {replace(settings, tune=TuneSettings())}") as work:
        changes = search(loader, overrides, work)
        log.info("Best: %s", " ".join(f'"{change}"' for change in changes) or "the settings as given")
        best = loader.settings([*overrides, *changes])
        train_and_summarise(best, f"{run_name(best, overrides)} tuned")


def _check(settings: Settings) -> None:
    require(
        settings.protocol.name == "holdout",
        "Under protocol=cv every row is a test row, so none is left to tune on. Use protocol=holdout.",
    )
    require(
        not settings.teacher,
        "`textcnn tune` judges trials by the validation rows, which the teacher of dataset.unlabelled learns from. "
        "Tune without it and pass the best overrides to `textcnn train`, or sweep with `textcnn train -m`.",
    )
    require(settings.trainer.devices == 1, "`textcnn tune` runs in one process: drop trainer=ddp and trainer.devices.")
    if settings.output:
        check_output(Path(settings.output))
