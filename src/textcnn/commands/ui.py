"""`textcnn ui`: MLflow's pages, on this machine only."""

import os
import socket
import subprocess
import sys
import time
from argparse import Namespace

from textcnn.runs.tracking import connect, is_remote, local_store, tracking_uri
from textcnn.runtime.errors import require

HOST = "127.0.0.1"


def run(arguments: Namespace) -> None:
    uri, port = tracking_uri(), arguments.port
    if "MLFLOW_TRACKING_URI" not in os.environ:
        require(local_store().exists(), "There is no mlflow.db in this folder. Run `textcnn train` here first.")
    client = connect(uri)
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    latest = client.search_runs(experiments, max_results=1)
    # MLflow opens on a page for other work than training, which lists no runs.
    page = f"/#/experiments/{latest[0].info.experiment_id if latest else 0}/runs?workflowType=machine_learning"
    if uri.startswith("http") and is_remote(uri):
        print(uri.rstrip("/") + page)
        return

    require(0 <= port < 2**16, "--port must be from 0 to 65535.")
    if not port or _answers(port):
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
    options = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port), "--workers", "1"]
    # One worker and no job runner: a fifth of the time to start, and a seventh of the memory.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", *options, "--uvicorn-opts", "--log-level warning"]
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            require(server.poll() is None, "MLflow's server did not start; its messages are above.")
            print(f"http://{HOST}:{port}{page}", flush=True)
            server.wait()
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
