"""Prediction from raw text."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from textcnn.errors import UserError
from textcnn.inference.folder import DESCRIPTION, SavedModel, read_model
from textcnn.inference.textcnn import TextCNNScorer
from textcnn.text.tokenizers import build_tokenizer
from textcnn.text.vocabulary import Encoder, Vocabulary

BATCH_TEXTS = 512


class Predictor:
    """A trained classifier. A text's result does not depend on the texts that come with it."""

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self.classes_ = np.array(model.classes, dtype=object)
        self._encode = Encoder(build_tokenizer(model.tokenizer), Vocabulary(model.words))
        self._scorer = TextCNNScorer(model.network, model.weights)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's label."""
        return self.classes_[self.predict_proba(texts).argmax(1)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        logits = np.concatenate([np.empty((0, len(self.classes_))), *map(self._logits, _batches(texts))])
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def _logits(self, texts: list[str]) -> np.ndarray:
        return self._scorer.logits(self._encode(texts))

    def __reduce__(self) -> tuple[type["Predictor"], tuple[SavedModel]]:
        return Predictor, (self._model,)  # Worker processes build their own caches.


def load(folder: str | os.PathLike[str]) -> Predictor:
    """The model in a model folder, or in a run's folder."""
    path = Path(folder).expanduser()
    return Predictor(read_model(path / "model" if (path / "model" / DESCRIPTION).is_file() else path))


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise UserError("Pass a list or one column of texts, as in model.predict([text]).")
    remaining, done = iter(texts), 0
    while batch := list(islice(remaining, BATCH_TEXTS)):
        if not all(issubclass(kind, str) for kind in set(map(type, batch))):
            place, value = next(item for item in enumerate(batch, done) if not isinstance(item[1], str))
            raise UserError(f"Text {place} is {value!r:.40}, which is not a string.")
        yield batch
        done += len(batch)
