"""`textcnn ui`: MLflow's pages, on this machine only."""

import json
import logging
import os
import socket
import subprocess
import sys
import time

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from textcnn.config.keys import affects
from textcnn.runtime.errors import require
from textcnn.tracking import store

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
VIEW = "textcnn"
RECENT_RUNS = 100  # As many as the UI's first page lists.
MAX_PARAM_COLUMNS = 3  # Unless a sweep varied more.
SCORES = ("accuracy", "macro_f1", "micro_f1", "validation_accuracy")


def open_ui(port: int) -> None:
    uri = store.tracking_uri()
    require(
        store.is_remote(uri) or store.sqlite_file(uri).exists(),
        f"There is no {store.sqlite_file(uri)}. Run `textcnn train` here first.",
    )
    page = _opening_page(store.connect(uri))
    if uri.startswith("http"):
        print(store.without_password(uri).rstrip("/") + page)
    else:
        _serve(uri, port, page)


def _opening_page(client: MlflowClient) -> str:
    """The runs of the experiment that was used last. MLflow's own first page lists no runs."""
    experiments = [experiment.experiment_id for experiment in store.all_experiments(client)]
    latest = client.search_runs(experiments, max_results=1)
    experiment = latest[0].info.experiment_id if latest else "0"
    page = f"/#/experiments/{experiment}/runs?workflowType=machine_learning"
    runs = [run for run in client.search_runs([experiment]) if store.PARENT_TAG not in run.data.tags]
    try:
        client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{VIEW}", _saved_view(runs[:RECENT_RUNS]))
    except MlflowException as error:  # A server may let this user read and not write.
        log.warning("MLflow did not save the choice of columns (%s).", store.describe_error(error))
        return page
    return f"{page}&viewStateShareKey={VIEW}"


def _saved_view(runs: list[Run]) -> str:
    """A view as the UI saves one. It takes its columns from there, and not from the address."""
    widths = {"attributes.`Run Name`": 250}  # In pixels, for each column in order.
    widths |= {f"metrics.`{name}`": 95 for name in SCORES if any(name in run.data.metrics for run in runs)}
    widths |= {f"params.`{key}`": 30 + 7 * len(key) for key in _varied_params(runs)}
    if any("dvc.experiment" in run.data.tags for run in runs):
        widths["tags.`dvc.experiment`"] = 130
    widths |= {"attributes.`Dataset`": 210, "attributes.`Models`": 100}
    state = {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}
    return json.dumps({"name": "Scores and settings", "createdAt": int(time.time() * 1000), "state": json.dumps(state)})


def _varied_params(runs: list[Run]) -> list[str]:
    """The keys that sweeps varied, newest first, and then others that differ between the runs."""
    configs = [run.data.params for run in runs if run.data.params]
    keys = sorted({key for config in configs for key in config}, key=lambda key: (not key.endswith(".name"), key))
    swept = [key for run in runs for key in run.data.tags.get("textcnn.varied", "").split(",")]
    swept = [name for key in swept for name in (key, f"{key}.name") if name in keys]  # A group's option is its name.
    differing = [
        key for key in keys if len({config[key] for config in configs if key in config}) > 1 and _is_informative(key)
    ]
    chosen = list(dict.fromkeys([*swept, *differing, "model.name"]))
    return chosen[: max(len(set(swept)), MAX_PARAM_COLUMNS)]


def _is_informative(key: str) -> bool:
    """The dataset has a column of its own, and the seed of the splits follows the run's."""
    return affects(key) != "command" and not key.startswith(("dataset.", "protocol.seed"))


def _serve(uri: str, port: int, page: str) -> None:
    if not port or _is_listening(port):
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
    # With one worker and no job runner it starts in a fifth of the time, and takes a seventh of the memory.
    options = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port), "--workers", "1"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", *options, "--uvicorn-opts", "--log-level warning"]
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            require(server.poll() is None, "MLflow's server did not start; its messages are above.")
            print(f"http://{HOST}:{port}{page}", flush=True)
            server.wait()
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
