"""`python -m textcnn.stages STAGE`: one stage as `dvc.yaml` runs it, from `params.yaml`."""

import logging
import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import yaml

from textcnn import console
from textcnn.config.convert import to_dict
from textcnn.config.keys import key_of
from textcnn.config.overrides import run_name
from textcnn.config.resolve import for_language
from textcnn.config.schema import Settings
from textcnn.console import import_quickly
from textcnn.runs import params, provenance
from textcnn.runs.identity import checksum, digest, fingerprint, package_sources
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.files import read_json, whole_folder, write_json

log = logging.getLogger("textcnn.stages")

FINGERPRINTED = {"download", "preprocess", "augment", "encode", "train"}
WORK = Path("outputs/dvc")
SCORES = Path("scores.json")  # Kept in git, so that `dvc metrics diff` needs no cache.


def main(stage: str) -> None:
    if stage == "configure":
        params.update(in_experiment=_in_experiment())
    settings = params.read_settings()
    require(settings.output is None, f"Under DVC, results go to {WORK / 'evaluate'}: leave `output` as null.")
    require(settings.protocol.final_fit, "DVC expects a model: leave protocol.final_fit as true.")
    WORK.mkdir(parents=True, exist_ok=True)
    if stage == "fingerprint":
        _fingerprint(settings)
    elif stage == "train":
        _train(settings)
    elif stage == "evaluate":
        _evaluate(settings)
    elif stage in ("download", "preprocess"):
        import_module(f"textcnn.stages.{stage}").run(settings, WORK)
    elif stage != "configure":
        import_module(f"textcnn.stages.{stage}").run(_resolved(settings), WORK)


def _resolved(settings: Settings) -> Settings:
    """`preprocess` stores the language, and not the settings, or it would have to rerun for every key."""
    from textcnn.stages.store import read_profile

    return for_language(settings, read_profile(WORK).language)


def _in_experiment() -> bool:
    return "DVC_EXP_BASELINE_REV" in os.environ


def _fingerprint(settings: Settings) -> None:
    """A file for each stage, which changes with whatever the groups in the stage's `params` refer to.

    DVC reads `deps` before `configure` has run, so `dvc.yaml` cannot list the files that the config names.
    """
    stages = yaml.safe_load(Path("dvc.yaml").read_bytes())["stages"]
    # In textcnn's own repository, each stage has its source among its `deps`.
    installed = {} if Path("src/textcnn").is_dir() else {"textcnn": digest(package_sources())}
    # A tokenizer's defaults depend on the model, whose other keys must not rerun `preprocess`.
    further = {"preprocess": {"tokenizer": to_dict(settings)["tokenizer"]}}
    with whole_folder(WORK / "fingerprint") as folder:
        for name in stages.keys() & FINGERPRINTED:
            groups = [group for group in stages[name]["params"] if isinstance(group, str)]
            write_json(folder / f"{name}.json", fingerprint(settings, groups) | installed | further.get(name, {}))


def _train(settings: Settings) -> None:
    from textcnn.tracking.run import new_run

    train = import_quickly("textcnn.stages.train")
    changes = params.changes_since_commit()
    command = "dvc exp run" if _in_experiment() else "dvc repro"
    with new_run(settings, _run_name(settings, changes), WORK) as tracked:
        tracked.tag("textcnn.command", command)
        if changes:
            tracked.tag("textcnn.varied", ",".join(map(key_of, changes)))
        train.run(_resolved(settings), WORK, tracked)
    provenance.write(provenance.describe(settings, "dvc repro"), WORK / "train")
    write_json(WORK / "run.json", {"id": tracked.id, "train": checksum(WORK / "train")})


def _evaluate(settings: Settings) -> None:
    from textcnn.stages import evaluate
    from textcnn.tracking.run import Run, find_run, start_run

    try:
        tracked = find_run(settings, _run_of_model())
        tracked = tracked or start_run(settings, _run_name(settings, params.changes_since_commit()))
    except UserError as error:
        log.warning("%s The model is scored all the same.", error)
        tracked = Run()
    results = WORK / "evaluate"
    with tracked.active():
        # The report is hashed, so its title must not depend on what is committed.
        report = evaluate.run(_resolved(settings), WORK, run_name(settings, []), with_timings=False)
        shutil.copyfile(WORK / "train" / provenance.FILE, results / provenance.FILE)
        tracked.log_inputs(WORK / "download")  # The run is new if the model came from DVC's cache.
        evaluate.track(report, results, tracked)
    shutil.move(results / SCORES, SCORES)


def _run_of_model() -> str | None:
    """The id of the last training run, unless DVC has since put another model in place from its cache."""
    last = read_json(WORK / "run.json") if (WORK / "run.json").exists() else {}
    return last["id"] if last.get("train") == checksum(WORK / "train") else None


def _run_name(settings: Settings, changes: list[str]) -> str:
    return run_name(settings, changes, varied=set(map(key_of, changes)))


if __name__ == "__main__":
    with console.command():
        main(sys.argv[1])
