"""A comparison's tables as a plot."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from textcnn.evaluation.pages import clip
from textcnn.evaluation.plots import BLUE, GREY, ORANGE, to_svg
from textcnn.studies.comparison import Table

VERDICT_COLOURS = {"better": BLUE, "worse": ORANGE}


def plot_tables(tables: Sequence[Table]) -> str:
    """For each table: the metric with its range, and the difference from the baseline."""
    heights = [len(table.rows) + 4 for table in tables]
    figure = Figure(figsize=(10, 0.24 * sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(len(tables), 2, squeeze=False, sharey="row", height_ratios=heights)
    for table, (scores, differences) in zip(tables, grid, strict=True):
        _plot_table(table, scores, differences)
    return to_svg(figure)


def _plot_table(table: Table, scores: Axes, differences: Axes) -> None:
    rows, scale = table.rows, table.metric.scale
    for y, row in enumerate(rows):
        values = scale * row.values
        scores.plot([values.min(), values.max()], [y, y], color=BLUE)
        scores.plot(values.mean(), y, "o", color=BLUE, markersize=4)
        if row.difference:
            mean, *interval = (scale * value for value in row.difference if value is not None)
            draw_difference(differences, y, mean, interval, row.verdict)
        if y and row.factor != rows[y - 1].factor:
            for axes in (scores, differences):
                axes.axhline(y - 0.5, color="#e2e6ec", linewidth=0.8)
    scores.axvline(scale * rows[0].values.mean(), color=GREY, linewidth=0.8)
    scores.set_yticks(range(len(rows)), [clip(row.variant, 60) for row in rows], fontsize=9, parse_math=False)
    scores.set_ylim(len(rows) - 0.4, -0.6)
    scores.set_title(f"{clip(table.title, 50)}\n{table.metric.title}, with its range", parse_math=False)
    differences.axvline(0, color=GREY, linewidth=0.8)
    differences.set(title="Difference, 95% interval (grey: noise)", visible=any(row.difference for row in rows))
    for axes in (scores, differences):
        axes.locator_params("x", nbins=6)  # More labels, of two decimals each, would run into each other.


def draw_difference(axes: Axes, y: int, mean: float, interval: Sequence[float], verdict: str) -> None:
    """A dot on its interval, which may be empty, in the verdict's colour."""
    colour = VERDICT_COLOURS.get(verdict, GREY)
    axes.plot(interval, [y] * len(interval), color=colour)
    axes.plot(mean, y, "o", color=colour, markersize=4)
