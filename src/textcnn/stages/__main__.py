"""`python -m textcnn.stages STAGE`: one stage as `dvc.yaml` runs it, from `params.yaml`."""

import logging
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import yaml
from omegaconf import OmegaConf

from textcnn import console
from textcnn.config import compose as config
from textcnn.config.convert import flatten, to_settings
from textcnn.config.overrides import run_name
from textcnn.config.schema import Settings
from textcnn.files import read_json, write_json
from textcnn.runtime.errors import UserError, require

log = logging.getLogger("textcnn.stages")

PARAMS = Path("params.yaml")
WORK = Path("outputs/dvc")


def main(stage: str) -> None:
    # Only `dvc exp run` composes conf/ by itself, and then its -S overrides must stand.
    if stage == "configure" and "DVC_EXP_BASELINE_REV" not in os.environ:
        PARAMS.write_bytes(OmegaConf.to_yaml(config.compose([]), resolve=True).encode())
    settings = to_settings(yaml.safe_load(PARAMS.read_bytes()))
    require(settings.output is None, f"Under DVC, results go to {WORK / 'evaluate'}: leave `output` as null.")
    require(settings.protocol.final_fit, "DVC expects a model: leave protocol.final_fit as true.")
    WORK.mkdir(parents=True, exist_ok=True)
    if own := {"fingerprint": _fingerprint, "train": _train, "evaluate": _evaluate}.get(stage):
        own(settings)
    elif stage != "configure":
        import_module(f"textcnn.stages.{stage}").run(settings, WORK)


def _fingerprint(settings: Settings) -> None:
    """DVC reads `deps` before `configure` has run, so it cannot watch the files that the config names."""
    from textcnn.runs.identity import checksum, input_files

    write_json(WORK / "fingerprint.json", list(map(checksum, input_files(settings).values())))


def _train(settings: Settings) -> None:
    from textcnn.runs.tracking import new_run
    from textcnn.stages import train

    with new_run(settings, _name(settings), WORK) as tracked:
        train.run(settings, WORK, tracked)


def _evaluate(settings: Settings) -> None:
    from textcnn.runs.tracking import Run, find_run, start_run
    from textcnn.stages import evaluate

    try:
        # DVC's cache may hand over a model whose run is in another store.
        run_id = read_json(WORK / "run.json")["id"] if (WORK / "run.json").exists() else None
        tracked = find_run(settings, run_id) or start_run(settings, _name(settings))
    except UserError as error:
        log.warning("%s The model is scored all the same.", error)
        tracked = Run()
    with tracked.active():
        evaluate.track(evaluate.run(settings, WORK, _name(settings)), WORK / "evaluate", tracked)


def _name(settings: Settings) -> str:
    """Says how `params.yaml` differs from the committed one."""
    committed = subprocess.run(["git", "show", f"HEAD:./{PARAMS}"], capture_output=True, check=False).stdout
    now = flatten(yaml.safe_load(PARAMS.read_bytes()))
    before = flatten(yaml.safe_load(committed)) if committed else now
    changed = {key: value for key, value in now.items() if before.get(key, value) != value}
    # A new option says it all, whatever keys it brings.
    changed = {
        key: value
        for key, value in changed.items()
        if key.endswith(".name") or f"{key.partition('.')[0]}.name" not in changed
    }
    return run_name(settings, [f"{key.removesuffix('.name')}={value}" for key, value in changed.items()])


if __name__ == "__main__":
    with console.command():
        main(sys.argv[1])
