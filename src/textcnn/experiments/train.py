"""`textcnn train`: one run or a sweep, and Hydra's ways of looking at a config."""

import logging
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from textcnn import console
from textcnn.config.compose import Loader, plain_errors, plain_values, unresolved
from textcnn.config.convert import to_settings, to_yaml
from textcnn.config.overrides import run_name
from textcnn.config.schema import Settings
from textcnn.console import import_quickly
from textcnn.experiments.sweep import Sweep, hydra_output
from textcnn.runs import provenance
from textcnn.runs.output import check_output
from textcnn.runtime.files import read_json
from textcnn.runtime.plugins import named_code
from textcnn.training.cluster import launched_rank

log = logging.getLogger(__name__)


def launch(
    loader: Loader, arguments: list[str], hydra_flags: list[str], multirun: bool, dry_run: bool, from_run: Path | None
) -> None:
    """Hydra's flags print something and run nothing, and so does a dry run."""
    overrides = loader.parse(arguments, multirun)
    config = loader.compose(overrides, multirun=True)
    # These have the `++` that Hydra needs for a key that conf/ does not list.
    checked = [*unresolved(config.hydra.overrides.hydra), *unresolved(config.hydra.overrides.task)]
    if hydra_flags:
        with plain_errors():
            loader.main([*hydra_flags, *checked], print)
    elif multirun or config.hydra.mode == RunMode.MULTIRUN:
        _sweep(Sweep(loader, config, overrides), dry_run, from_run)
    elif dry_run:
        print(to_yaml(loader.settings(overrides)), end="")
    else:
        loader.refuse_sweeps(overrides)
        # A mistake ends the command within the job, or Hydra would add an error message of its own.
        loader.main(checked, console.command()(partial(_job, overrides, from_run)))


def _sweep(sweep: Sweep, dry_run: bool, from_run: Path | None) -> None:
    if dry_run:
        print(*map(to_yaml, sweep.settings), sep="---\n", end="")
        return
    sweep.run(from_run)
    if (tracking := sweep.settings[0].tracking).name != "none":
        log.info("Compare the runs:\n  %s\n  textcnn ui", shlex.join(["textcnn", "report", tracking.experiment]))


def _job(overrides: list[str], from_run: Path | None, config: DictConfig) -> None:
    settings = to_settings(plain_values(config, overrides))
    settings = replace(settings, output=settings.output or hydra_output())
    if from_run:
        provenance.log_differences(from_run, settings)
        overrides = [f"from={from_run.resolve().name}", *overrides]
    if settings.output and not launched_rank():  # before the imports, for a run that cannot start
        check_output(Path(settings.output))
    train_and_summarise(settings, run_name(settings, overrides))


def train_and_summarise(settings: Settings, name: str) -> None:
    """The run's folder goes to standard output, for scripts, and the summary to the log."""
    run_pipeline = import_quickly("textcnn.stages.pipeline").run_pipeline
    if not (output := run_pipeline(settings, name, provenance.command_line())):
        return
    print(output, flush=True)
    log.info("Report: %s", output / "report.html")
    if not (model := output / "model").exists():
        log.info("Model:  none, since protocol.final_fit is false")
        return
    megabytes = sum(file.stat().st_size for file in model.iterdir()) / 1e6
    trust = " --trust-code" if named_code(read_json(model / "model.json")) else ""
    log.info("Model:  %s (%.1f MB)", model, megabytes)
    log.info('Next:   textcnn predict %s --text "your text" --explain%s', shlex.quote(model.as_posix()), trust)
