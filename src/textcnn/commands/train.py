"""`textcnn train`: one run, or a sweep."""

import logging
import os
import sys
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from textcnn import console
from textcnn.errors import UserError
from textcnn.stages import config
from textcnn.stages.overrides import run_name, slug, to_overrides

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    overrides = to_overrides(arguments.overrides, arguments.multirun)
    jobs = config.expand_sweep(overrides) if arguments.multirun else [overrides]
    plans = [config.compose_settings(job) for job in jobs]  # A sweep's last job is checked before its first runs.
    if arguments.config:
        print(*map(config.to_yaml, plans), sep="---\n", end="")
    elif arguments.multirun:
        _sweep(overrides)
    else:
        from textcnn.stages.pipeline import run_pipeline

        run_pipeline(plans[0], run_name(plans[0], overrides))


def _sweep(overrides: list[str]) -> None:
    import hydra

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors instead of printing them.
    with tempfile.TemporaryDirectory() as records:
        quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
        sys.argv[1:] = [
            "--multirun",
            *quiet,
            *to_overrides([f"hydra.sweep.dir={records}"], False),
            *overrides,
        ]
        hydra.main(str(config.conf_folder()), "config", version_base=None)(_job)()


def _job(composed: object) -> None:
    from hydra.core.hydra_config import HydraConfig

    from textcnn.stages.pipeline import run_pipeline

    console.prepare()
    settings, job = config.to_settings(composed), HydraConfig.get()
    name = run_name(settings, job.overrides.task)
    if settings.output:
        settings = replace(settings, output=str(Path(settings.output, f"{job.job.num}-{slug(name)}")))
    try:
        run_pipeline(settings, name)
    except UserError as error:  # Hydra goes on with the other jobs, and raises this at the end.
        log.error("The job %r failed: %s", name, error)
        raise
