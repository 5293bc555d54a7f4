"""`textcnn train`: one run, or a sweep."""

import logging
import os
import shutil
import sys
from argparse import Namespace
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from textcnn import console
from textcnn.config import compose as config
from textcnn.config.convert import to_settings, to_yaml
from textcnn.config.overrides import run_name, slug, to_overrides
from textcnn.runtime.errors import UserError
from textcnn.training.cluster import launcher

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    overrides = to_overrides(arguments.overrides, arguments.multirun)
    own = [override for override in overrides if not override.lstrip("+").startswith("hydra")]
    jobs = config.expand_sweep(own) if arguments.multirun else [own]
    plans = [config.compose_settings(job) for job in jobs]  # A sweep's last job is checked before its first runs.
    if arguments.config:
        print(*map(to_yaml, plans), sep="---\n", end="")
    elif arguments.multirun:
        config.compose([*jobs[0], *(override for override in overrides if override not in own)])  # The launcher's keys.
        _sweep(
            overrides, Path(plans[0].output).expanduser().resolve().parent if plans[0].output else Path("outputs"), own
        )
    else:
        from textcnn.runs.pipeline import run_pipeline

        _print_output(run_pipeline(plans[0], run_name(plans[0], overrides)))


def _print_output(output: Path | None) -> None:
    if output:
        print(output, flush=True)


def _sweep(overrides: list[str], parent: Path, identity: list[str]) -> None:
    import hydra

    # The same sweep finds this folder again, and with it the jobs that have finished.
    records = parent.resolve() / f".textcnn-sweep-{sha256(repr(identity).encode()).hexdigest()[:16]}"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors instead of printing them.
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    sys.argv[1:] = ["--multirun", *quiet, *to_overrides([f"hydra.sweep.dir={records}"], False), *overrides]
    hydra.main(str(config.conf_folder()), "config", version_base=None)(_job)()
    shutil.rmtree(records, ignore_errors=True)


def _job(composed: object) -> None:
    from hydra.core.hydra_config import HydraConfig

    from textcnn.runs.identity import identity, local_inputs
    from textcnn.runs.pipeline import run_pipeline

    console.prepare()
    settings, job = to_settings(composed), HydraConfig.get()
    name = run_name(settings, job.overrides.task)
    if settings.output:
        settings = replace(settings, output=str(Path(settings.output, f"{job.job.num}-{slug(name)}")))
    try:
        done = Path(job.sweep.dir, f"{job.job.num}-{identity(settings, local_inputs(settings))}")
        # Under torchrun or SLURM's srun, the other machines could not know to skip it too.
        if done.exists() and not launcher() and (output := Path(done.read_text("utf-8"))).exists():
            log.info("Run: %s (kept from the interrupted sweep)", name)
            _print_output(output)
        elif finished := run_pipeline(settings, name):
            done.write_text(str(finished), "utf-8")
            _print_output(finished)
    except UserError as error:  # Hydra goes on with the other jobs, and raises this at the end.
        log.error("The job %r failed: %s", name, error)
        raise
