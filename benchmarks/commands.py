"""The commands that do not predict, and the estimator's fit. One fit is set against one fit."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path

import fasttext

import textcnn
from benchmarks.cases import FASTTEXT, Case
from benchmarks.races import Race, run_races, shell, write_labelled
from benchmarks.workload import Table


def measure(folder: Path) -> Table:
    case = Case("mr", folder)
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        Path("model").symlink_to(case.model)
        write_labelled(case, "small", case.unseen_rows[:200])
        write_labelled(case, "mr", case.rows)
        write_labelled(case, "large", list(islice(cycle(case.rows), 130_000)))
        return run_races(chain(_commands(), _fits(case)))


def _commands() -> Iterator[Race]:
    def race(name: str, size: str, arguments: str, peer_name: str, peer: str) -> Race:
        return Race(f"`textcnn {name}`", size, shell(f"textcnn {name} {arguments}"), peer_name, shell(peer), rounds=0)

    for size, name in (("200 rows", "small"), ("130,000 rows", "large")):
        describe = f"""python -c 'import pandas; print(pandas.read_csv("{name}.csv").describe())'"""
        yield race("inspect", size, f"{name}.csv", "pandas: `describe`", describe)
    options = " ".join(f"-{key} {value}" for key, value in FASTTEXT.items())
    for size, name in (("200 rows", "small"), ("10,662 rows", "mr")):
        supervised = f"fasttext supervised -input {name}.txt -output trained {options}"
        arguments = f"{name}.csv output={name} tracking.experiment=e"
        yield race("train", size, arguments, "`fasttext supervised`", supervised)
    yield race("tune", "200 rows, 3 trials", "small.csv tune.trials=3", "`textcnn train`", "textcnn train small.csv")
    import_mlflow = "python -c 'import mlflow'"
    yield race("report", "2 runs", "e", "`import mlflow`", import_mlflow)
    yield Race("`textcnn ui`: start and stop", "2 runs", _start_ui, "`import mlflow`", shell(import_mlflow), rounds=0)
    yield race("export", "", "model model.onnx", "`import onnx`", "python -c 'import onnx'")
    yield race("init", "", "project", "`dvc version`", "dvc version")
    yield race("--help", "", "", "`python -c pass`", "python -c pass")._replace(rounds=3)


def _start_ui() -> None:
    command = [sys.executable, "-m", "textcnn", "ui", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        address = server.stdout.readline()
        server.terminate()
    if not address:
        raise SystemExit("textcnn ui did not start.")


def _fits(case: Case) -> Iterator[Race]:
    for rows in (case.training_rows[:200], case.training_rows):
        fit = partial(textcnn.TextClassifier().fit, [row.text for row in rows], [row.labels[0] for row in rows])
        file = case.write_for_fasttext(rows, Path("fit.txt"))
        fit_peer = partial(fasttext.train_supervised, str(file), **FASTTEXT)
        yield Race("`TextClassifier.fit`", f"{len(rows):,} rows", fit, "fastText's", fit_peer, rounds=0)
