"""`python pipelines/summarise.py STUDY [VARIANT...]`: a study's runs as `results.csv` and a plot.

A run's folder is `outputs/STUDY/DATASET/VARIANT`. A study within another's folder goes by its last name
there. Of the variants given, the first is the baseline. With none given, runs are named after how they differ
from the baseline, as in `textcnn report`.
"""

import re
import subprocess
import sys
from pathlib import Path

import yaml

from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation import plots
from textcnn.evaluation.comparison import Metric, compare
from textcnn.evaluation.results import Result, read_result
from textcnn.evaluation.tables import STUDY_COLUMNS, records
from textcnn.files import read_json


def git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def natural_order(folder: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(4), str(folder))


def read_run(folder: Path, label: str | None) -> Result:
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    metrics = read_json(folder / "metrics.json") if (folder / "metrics.json").exists() else {}  # A peer has none.
    return read_result(config, read_json(folder / "fits.json"), metrics, label=label)


def tfidf_record(run: Result) -> dict[str, object]:
    """The run's own TF-IDF baseline, as a row."""
    scores = dict.fromkeys(("mean", "min", "max"), round(run.metrics["baselines.tfidf.accuracy"], 5))
    return {"dataset": run.dataset, "variant": "tfidf", "fits": 1, "splits": run.splits[:8], **scores}


def main(study: str, *variants: str) -> None:
    found = [file.parent for file in Path("outputs", Path(study).name).rglob("fits.json")]
    finished = [folder for folder in found if not any(part.startswith(".") for part in folder.parts)]
    folders = sorted(finished, key=natural_order)
    if variants:
        folders.sort(key=lambda folder: (folder.parent, variants.index(folder.name)))
    runs = [read_run(folder, folder.name if variants else None) for folder in folders]
    tables = compare(runs, Metric("accuracy"))
    rows = records(tables) + [tfidf_record(run) for run in runs if run.has("baselines.tfidf.accuracy")]

    commit = git("rev-parse", "--short", "HEAD") + ("-edited" if git("status", "--porcelain", "conf", "src") else "")
    lines = [(*STUDY_COLUMNS, "commit"), *((*map(row.get, STUDY_COLUMNS), commit) for row in rows)]
    write_csv(Path("pipelines", study, "results.csv"), lines, "utf-8", "\n")
    Path("pipelines", study, "accuracy.svg").write_bytes(plots.comparison(tables).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
