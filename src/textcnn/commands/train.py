"""`textcnn train`: one run or a sweep, and Hydra's ways of looking at a config."""

import logging
import shlex
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from textcnn import console
from textcnn.config.compose import Loader, plain_errors, plain_values, unresolved
from textcnn.config.convert import to_settings, to_yaml
from textcnn.config.overrides import run_name
from textcnn.config.saved import store_run_config
from textcnn.config.schema import Settings
from textcnn.experiments.sweep import Sweep, hydra_output
from textcnn.runs import provenance
from textcnn.runs.imports import import_quickly
from textcnn.runs.output import check_output
from textcnn.runtime.errors import require
from textcnn.runtime.files import read_json
from textcnn.runtime.plugins import named_code
from textcnn.training.cluster import launched_rank

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    _check_flags(arguments)
    config_name = store_run_config(arguments.from_run) if arguments.from_run else arguments.config_name
    loader = Loader(arguments.config_dir, config_name, arguments.config_path)
    overrides = loader.parse(arguments.overrides, arguments.multirun)
    config = loader.compose(overrides, multirun=True)
    # These have the `++` that Hydra needs for a key that conf/ does not list.
    checked = [*unresolved(config.hydra.overrides.hydra), *unresolved(config.hydra.overrides.task)]
    if flags := _hydra_flags(arguments):
        with plain_errors():
            loader.main([*flags, *checked], print)
    elif arguments.multirun or config.hydra.mode == RunMode.MULTIRUN:
        _sweep(Sweep(loader, config, overrides), arguments)
    elif arguments.config:
        print(to_yaml(loader.settings(overrides)), end="")
    else:
        loader.refuse_sweeps(overrides)
        # A mistake ends the command within the job, or Hydra would add an error message of its own.
        loader.main(checked, console.command()(partial(_job, overrides, arguments.from_run)))


def _check_flags(arguments: Namespace) -> None:
    require(not (arguments.from_run and arguments.config_name), "Give either --from or --config-name, not both.")
    require(arguments.cfg or not (arguments.resolve or arguments.package), "--resolve and --package go with --cfg.")
    require(
        not (arguments.multirun and (arguments.cfg or arguments.info)),
        "--cfg and --info show one config. To see each job of a sweep, use -m with --config.",
    )


def _hydra_flags(arguments: Namespace) -> list[str]:
    """Those that print something, and run nothing."""
    flags = [f"--{name}={value}" for name in ("cfg", "package", "info") if (value := getattr(arguments, name))]
    return flags + ["--resolve"] * arguments.resolve + ["--hydra-help"] * arguments.hydra_help


def _sweep(sweep: Sweep, arguments: Namespace) -> None:
    if arguments.config:
        print(*map(to_yaml, sweep.settings), sep="---\n", end="")
        return
    sweep.run(arguments.from_run)
    if (tracking := sweep.settings[0].tracking).name != "none":
        log.info("Compare the runs:\n  %s\n  textcnn ui", shlex.join(["textcnn", "report", tracking.experiment]))


def _job(overrides: list[str], from_run: Path | None, config: DictConfig) -> None:
    settings = to_settings(plain_values(config, overrides))
    settings = replace(settings, output=settings.output or hydra_output())
    if from_run:
        provenance.log_differences(from_run, settings)
        overrides = [f"from={from_run.resolve().name}", *overrides]
    if settings.output and not launched_rank():  # before a store is made for a run that cannot start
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
