"""Sweeps through Hydra's launchers. An interrupted sweep skips the jobs that it had finished."""

import logging
import shutil
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import product
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig

from textcnn import console
from textcnn.config.compose import Loader, add_keys, plain_errors, plain_values, unresolved
from textcnn.config.convert import to_dict, to_settings
from textcnn.config.overrides import quote, run_name, slug
from textcnn.config.schema import Settings
from textcnn.console import import_quickly
from textcnn.runs import provenance
from textcnn.runs.identity import identity
from textcnn.runs.output import OUTPUTS
from textcnn.runtime.errors import UserError
from textcnn.runtime.plugins import named_code
from textcnn.training.cluster import launcher

log = logging.getLogger(__name__)

UNSET_DIR = "."  # What conf/config.yaml gives hydra.run.dir and hydra.sweep.dir.


class Sweep:
    """Checks every job's settings before the first job runs."""

    def __init__(self, loader: Loader, config: DictConfig, overrides: list[str]) -> None:
        self.loader, self.config = loader, config
        in_config = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
        parsed = loader.parse_overrides([*in_config, *overrides])
        task = {item.get_key_element(): item for item in parsed if not item.is_hydra_override()}
        self.varied = [key.lstrip("+") for key, item in task.items() if item.is_sweep_override()]
        shared = unresolved(config.hydra.overrides.hydra)
        self.overrides = [*shared, *(str(item.input_line) for item in task.values())]
        jobs = product(*map(_choices, task.values()))
        self.settings = [loader.settings(loader.job_overrides([*shared, *job])) for job in jobs]

    def run(self, from_run: Path | None) -> None:
        output = self.settings[0].output
        parent = (Path(output).expanduser().resolve().parent if output else OUTPUTS).resolve()
        # The same sweep finds this folder again, and with it the jobs that have finished.
        state = parent / f".textcnn-sweep-{sha256(repr(self.settings).encode()).hexdigest()[:16]}"
        state.mkdir(parents=True, exist_ok=True)
        is_unset = self.config.hydra.sweep.dir == UNSET_DIR
        sweep_dir = [f"hydra.sweep.dir={quote(str(state))}"] if is_unset else []
        open_groups = {group for job in self.settings for group, values in to_dict(job).items() if named_code(values)}
        overrides = add_keys(self.overrides, ["trainer", *open_groups])  # The sweeper's own are among them.
        job = _Job(self.loader, provenance.command_line(), self.varied, state, from_run)
        self.loader.main(["--multirun", *overrides, "++hydra.sweeper.params=null", *sweep_dir], job)
        shutil.rmtree(state, ignore_errors=True)


def _choices(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    with plain_errors():
        return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def hydra_output(ours: Path | str = UNSET_DIR) -> str | None:
    """The running job's folder, if the user had Hydra name it and Hydra writes nothing there."""
    hydra = HydraConfig.get()
    chosen = hydra.sweep.dir if "num" in hydra.job else hydra.run.dir  # type: ignore[operator]
    return hydra.runtime.output_dir if chosen != str(ours) and hydra.output_subdir is None else None


@dataclass(frozen=True)
class _Job:
    """A launcher may run it in another process."""

    loader: Loader
    command: str
    varied: list[str]
    state: Path
    from_run: Path | None

    def __call__(self, config: DictConfig) -> None:
        console.prepare()
        hydra = HydraConfig.get()
        overrides = unresolved(hydra.overrides.task)
        if set(own := self.loader.job_overrides(overrides)) != set(overrides):
            config = self.loader.compose([*unresolved(hydra.overrides.hydra), *own])
        settings = to_settings(plain_values(config, overrides))
        name = run_name(settings, overrides, self.varied)
        subfolder = f"{hydra.job.num}-{slug(name)}"
        output = str(Path(settings.output, subfolder)) if settings.output else hydra_output(self.state)
        try:
            folder = self._run(replace(settings, output=output), name, hydra.job.num)
        except UserError as error:  # Hydra goes on with the other jobs, and raises this at the end.
            log.error("The job %r failed: %s", name, error)
            raise
        if folder:
            print(folder, flush=True)

    def _run(self, settings: Settings, name: str, number: int) -> Path | None:
        run_pipeline = import_quickly("textcnn.stages.pipeline").run_pipeline
        done = self.state / f"{number}-{identity(settings)}"
        # Under torchrun or SLURM's srun, the other machines could not know to skip the job too.
        if done.exists() and not launcher() and (folder := Path(done.read_text("utf-8"))).exists():
            log.info("Run: %s (kept from the interrupted sweep)", name)
            return folder
        if self.from_run:
            provenance.log_differences(self.from_run, settings)
        finished = run_pipeline(settings, name, self.command, self.varied)
        if finished:
            done.write_text(str(finished), "utf-8")
        return finished
