"""Every way in, on a small and a large input, against the nearest thing that a user could run instead.

Commands are whole processes, from a warm disk. Needs Linux, and the fasttext program.
"""

import contextlib
import runpy
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import fasttext
from threadpoolctl import threadpool_limits

import textcnn
from benchmarks.cases import FASTTEXT, Case, write_lines
from benchmarks.workload import Table, medians, read_rows, timed
from textcnn.data.files.spreadsheet import write_csv

LINES = 130_000
OTHER_CORPORA = ("ag_news_small", "goemotions", "banking77", "subj", "trec", "cr", "mpqa")
PYTHON = shlex.quote(sys.executable)
PROGRAMS = {"textcnn": f"{PYTHON} -m textcnn", "dvc": f"{PYTHON} -m dvc", "python": PYTHON}


class Race(NamedTuple):
    name: str
    size: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    rounds: int = 3  # With 0, each runs once and nothing warms up.


def measure(folder: Path) -> Table:
    case = Case("mr", folder)
    table = [["", "Input", "textcnn", "Peer", "Its time", "Ratio"]]
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        _write_inputs(case)
        for races in (_predicting(), _other_commands(), _from_python(case)):
            for race in races:
                ours, peer = _time(race)
                table.append([race.name, race.size, _show(ours), race.peer_name, _show(peer), f"{peer / ours:.2g}x"])
    return table


def _time(race: Race) -> tuple[float, ...]:
    if not race.rounds:
        return timed(race.ours)(), timed(race.peer)()
    return tuple(medians(race.rounds, ours=timed(race.ours), peer=timed(race.peer)).values())


def _show(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def _write_inputs(case: Case) -> None:
    Path("model").symlink_to(case.model)
    Path("model.bin").symlink_to(case.fasttext_model)
    others = [" ".join(row.text.split()) for name in OTHER_CORPORA for row in read_rows(name)]
    write_lines(islice(cycle(others), LINES), Path("mixed.txt"))
    write_lines(islice(cycle(row.text for row in case.rows), LINES), Path("reviews.txt"))
    write_lines([case.unseen_rows[0].text], Path("one.txt"))
    labelled = {"small": case.unseen_rows[:200], "mr": case.rows, "large": list(islice(cycle(case.rows), LINES))}
    for name, rows in labelled.items():
        write_csv(Path(f"{name}.csv"), [("text", "label"), *((row.text, row.labels[0]) for row in rows)])
        case.write_for_fasttext(rows, Path(f"{name}.txt"))


def _shell(command: str, one_core: bool = False) -> Callable[[], object]:
    program, _, rest = command.partition(" ")
    line = f"{'taskset -c 0 ' * one_core}{PROGRAMS.get(program, program)} {rest} > output"

    def run() -> None:
        done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{line}\n{done.stderr}")

    return run


def _predicting() -> Iterator[Race]:
    def race(name: str, size: str, arguments: str, file: str, one_core: bool = False) -> Race:
        ours = _shell(f"textcnn predict model {arguments}", one_core)
        return Race(name, size, ours, "`fasttext predict`", _shell(f"fasttext predict model.bin {file}", one_core))

    yield race("`textcnn predict`", "1 line", "one.txt", "one.txt")
    for size, file in (("130,000 lines: MR, repeated", "reviews.txt"), ("130,000 lines of other corpora", "mixed.txt")):
        yield race("`textcnn predict`, one core", size, file, file, one_core=True)
        yield race("`textcnn predict`", size, file, file)
    yield race("`textcnn predict -o OUT.csv`", "130,000 rows of CSV", "large.csv -o out.csv", "reviews.txt")._replace(
        rounds=0
    )
    yield race("`textcnn predict --explain`", "10,662 rows", "mr.csv --explain", "mr.txt")._replace(rounds=0)


def _other_commands() -> Iterator[Race]:
    def race(name: str, size: str, arguments: str, peer_name: str, peer: str) -> Race:
        return Race(f"`textcnn {name}`", size, _shell(f"textcnn {name} {arguments}"), peer_name, _shell(peer), rounds=0)

    for size, name in (("200 rows", "small"), ("130,000 rows", "large")):
        yield race("evaluate", size, f"model {name}.csv", "`fasttext test`", f"fasttext test model.bin {name}.txt")
        describe = f"""python -c 'import pandas; print(pandas.read_csv("{name}.csv").describe())'"""
        yield race("inspect", size, f"{name}.csv", "pandas: `describe`", describe)
    options = " ".join(f"-{key} {value}" for key, value in FASTTEXT.items())
    for size, name in (("200 rows", "small"), ("10,662 rows", "mr")):
        supervised = f"fasttext supervised -input {name}.txt -output trained {options}"
        yield race(
            "train", size, f"{name}.csv output={name} tracking.experiment=e", "`fasttext supervised`", supervised
        )
    yield race("tune", "200 rows, 3 trials", "small.csv tune.trials=3", "`textcnn train`", "textcnn train small.csv")
    import_mlflow = "python -c 'import mlflow'"
    yield race("report", "2 runs", "e", "`import mlflow`", import_mlflow)
    yield Race("`textcnn ui`: start and stop", "2 runs", _start_ui, "`import mlflow`", _shell(import_mlflow), 0)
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


def _from_python(case: Case) -> Iterator[Race]:
    load = """python -c 'import textcnn; textcnn.load("model")'"""
    load_peer = """python -c 'import fasttext; fasttext.load_model("model.bin")'"""
    yield Race("`load`, with Python's start", "", _shell(load), "fastText's", _shell(load_peer))

    estimator, rows = textcnn.TextClassifier(), case.training_rows
    for size, count in (("200 rows", 200), ("8,530 rows", len(rows))):
        fit = partial(estimator.fit, [row.text for row in rows[:count]], [row.labels[0] for row in rows[:count]])
        file = str(case.write_for_fasttext(rows[:count], Path("fit.txt")))
        yield Race(
            "`TextClassifier.fit`", size, fit, "fastText's", partial(fasttext.train_supervised, file, **FASTTEXT), 0
        )

    model, peer = textcnn.load("model"), fasttext.load_model("model.bin")
    onnx = runpy.run_path("model_example.py")["predict"]
    texts = [row.text for row in case.unseen_rows]
    with threadpool_limits(1):
        for size, some in (("1 text", texts[:1]), ("2,132 texts", texts)):
            theirs = partial(peer.predict, some)
            yield Race("`TextClassifier.predict`", size, partial(estimator.predict, some), "fastText's", theirs, 9)
            yield Race("The ONNX example", size, partial(onnx, some), "fastText's", theirs)
        for size, text in (("1 sentence", texts[0]), ("1,000 sentences", " ".join(texts[:1000]))):
            yield Race("`explain`", size, partial(model.explain, text), "`predict`", partial(model.predict, [text]), 9)
