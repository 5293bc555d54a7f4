"""One of textcnn's ways in, timed against the nearest thing that a user could run instead.

Commands are whole processes, from a warm disk. Needs Linux, and the fasttext program.
"""

import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.cases import Case
from benchmarks.workload import Table, medians, timed
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.rows import Row

PYTHON = shlex.quote(sys.executable)
PROGRAMS = {"textcnn": f"{PYTHON} -m textcnn", "dvc": f"{PYTHON} -m dvc", "python": PYTHON}


class Race(NamedTuple):
    name: str
    size: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    rounds: int = 3  # With 0, each runs once and nothing warms up.


def run_races(races: Iterable[Race]) -> Table:
    table = [["", "Input", "textcnn", "Peer", "Its time", "Ratio"]]
    for race in races:
        ours, peer = _time(race)
        table.append([race.name, race.size, _show(ours), race.peer_name, _show(peer), f"{peer / ours:.2g}x"])
    return table


def shell(command: str, one_core: bool = False) -> Callable[[], object]:
    program, _, rest = command.partition(" ")
    line = f"{'taskset -c 0 ' * one_core}{PROGRAMS.get(program, program)} {rest} > output"

    def run() -> None:
        done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{line}\n{done.stderr}")

    return run


def write_labelled(case: Case, name: str, rows: list[Row]) -> None:
    """As NAME.csv for textcnn, and as NAME.txt for fastText."""
    write_csv(Path(f"{name}.csv"), [("text", "label"), *((row.text, row.labels[0]) for row in rows)])
    case.write_for_fasttext(rows, Path(f"{name}.txt"))


def _time(race: Race) -> tuple[float, ...]:
    if not race.rounds:
        return timed(race.ours)(), timed(race.peer)()
    return tuple(medians(race.rounds, ours=timed(race.ours), peer=timed(race.peer)).values())


def _show(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
