import csv
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from textcnn.runtime.text.packed import Packed

ROOT = Path(__file__).parents[1]
SMALL = (
    "experiment=none",
    "embedding.dim=32",
    "model.maps=16",
    "optimizer.lr=0.01",
    "trainer.max_epochs=3",
    "trainer.accelerator=cpu",
)
QUICK = (*SMALL, "tracking=none")
TEXTCNN = (sys.executable, "-m", "textcnn")


class Result(NamedTuple):
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def shell(*arguments, program=TEXTCNN, cwd=None, env=None, stdin=b"", ok=True):
    """Runs a command in a process of its own."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [*program, *map(str, arguments)], cwd=cwd, env=os.environ | path | (env or {}), input=stdin, capture_output=True
    )
    result = Result(done.stdout.decode(), done.stderr.decode())
    assert (done.returncode == 0) == ok, result
    return result


def start(*arguments, program=TEXTCNN, cwd=None, env=None, **options):
    command = [*program, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), **pipes, **options)


def wait_for(condition, process, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def keyword_rows(counts, seed=0):
    """Texts of random filler and their class's keyword."""
    rng = Random(seed)
    return [
        (" ".join([f"key{'abcdefghij'[number]}", *(f"w{rng.randrange(40)}" for _ in range(5))]), label)
        for number, (label, count) in enumerate(counts.items())
        for _ in range(count)
    ]


def write_table(path, rows, header=("text", "label"), encoding="utf-8", **dialect):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows] if header else rows)
    return Path(path)


def read_table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def metrics(run):
    return json.loads(Path(run, "metrics.json").read_bytes())


def weights(run):
    return Path(run, "model/weights.safetensors").read_bytes()


pack = Packed.join


def runs(uri=None):
    """Every MLflow run, oldest first, each followed by its child runs."""
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{Path('mlflow.db').resolve().as_posix()}")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    found = client.search_runs(experiments)
    starts = {run.info.run_id: run.info.start_time for run in found}

    def place(run):
        return starts[run.data.tags.get("mlflow.parentRunId", run.info.run_id)], -run.info.start_time

    return client, sorted(found, key=place)
