"""Plots, as SVG to put in a page."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from textcnn.evaluation.scores import reliability
from textcnn.training.progress import Epoch

BLUE, ORANGE, GREY = "#2563a8", "#d1701c", "#98a1ad"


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
