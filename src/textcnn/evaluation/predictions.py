"""A model's answers on labelled rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from textcnn.data.copies import number_copies
from textcnn.data.rows import Row
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import Labels, Task, label_sets

BATCH_ROWS = 4096


@dataclass(frozen=True)
class Predictions:
    task: Task
    indices: np.ndarray  # among all rows
    places: np.ndarray  # within the source file, from 0
    numbers: np.ndarray  # as a spreadsheet shows them
    texts: np.ndarray
    labels: np.ndarray  # sorted tuples, of one label or of any number
    predicted: np.ndarray
    probabilities: np.ndarray | None  # that each answer is right

    @classmethod
    def merge(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The folds' predictions, back in the order of the input."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._columns()
        }
        return replace(parts[0], **columns).take(np.argsort(columns["indices"], kind="stable"))

    def take(self, rows: np.ndarray) -> "Predictions":
        return replace(self, **{name: getattr(self, name)[rows] for name in self._columns()})

    def _columns(self) -> list[str]:
        return [field.name for field in fields(self) if isinstance(getattr(self, field.name), np.ndarray)]

    def by(self, predicted: Iterable[Iterable[str]]) -> "Predictions":
        """The same rows, as another model answers them."""
        return replace(self, predicted=label_sets(predicted), probabilities=None)

    @property
    def is_right(self) -> np.ndarray:
        return self.labels == self.predicted

    @property
    def confidence(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.probabilities is None else self.probabilities

    @cached_property
    def copies(self) -> np.ndarray:
        """A number for each row, which its copies share."""
        return number_copies(self.texts.tolist(), self.labels.tolist())

    def table(self) -> Iterator[tuple[object, ...]]:
        yield "row", "text", "label", "predicted", "probability", "sheet_row"
        labels, predicted = (map(" | ".join, column) for column in (self.labels, self.predicted))
        yield from zip(self.places, self.texts, labels, predicted, self.confidence.round(6), self.numbers, strict=True)


def majority(labels: Labels, rows: int) -> Labels:
    """The answers of a baseline that always gives the commonest labels."""
    [(commonest, _)] = Counter(tuple(sorted(names)) for names in labels).most_common(1)
    return [commonest] * rows


def indicators(rows: np.ndarray, classes: Sequence[str]) -> sparse.csr_array:
    """[rows, classes]. scikit-learn's binarizer takes a second to import."""
    numbers = {name: n for n, name in enumerate(classes)}
    columns = np.array([numbers[name] for names in rows for name in names], int)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones_like(columns), columns, starts), (len(rows), len(classes)))


def predict_rows(model: Predictor, rows: Sequence[Row], indices: np.ndarray | None = None) -> Predictions:
    texts = [row.text for row in rows]
    batches = (model.classify(texts[n : n + BATCH_ROWS]) for n in range(0, len(texts), BATCH_ROWS))
    answers, chances = map(np.concatenate, zip(*((batch.best, batch.confidence) for batch in batches), strict=True))
    return Predictions(
        task=model.task,
        indices=np.arange(len(rows)) if indices is None else indices,
        places=np.array([row.place for row in rows]),
        numbers=np.array([row.number for row in rows]),
        texts=np.array(texts, object),
        labels=label_sets(row.labels for row in rows),
        predicted=model.task.label_sets(answers),
        probabilities=chances,
    )
