"""Prediction from raw text."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from textcnn.errors import UserError
from textcnn.inference.folder import SavedModel, read_model
from textcnn.inference.textcnn import TextCNNScorer
from textcnn.settings import TextCNNSettings
from textcnn.text.tokenizers import build_tokenizer
from textcnn.text.vocabulary import Encoder, Vocabulary

if TYPE_CHECKING:
    from textcnn.inference.char_cnn import CharCNNScorer

BATCH_TEXTS = 512


class Predictor:
    """A trained classifier. A text's result does not depend on the texts that come with it."""

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self.classes_ = np.array(model.classes, dtype=object)
        self._encode = Encoder(build_tokenizer(model.tokenizer), Vocabulary(model.words))
        self._scorer = _build_scorer(model)

    @property
    def texts_cut(self) -> int:
        """How many of the texts so far were longer than the model reads."""
        return self._encode.tokenizer.texts_cut

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's label."""
        return self.classes_[self.predict_proba(texts).argmax(1)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        logits = np.concatenate([np.empty((0, len(self.classes_))), *map(self._logits, _batches(texts))])
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def warm_up(self) -> Self:
        """Fill the tables and load the kernel now, and not during the first predictions."""
        if isinstance(self._scorer, TextCNNScorer):
            self._encode(self._model.words)
            self._scorer.warm_up()
        self._encode.tokenizer.texts_cut = 0
        return self

    def _logits(self, texts: list[str]) -> np.ndarray:
        return self._scorer.logits(self._encode(texts))

    def __reduce__(self) -> tuple[type["Predictor"], tuple[SavedModel]]:
        return Predictor, (self._model,)  # Worker processes build their own caches.


def load(folder: str | os.PathLike[str]) -> Predictor:
    """The model in a model folder, or in a run's folder, ready to predict at full speed."""
    return Predictor(read_model(Path(folder))).warm_up()


def _build_scorer(model: SavedModel) -> "TextCNNScorer | CharCNNScorer":
    if isinstance(model.network, TextCNNSettings):
        return TextCNNScorer(model.network, model.weights)
    from textcnn.inference.char_cnn import CharCNNScorer

    return CharCNNScorer(model, model.network)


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
