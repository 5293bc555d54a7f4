"""Plots, as SVG to put in a page. Class names stay out of them: matplotlib may have no font for Chinese."""

import io
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from textcnn.training.progress import Epoch

BLUE, ORANGE = "#2563a8", "#d1701c"


def learning_curves(histories: Sequence[Sequence[Epoch]]) -> str:
    """A line for each fit, and a dot on the epoch that was kept."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    style = {"alpha": 1 if len(histories) == 1 else 0.5, "marker": ".", "markersize": 3}
    for history in histories:
        epochs = [epoch.epoch for epoch in history]
        loss.plot(epochs, [epoch.train_loss for epoch in history], color=BLUE, **style)
        if history[0].validation_loss is not None:
            loss.plot(epochs, [epoch.validation_loss for epoch in history], color=ORANGE, **style)
            accuracy.plot(epochs, [epoch.validation_accuracy for epoch in history], color=ORANGE, **style)
            best = max(history, key=lambda epoch: epoch.score)
            accuracy.plot(best.epoch, best.validation_accuracy, "o", color=ORANGE)
    loss.legend(["training", "validation"], frameon=False)
    loss.set(title="Loss", ylim=0)
    accuracy.set(title="Validation accuracy (dot: the epoch kept)", visible=bool(accuracy.lines))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (loss, accuracy):
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _svg(figure)


def _svg(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize(11)
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "textcnn"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]
