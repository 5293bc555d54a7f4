"""`python claims.py FOLDER`: from its `results.csv`, a verdict on each of the paper's claims, and a plot a factor."""

import csv
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation import plots

HOLDS, FAILS, UNCLEAR = "holds", "fails", "cannot tell at this size"
LITTLE = 0.015  # of accuracy: as far as the seed alone moves a cross-validated mean in the paper


class Cell(NamedTuple):
    """A setting's difference from the baseline, with its 95% interval."""

    dataset: str
    variant: str
    difference: float
    low: float
    high: float


Rule = Callable[[Sequence[Cell]], str]


def verdict(holds: bool, fails: bool) -> str:
    return FAILS if fails else HOLDS if holds else UNCLEAR


def loses(cells: Sequence[Cell]) -> str:
    return verdict(all(cell.high < 0 for cell in cells), any(cell.low > 0 for cell in cells))


def gains_little(cells: Sequence[Cell]) -> str:
    return verdict(all(cell.high < LITTLE for cell in cells), any(cell.low > LITTLE for cell in cells))


def changes_little(cells: Sequence[Cell]) -> str:
    is_within = all(max(cell.high, -cell.low) < LITTLE for cell in cells)
    return verdict(is_within, any(max(cell.low, -cell.high) > LITTLE for cell in cells))


def depends_on_the_dataset(cells: Sequence[Cell]) -> str:
    """It holds if a setting wins on one dataset and loses on another, and fails if each goes one way on all."""
    won = {cell.variant for cell in cells if cell.low > 0}
    lost = {cell.variant for cell in cells if cell.high < 0}
    is_clear = all(cell.low > 0 or cell.high < 0 for cell in cells)
    is_repeated = len(cells) > len(won | lost)
    return verdict(bool(won & lost), is_clear and is_repeated and not won & lost)


# Each claim, the variants that bear on it, and what it says of them.
CLAIMS: list[tuple[str, str, Rule]] = [
    ("One-hot input is poor", r"embedding=one_hot", loses),
    ("Tuned vectors beat static ones", r"embedding=static", loses),
    ("Concatenating tables gains little", r"vectors\.second=\S+", gains_little),
    ("The better table depends on the dataset", r"vectors=\S+", depends_on_the_dataset),
    ("Region size matters: 1 is too narrow", r"model\.widths=\[1\]", loses),
    ("The best region size depends on the dataset", r"model\.widths=\[(?!1\])\S+", depends_on_the_dataset),
    ("10 maps are too few", r"model\.maps=10", loses),
    ("More than 100 maps gain little", r"model\.maps=(?!100$)\d{3,}", gains_little),
    ("Sigmoid, softplus and cube lose to ReLU", r"model\.activation=(sigmoid|softplus|cube)", loses),
    ("1-max pooling beats average pooling", r"model\.pooling=average", loses),
    ("1-max pooling beats k-max and local max", r"model\.pooling=(k|local)_max.*", loses),
    ("Dropout of up to 0.5 changes little", r"model\.dropout=0\.[0-4]", changes_little),
    ("Dropout of 0.9 hurts", r"model\.dropout=0\.9", loses),
    ("Dropout on the input gains little", r"model\.input_dropout=\S+", gains_little),
    ("The norm cap changes little", r"model\.max_norm=\S+", changes_little),
]

# Each plot's title, its variants, and the baseline's value. The pattern's group is a variant's place on the axis.
FACTORS = [
    ("Vectors", r"(?:embedding=|vectors[=.])(.*)", "baseline"),
    ("One region size", r"model\.widths=\[(\d+)\]", None),
    ("Several region sizes", r"model\.widths=\[(\d+,.*)\]", "3,4,5"),
    ("Feature maps of each size", r"model\.maps=(\d+)", "100"),
    ("Activation", r"model\.activation=(.*)", "relu"),
    ("Pooling", r"model\.pooling=(.*)", "1-max"),
    ("Dropout", r"model\.dropout=(\S+)", "0.5"),
    ("Dropout on the input", r"model\.input_dropout=(\S+)", "0.0"),
    ("Norm cap", r"model\.max_norm=(\S+)", "3.0"),
]


