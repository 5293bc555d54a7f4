"""Prediction from raw text."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from . import explanation
from .errors import UserError, listing, require
from .folder import SavedModel, read_model
from .kernels.activations import sigmoid
from .limits import MAX_TEXT_CHARACTERS, check_length
from .ngrams import NGramScorer
from .settings import TextCNNSettings
from .text.packed import Packed
from .text.spans import token_spans
from .text.tokenizers import build_tokenizer
from .text.vocabulary import Encoder, Vocabulary
from .textcnn import TextCNNScorer

if TYPE_CHECKING:
    from ..models.scorer import TorchScorer

BATCH_TEXTS = 512


class Predictor:
    """A trained classifier. A text's result does not depend on the texts that come with it."""

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self.classes_ = np.array(model.classes, dtype=object)
        self.columns = model.columns
        self.multilabel = model.thresholds is not None
        self._encode = Encoder(build_tokenizer(model.tokenizer), Vocabulary(model.words, model.tokenizer.spell_unknown))
        self._scorer = build_scorer(model)
        self._linear = NGramScorer(model.weights) if "ngrams.keys" in model.weights else None

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's label, or the list of its labels."""
        return self.decide(self.predict_proba(texts))[0]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        logits = self.decision_function(texts)
        if self.multilabel:
            return sigmoid(logits)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """The logits: [texts, classes]."""
        batches = map(self._logits, map(self._encode, _batches(texts)))
        return np.concatenate([np.empty((0, len(self.classes_))), *batches])

    def _logits(self, texts: Packed) -> np.ndarray:
        logits = self._scorer.logits(texts)
        return logits + self._linear.logits(texts) if self._linear else logits

    def decide(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `predict` answers for these probabilities, and the chance that each whole answer is right."""
        if self._model.thresholds is None:
            return self.classes_[probabilities.argmax(1)], probabilities.max(1)
        chosen = probabilities >= self._model.thresholds
        answers = np.fromiter((self.classes_[row].tolist() for row in chosen), object, len(chosen))
        return answers, np.where(chosen, probabilities, 1 - probabilities).prod(1)

    def explain(self, text: str, label: str | None = None) -> explanation.Explanation:
        """Why the text gets this label, by default its likeliest."""
        classes, tokenizer = self._model.classes, self._encode.tokenizer
        if label is not None:
            require(label in classes, f"There is no class {label!r}. The classes are {listing(classes)}.")
        counted = self.texts_cut
        [logits] = self.decision_function([text])
        target = int(logits.argmax()) if label is None else classes.index(label)
        if isinstance(self._scorer, TextCNNScorer):
            by_path = [path.windows(self._encode([text]), target) for path in (self._scorer, self._linear) if path]
            windows = [np.concatenate(arrays) for arrays in zip(*by_path, strict=True)]
            located = zip(tokenizer(text), token_spans(tokenizer, text), strict=True)
            spans = [span for token, span in located for _ in self._encode.vocabulary.parts(token)]
            phrases = explanation.from_windows(text, spans, *windows)
            # A filter that does best on the padding has no phrase, so its term counts as bias.
            unplaced = float(windows[-1].sum(dtype=float)) - sum(phrase.weight for phrase in phrases)
            bias = float(self._model.weights["output.bias"][target]) + unplaced
        else:
            phrases = explanation.by_occlusion(text, tokenizer, lambda texts: self.decision_function(texts)[:, target])
            bias = float(self.decision_function([""])[0, target])
        tokenizer.texts_cut = counted
        return explanation.Explanation(text, classes[target], float(logits[target]), bias, phrases)

    @property
    def texts_cut(self) -> int:
        """How many of the texts so far were longer than the model reads."""
        return self._encode.tokenizer.texts_cut

    def warm_up(self) -> Self:
        """Fill the tables and load the kernel now, and not during the first predictions."""
        if isinstance(self._scorer, TextCNNScorer):
            self._encode(self._model.words)
            self._scorer.warm_up()
        self._encode.tokenizer.texts_cut = 0
        return self

    def __reduce__(self) -> tuple[type["Predictor"], tuple[SavedModel]]:
        return Predictor, (self._model,)  # Worker processes build their own caches.


def load(folder: str | os.PathLike[str]) -> Predictor:
    """The model in a model folder, or in a run's folder, ready to predict at full speed."""
    return Predictor(read_model(Path(folder))).warm_up()


def build_scorer(model: SavedModel) -> "TextCNNScorer | TorchScorer":
    if isinstance(model.network, TextCNNSettings) and model.network.pooling == "max":
        return TextCNNScorer(model.network, model.weights)
    from ..models.scorer import TorchScorer

    return TorchScorer(model)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise UserError("Pass a list or one column of texts, as in model.predict([text]).")
    remaining, done = iter(texts), 0
    while batch := list(islice(remaining, BATCH_TEXTS)):
        if (
            not all(issubclass(kind, str) for kind in set(map(type, batch)))
            or max(map(len, batch)) > MAX_TEXT_CHARACTERS
        ):
            for place, text in enumerate(batch, done):
                require(isinstance(text, str), f"Text {place} is {text!r:.40}, which is not a string.")
                check_length(text, f"Text {place}")
        yield batch
        done += len(batch)
