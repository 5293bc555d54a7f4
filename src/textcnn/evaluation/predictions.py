"""A model's answers on labelled rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textcnn.data.targets import Labels
from textcnn.runtime.predictor import Predictor

BATCH_ROWS = 4096


@dataclass(frozen=True)
class Predictions:
    multilabel: bool
    indices: np.ndarray  # among all rows
    places: np.ndarray  # within the source file
    texts: np.ndarray
    labels: np.ndarray  # sorted tuples, of one label or of any number
    predicted: np.ndarray
    probabilities: np.ndarray | None  # that each answer is right

    @classmethod
    def merge(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The folds' predictions, back in the order of the input."""
        _, *columns = zip(*(vars(part).values() for part in parts), strict=True)
        order = np.argsort(np.concatenate(columns[0]), kind="stable")
        return cls(parts[0].multilabel, *(np.concatenate(column)[order] for column in columns))

    def by(self, predicted: Labels) -> "Predictions":
        """The same rows, as a baseline answers them."""
        return replace(self, predicted=_tuples(predicted), probabilities=None)

    @property
    def is_right(self) -> np.ndarray:
        return self.labels == self.predicted

    @property
    def confidence(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.probabilities is None else self.probabilities

    def table(self) -> Iterator[tuple[object, ...]]:
        yield "row", "text", "label", "predicted", "probability"
        labels, predicted = (map(" | ".join, column) for column in (self.labels, self.predicted))
        yield from zip(self.places, self.texts, labels, predicted, self.confidence.round(6), strict=True)


def predict_rows(
    model: Predictor, indices: np.ndarray, places: Sequence[int], texts: Sequence[str], labels: Labels
) -> Predictions:
    batches = (model.classify(texts[n : n + BATCH_ROWS]) for n in range(0, len(texts), BATCH_ROWS))
    answers, chances = map(np.concatenate, zip(*((batch.best, batch.confidence) for batch in batches), strict=True))
    predicted = _tuples(answers if model.multilabel else answers[:, None])
    return Predictions(
        model.multilabel, indices, np.array(places), np.array(texts, object), _tuples(labels), predicted, chances
    )


def _tuples(labels: Iterable[Iterable[str]]) -> np.ndarray:
    return np.fromiter((tuple(sorted(names)) for names in labels), object)
