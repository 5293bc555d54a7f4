"""`python pipelines/summarise.py STUDY [VARIANT...]`: a study's runs as `results.csv` and a plot.

A run's folder is `outputs/STUDY/DATASET/VARIANT`. A study within another's folder goes by its last name there.
Of the variants given, the first is the baseline, and a `/` starts a group with a baseline of its own. With none
given, runs are named after how they differ from the baseline, as in `textcnn report`.
"""

import argparse
import re
import subprocess
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import yaml

from textcnn.data.files.spreadsheet import write_csv
from textcnn.runtime.files import read_json
from textcnn.studies.comparison import Metric, compare
from textcnn.studies.plot import plot_tables
from textcnn.studies.results import Result, read_result
from textcnn.studies.tables import STUDY_COLUMNS, records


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


def read_groups(folders: list[Path], variants: Sequence[str]) -> list[list[Result]]:
    """The runs that are compared with each other."""
    if not variants:
        return [[read_run(folder, None) for folder in folders]]
    folders = sorted(folders, key=lambda folder: (folder.parent, variants.index(folder.name)))
    groups = [group.split() for group in " ".join(variants).split("/")]
    return [[read_run(folder, folder.name) for folder in folders if folder.name in group] for group in groups]


def main(study: str, *variants: str, runs_folder: Path | None = None, metric: str = "accuracy") -> None:
    runs_folder = runs_folder or Path("outputs", Path(study).name)
    found = [file.parent for file in runs_folder.rglob("fits.json")]
    finished = [folder for folder in found if not any(part.startswith(".") for part in folder.parts)]
    groups = read_groups(sorted(finished, key=natural_order), variants)
    tables = [table for group in groups if group for table in compare(group, Metric(metric))]
    runs = chain.from_iterable(groups)
    rows = records(tables) + [tfidf_record(run) for run in runs if run.has("baselines.tfidf.accuracy")]

    commit = git("rev-parse", "--short", "HEAD") + ("-edited" if git("status", "--porcelain", "conf", "src") else "")
    lines = [(*STUDY_COLUMNS, "commit"), *((*map(row.get, STUDY_COLUMNS), commit) for row in rows)]
    write_csv(Path("pipelines", study, "results.csv"), lines, "utf-8", "\n")
    Path("pipelines", study, "accuracy.svg").write_bytes(plot_tables(tables).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("study")
    parser.add_argument("variants", nargs="*")
    parser.add_argument("--runs", type=Path, help="in place of outputs/STUDY")
    parser.add_argument("--metric", default="accuracy")
    arguments = parser.parse_args()
    main(arguments.study, *arguments.variants, runs_folder=arguments.runs, metric=arguments.metric)
