"""An experiment's MLflow runs as tables and plots."""

import json
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation.pages import render
from textcnn.runs.output import check_output, new_output
from textcnn.runtime.errors import UserError, listing, require
from textcnn.studies.comparison import Metric, Table, compare
from textcnn.studies.plot import plot_tables
from textcnn.studies.results import Result, read_result
from textcnn.studies.tables import COLUMNS, as_latex, cells, describe_splits, records
from textcnn.tracking import store

log = logging.getLogger(__name__)

FILES = frozenset({"results.csv", "accuracy.svg", "report.html"})  # What marks a folder as a report's.


def report_experiment(name: str, metric: str, output: Path) -> list[Table]:
    check_output(output, FILES)
    tables = compare(_with_metric(_fetch(name), metric), Metric(metric))
    with new_output(output, FILES) as folder:
        _write(tables, name, folder)
    log.info("Wrote report.html, results.csv, results.tex and accuracy.svg to %s", output)
    return tables


def _write(tables: Sequence[Table], name: str, folder: Path) -> None:
    plot = plot_tables(tables)  # matplotlib escapes the names in it.
    page = render("comparison.html", name=name, tables=tables, plot=plot, cells=cells, describe_splits=describe_splits)
    write_csv(folder / "results.csv", [COLUMNS, *(list(record.values()) for record in records(tables))])
    (folder / "results.tex").write_bytes("\n".join(map(as_latex, tables)).encode())
    (folder / "accuracy.svg").write_bytes(plot.encode())
    (folder / "report.html").write_bytes(page.encode())


def _with_metric(results: Sequence[Result], metric: str) -> list[Result]:
    kept = [result for result in results if result.has(metric)]
    known = dict.fromkeys(key for result in results for key in result.metrics if "." not in key)
    require(kept, f"No run has the metric {metric!r}. They have {listing(known, 30)}.")
    if len(kept) < len(results):
        log.warning("%d of the %d runs have no %s, and are left out.", len(results) - len(kept), len(results), metric)
    return kept


def _fetch(name: str) -> list[Result]:
    uri = store.tracking_uri()
    require(store.is_remote(uri) or store.sqlite_file(uri).exists(), f"There is no store {store.sqlite_file(uri)}")
    client = store.connect(uri)
    experiments = {experiment.name: experiment.experiment_id for experiment in store.all_experiments(client)}
    require(name in experiments, f"There is no experiment {name!r}. There are {listing(experiments, 30)}.")
    # A search has no accuracy, and other programs' runs have no protocol.
    scored = "attributes.status = 'FINISHED' and metrics.accuracy >= 0 and params.`protocol.name` LIKE '%'"
    runs = [run for run in store.all_runs(client, experiments[name], scored) if store.PARENT_TAG not in run.data.tags]
    require(runs, f"The experiment {name!r} has no finished run.")
    return [_read_run(client, run) for run in runs]


def _read_run(client: MlflowClient, run: Run) -> Result:
    try:
        config = yaml.safe_load(_read_artifact(client, run, "config.yaml"))
        fits, metrics = (json.loads(_read_artifact(client, run, name)) for name in ("fits.json", "metrics.json"))
    except (MlflowException, OSError) as error:
        cause = store.describe_error(error)
        raise UserError(f"Cannot read the files of the run {run.info.run_name!r} ({cause}).") from error
    checksums = sorted(value for key, value in run.data.tags.items() if key.startswith("checksum.dataset."))
    return read_result(config, fits, metrics, " ".join(checksums))


def _read_artifact(client: MlflowClient, run: Run, name: str) -> bytes:
    if not store.is_remote(client.tracking_uri):
        # MLflow records absolute paths, which are wrong once the project's folder has moved.
        path = store.local_artifacts(client.tracking_uri) / run.info.run_id / "artifacts" / name
        if path.exists():
            return path.read_bytes()
    with tempfile.TemporaryDirectory() as folder, store.long_timeout():
        return Path(client.download_artifacts(run.info.run_id, name, folder)).read_bytes()
