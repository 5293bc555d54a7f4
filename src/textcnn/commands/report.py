"""`textcnn report`: an experiment's MLflow runs as tables and plots."""

import json
import logging
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from textcnn.config.convert import flatten
from textcnn.config.overrides import slug
from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation import plots
from textcnn.evaluation.comparison import Entry, Trial, compare
from textcnn.evaluation.pages import render
from textcnn.runs.output import check_output, publish, work_folder
from textcnn.runs.tracking import connect, is_remote, sqlite_file, tracking_uri
from textcnn.runtime.errors import listing, require

log = logging.getLogger(__name__)

COLUMNS = "dataset", "variant", "mean", "std", "min", "max", "fits", "difference", "low", "high", "verdict", "splits"
FILES = frozenset({"results.csv", "accuracy.svg", "report.html"})
_SPLITTING = ("dataset.", "protocol.")  # Splits are compared by their content, and these only name them.
_UNSPLITTING = ("dataset.files", "protocol.repeats", "protocol.final_fit")
_IGNORED = (*_SPLITTING, "output", "tracking.", "tune.", "tfidf_baseline", "trainer.checkpoint_seconds")
_GROUPS = ("vectors", "vectors.second", "vectors.for_chinese")  # They are keys only where they are null.


def run(arguments: Namespace) -> None:
    output = str(arguments.output or Path("outputs", f"report-{slug(arguments.experiment)}"))
    check_output(Path(output), FILES)
    tables = compare(_fetch(arguments.experiment))
    with work_folder(output, "report") as work:
        (results := work / "results").mkdir(exist_ok=True)
        _write_results(tables, arguments.experiment, results)
        publish(results, output, files=FILES)
    for table in tables:
        print(f"{table[0].title} (splits {table[0].trial.splits[:8]})")
        for entry in table:
            versus = (
                "{:+.2%} ({:+.2%} to {:+.2%}) ".format(*vars(d).values()) + d.verdict if (d := entry.difference) else ""
            )
            print(f"  {entry.runs.mean():.2%}  {entry.variant:44} {versus}".rstrip())
    log.info("Wrote %s", Path(output, "report.html"))


def _write_results(tables: list[list[Entry]], name: str, folder: Path) -> None:
    write_csv(folder / "results.csv", [COLUMNS, *(result_row(entry) for table in tables for entry in table)])
    (folder / "accuracy.svg").write_bytes((plot := plots.comparison(tables)).encode())
    # The plot has users' names in it, which matplotlib has escaped.
    (folder / "report.html").write_bytes(render("comparison.html", name=name, tables=tables, plot=plot).encode())


def result_row(entry: Entry) -> tuple[object, ...]:
    runs, trial, difference = entry.runs, entry.trial, entry.difference
    spread = runs.mean(), runs.std(ddof=1) if len(runs) > 1 else None, runs.min(), runs.max()
    versus = (*vars(difference).values(), difference.verdict) if difference else (None,) * 4
    splits = trial.splits[:8] + entry.title.removeprefix(trial.dataset)
    cells = trial.dataset, entry.variant, *spread, trial.accuracies.size, *versus, splits
    return tuple(round(float(cell), 5) if isinstance(cell, float) else cell for cell in cells)


def to_trial(config: dict[str, Any], fits: dict[str, Any], label: str | None = None) -> Trial:
    """From a run's `config.yaml` and `fits.json`."""
    dataset = config["dataset"]
    values = {key: "null" if value is None else str(value).replace(" ", "") for key, value in flatten(config).items()}
    settings = {key: value for key, value in values.items() if not key.startswith(_IGNORED) and key not in _GROUPS}
    splitting = {key: value for key, value in values.items() if key.startswith(_SPLITTING) and key not in _UNSPLITTING}
    is_right = np.array(fits["is_right"]) if fits["is_right"] else None
    name = Path(dataset["path"]).name if dataset["path"] else dataset["name"]
    return Trial(
        name, fits["splits"], settings, np.array(fits["accuracy"]), fits["test_to_train"], is_right, label, splitting
    )


def _fetch(name: str) -> list[Trial]:
    uri = tracking_uri()
    require(is_remote(uri) or sqlite_file(uri).exists(), f"There is no MLflow store {sqlite_file(uri)}")
    client = connect(uri)
    experiments = {experiment.name: experiment.experiment_id for experiment in client.search_experiments()}
    require(name in experiments, f"There is no experiment {name!r}. There are {listing(experiments, 30)}.")
    finished = "attributes.status = 'FINISHED' and metrics.fits > 0"
    trials = {}
    for found in client.search_runs([experiments[name]], finished, max_results=50_000, order_by=["start_time"]):
        with tempfile.TemporaryDirectory() as folder:
            config, fits = (
                Path(client.download_artifacts(found.info.run_id, file, folder)).read_bytes()
                for file in ("config.yaml", "fits.json")
            )
        trial = to_trial(yaml.safe_load(config), json.loads(fits))
        trials[trial.dataset, trial.splits, repr(trial.settings)] = trial  # A rerun replaces the run before it.
    require(trials, f"The experiment {name!r} has no finished run.")
    return list(trials.values())
