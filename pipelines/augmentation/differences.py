"""`python differences.py`: every difference of `results.csv`, on one axis."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from textcnn.evaluation import plots
from textcnn.studies.plot import draw_difference

HERE = Path(__file__).parent
MODELS = {"thesaurus": "Random vectors", "pretrained+thesaurus": "The recipe", "char_cnn+thesaurus": "Char-CNN"}


def label(row: dict[str, str]) -> str:
    model, rows = row["variant"].split("-")
    return f"{MODELS[model]}: {row['dataset']}, {rows} rows"


def main() -> None:
    with (HERE / "results.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["low"]]
    figure = Figure(figsize=(8, 0.28 * len(rows) + 0.9), layout="constrained")
    axes = figure.add_subplot(title="What synonyms add")
    axes.set_xlabel("Points of accuracy, with the 95% interval (grey: noise)")
    for y, row in enumerate(rows):
        mean, *interval = (100 * float(row[key]) for key in ("difference", "low", "high"))
        draw_difference(axes, y, mean, interval, row["verdict"])
    axes.axvline(0, color=plots.GREY, linewidth=0.8)
    axes.set_yticks(range(len(rows)), list(map(label, rows)), fontsize=9)
    axes.invert_yaxis()
    (HERE / "differences.svg").write_bytes(plots.to_svg(figure).encode())


if __name__ == "__main__":
    main()
