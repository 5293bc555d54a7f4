"""`python pipelines/summarise.py STUDY [VARIANT...]`: a study's cells as `results.csv` and a plot.

A cell is `outputs/STUDY/DATASET/VARIANT`. Of the variants given, the first is the baseline. With
none given, cells are named after how they differ from the one in the centre.
"""

import re
import subprocess
import sys
from pathlib import Path

import yaml

from textcnn.commands.report import COLUMNS, result_row, to_trial
from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation import plots
from textcnn.evaluation.comparison import compare
from textcnn.files import read_json


def git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def main(study: str, *variants: str) -> None:
    cells = sorted(
        Path("outputs", study).glob("*/[!.]*"), key=lambda cell: re.sub(r"\d+", lambda n: n[0].zfill(4), str(cell))
    )
    if variants:
        cells.sort(key=lambda cell: (cell.parent.name, variants.index(cell.name)))
    trials = [
        to_trial(
            yaml.safe_load((cell / "config.yaml").read_bytes()),
            read_json(cell / "fits.json"),
            cell.name if variants else None,
        )
        for cell in cells
    ]
    tables = compare(trials)
    rows = [dict(zip(COLUMNS, result_row(entry), strict=True)) for table in tables for entry in table]
    for cell, trial in zip(cells, trials, strict=True):
        if (cell / "metrics.json").exists() and (linear := read_json(cell / "metrics.json")["baselines"].get("tfidf")):
            scores = dict.fromkeys(("mean", "min", "max"), round(linear["accuracy"], 5))
            rows.append({"dataset": trial.dataset, "variant": "tfidf", "fits": 1, "splits": trial.splits[:8], **scores})

    commit = git("rev-parse", "--short", "HEAD") + ("-edited" if git("status", "--porcelain", "conf", "src") else "")
    lines = [(*COLUMNS, "commit"), *((*map(row.get, COLUMNS), commit) for row in rows)]
    write_csv(Path("pipelines", study, "results.csv"), lines, "utf-8", "\n")
    Path("pipelines", study, "accuracy.svg").write_bytes(plots.comparison(tables).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
