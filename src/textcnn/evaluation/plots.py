"""Plots, as SVG to put in a page."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from textcnn.evaluation.comparison import Table
from textcnn.evaluation.pages import clip
from textcnn.evaluation.scores import reliability
from textcnn.training.progress import Epoch

BLUE, ORANGE, GREY = "#2563a8", "#d1701c", "#98a1ad"
VERDICT_COLOURS = {"better": BLUE, "worse": ORANGE}


def learning_curves(histories: Sequence[Sequence[Epoch]], best_epochs: Sequence[int]) -> str:
    """A line for each fit, and a dot on the epoch that was kept."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    style = {"alpha": 1 if len(histories) == 1 else 0.5, "marker": ".", "markersize": 3}
    for history, best_epoch in zip(histories, best_epochs, strict=True):
        epochs = [epoch.epoch for epoch in history]
        loss.plot(epochs, [epoch.train_loss for epoch in history], color=BLUE, **style)
        if history[0].validation_loss is not None:
            best = history[best_epoch - 1]
            loss.plot(epochs, [epoch.validation_loss for epoch in history], color=ORANGE, **style)
            loss.plot(best.epoch, best.validation_loss, "o", color=ORANGE)
            if best.validation_accuracy is not None:
                accuracy.plot(epochs, [epoch.validation_accuracy for epoch in history], color=ORANGE, **style)
                accuracy.plot(best.epoch, best.validation_accuracy, "o", color=ORANGE)
    loss.legend(["training"] if histories[0][0].validation_loss is None else ["training", "validation"], frameon=False)
    loss.set(title="Loss (dot: the epoch kept)", ylim=0)
    accuracy.set(title="Validation accuracy", visible=bool(accuracy.lines))
    accuracy.set_ylim(np.clip(accuracy.get_ylim(), 0, 1.005))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (loss, accuracy):
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return to_svg(figure)


def confidence(probabilities: np.ndarray, is_right: np.ndarray) -> str:
    """A reliability diagram, and accuracy against coverage."""
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    calibration, coverage = figure.subplots(1, 2)
    stated, observed, shares = reliability(probabilities, is_right)
    calibration.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    calibration.scatter(stated, observed, 12 + 300 * shares, color=BLUE, clip_on=False, zorder=3)
    calibration.set(
        title="Calibration (size: share of the rows)", xlabel="stated probability", ylabel="accuracy", ylim=(0, 1)
    )
    accuracy = np.cumsum(is_right[np.argsort(-probabilities, kind="stable")]) / np.arange(1, len(is_right) + 1)
    points = np.unique(np.linspace(len(accuracy) // 50, len(accuracy) - 1, 200).astype(int))
    coverage.plot((points + 1) / len(accuracy), accuracy[points], color=BLUE, clip_on=False)
    coverage.set_ylim(np.clip(coverage.get_ylim(), 0, 1))
    coverage.set(title="Accuracy against coverage", xlabel="texts answered, most confident first")
    for axes in (calibration, coverage):
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return to_svg(figure)


def comparison(tables: Sequence[Table]) -> str:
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


def to_svg(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize(11)
    buffer = io.StringIO()
    # Text stays text, for the browser to draw, so it does no harm if matplotlib lacks a glyph.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "textcnn"}),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]
