"""`report.html`: one page that needs no other file."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from textcnn.evaluation.plots import learning_curves
from textcnn.evaluation.scores import Predictions
from textcnn.training.progress import Epoch

MAX_MATRIX_CLASSES = 25  # With more, a list of the commonest confusions reads better.
LISTED = 20


@dataclass(frozen=True)
class Report:
    name: str
    metrics: dict[str, Any]
    scores: dict[str, dict[str, float]]  # of each fit
    predictions: Predictions
    histories: dict[str, list[Epoch]]
    config: str

    def html(self, with_texts: bool = True) -> str:
        predictions = self.predictions
        classes = sorted({*predictions.labels, *predictions.predicted})
        per_class = precision_recall_fscore_support(
            predictions.labels, predictions.predicted, labels=classes, zero_division=0
        )
        pairs = Counter(zip(predictions.labels, predictions.predicted, strict=True))
        wrong = np.flatnonzero(predictions.labels != predictions.predicted)
        surest = wrong[np.argsort(-predictions.probabilities[wrong], kind="stable")[:LISTED]]
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("textcnn.evaluation"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pages.filters["percent"] = "{:.1%}".format
        pages.filters["count"] = "{:,.0f}".format
        return pages.get_template("report.html").render(
            vars(self),
            curves=learning_curves(list(self.histories.values())),
            classes=classes,
            per_class=list(zip(classes, *per_class, strict=True)),
            pairs=pairs if len(classes) <= MAX_MATRIX_CLASSES else None,
            confusions=[(*pair, n) for pair, n in pairs.most_common() if pair[0] != pair[1]][:LISTED],
            mistakes=surest,
            with_texts=with_texts,
        )