def read_cells(path: Path) -> list[Cell]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["low"]]
    return [Cell(row["dataset"], row["variant"], *(float(row[key]) for key in Cell._fields[2:])) for row in rows]


def datasets_of(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.dataset for cell in cells))


def judge(cells: Sequence[Cell]) -> list[tuple[object, ...]]:
    """A row for each claim and dataset. The smallest difference that it could see is half of its widest interval."""
    rows: list[tuple[object, ...]] = []
    for claim, pattern, rule in CLAIMS:
        evidence = [cell for cell in cells if re.fullmatch(pattern, cell.variant)]
        groups = {name: [cell for cell in evidence if cell.dataset == name] for name in datasets_of(evidence)}
        if rule is depends_on_the_dataset and evidence:
            groups = {"all": evidence}
        for name, group in groups.items():
            smallest = max(cell.high - cell.low for cell in group) / 2
            rows.append((claim, name, rule(group), round(smallest, 5), len(group)))
    return rows


def plot_factors(cells: Sequence[Cell]) -> str:
    factors = [factor for factor in FACTORS if any(re.fullmatch(factor[1], cell.variant) for cell in cells)]
    rows = (len(factors) + 2) // 3
    figure = Figure(figsize=(11, 2.9 * rows), layout="constrained")
    for number, (title, pattern, baseline) in enumerate(factors, 1):
        axes = figure.add_subplot(rows, 3, number, title=title)
        _plot_factor(axes, cells, pattern, baseline)
    lines = {label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines), frameon=False)
    figure.supylabel("Points of accuracy against the baseline, with the 95% interval", fontsize=11)
    return plots.to_svg(figure)


def _plot_factor(axes: Axes, cells: Sequence[Cell], pattern: str, baseline: str | None) -> None:
    matches = [(cell, re.fullmatch(pattern, cell.variant)) for cell in cells]
    points = {(cell.dataset, match[1].replace("model.pool_size=", "")): cell for cell, match in matches if match}
    values = {value for _, value in points} | ({baseline} if baseline else set())
    values = sorted(values, key=lambda value: _order(value, baseline))
    datasets = datasets_of(cells)
    for number, dataset in enumerate(datasets):
        line = {x: points[dataset, value] for x, value in enumerate(values) if (dataset, value) in points}
        if not line:
            continue
        if baseline:
            line[values.index(baseline)] = Cell(dataset, "baseline", 0, 0, 0)
        shift = 0.3 * ((number + 0.5) / len(datasets) - 0.5)  # so that the intervals do not cover each other
        places = sorted(line)
        differences = [100 * line[x].difference for x in places]
        margins = [50 * (line[x].high - line[x].low) for x in places]
        style = {"color": f"C{number}", "marker": "o", "markersize": 4, "linewidth": 1.2, "elinewidth": 0.8}
        axes.errorbar([x + shift for x in places], differences, margins, label=dataset, **style)
    axes.axhline(0, color=plots.GREY, linewidth=0.8, zorder=0)
    is_crowded = len("".join(values)) > 24
    axes.set_xticks(range(len(values)), values, fontsize=9, **({"rotation": 35, "ha": "right"} if is_crowded else {}))
    axes.set_xlim(-0.5, len(values) - 0.5)


def _order(value: str, baseline: str | None) -> tuple[int, str]:
    """Numbers by size. Names come after them, from the baseline's."""
    is_number = re.fullmatch(r"[\d.,]+", value)
    padded = re.sub(r"\d+", lambda number: number[0].zfill(4), value)
    return 0 if is_number else 1 if value == baseline else 2, padded


def main(folder: str) -> None:
    cells = read_cells(Path(folder, "results.csv"))
    header = "claim", "dataset", "verdict", "smallest_difference", "settings"
    write_csv(Path(folder, "claims.csv"), [header, *judge(cells)], "utf-8", "\n")
    Path(folder, "factors.svg").write_bytes(plot_factors(cells).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
