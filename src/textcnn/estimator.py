"""The scikit-learn estimator."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from textcnn.config.compose import compose_settings
from textcnn.config.overrides import to_overrides, with_recipe
from textcnn.config.resolve import resolve_vectors
from textcnn.config.schema import Settings
from textcnn.data.copies import group_copies
from textcnn.data.splits import validation_split
from textcnn.data.targets import strata
from textcnn.files import whole_folder
from textcnn.runtime.errors import require
from textcnn.runtime.folder import write_model
from textcnn.runtime.limits import MAX_CLASSES, check_length
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.vectors.tables import load_tables

_KEYS = {
    "widths": "model.widths",
    "maps": "model.maps",
    "dropout": "model.dropout",
    "lr": "optimizer.lr",
    "max_epochs": "trainer.max_epochs",
    "batch_size": "trainer.batch_size",
    "class_weight": "trainer.class_weights",
    "random_state": "seed",
}


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Trains as `textcnn train FILE` does, in memory: with the recommended recipe, unless another is named.

    A parameter left as None keeps the config's default. `overrides` takes any other key, as in
    `["vectors.path=cc.zh.300.vec"]`. Labels are one value a text, or for multi-label a list a text
    or a matrix of 0 and 1; `predict` answers in the same form.
    """

    def __init__(
        self,
        *,
        experiment: str | None = None,
        model: str | None = None,
        tokenizer: str | None = None,
        embedding: str | None = None,
        vectors: str | None = None,
        widths: Sequence[int] | None = None,
        maps: int | None = None,
        dropout: float | None = None,
        lr: float | None = None,
        max_epochs: int | None = None,
        batch_size: int | None = None,
        class_weight: str | None = None,
        random_state: int | None = None,
        overrides: Sequence[str] = (),
        verbose: bool = False,
    ) -> None:
        self.experiment, self.model, self.tokenizer = experiment, model, tokenizer
        self.embedding, self.vectors = embedding, vectors
        self.widths, self.maps, self.dropout = widths, maps, dropout
        self.lr, self.max_epochs, self.batch_size = lr, max_epochs, batch_size
        self.class_weight, self.random_state = class_weight, random_state
        self.overrides, self.verbose = overrides, verbose

    def fit(self, X: Iterable[str], y: Any) -> Self:
        from textcnn.training.batches import Examples
        from textcnn.training.fit import Watch
        from textcnn.training.learn import Corpus, learn

        texts, targets = _texts(X), self._learn_classes(y)
        require(len(texts) == len(targets), f"There are {len(texts)} texts but {len(targets)} labels.")
        with _logs(self.verbose):
            settings = self._settings()
            tokenizer = build_tokenizer(settings.tokenizer)
            tokenizer.check_script(texts)
            tokens = list(map(tokenizer, texts))
            split = validation_split(strata(targets), group_copies(texts, tokens), settings.protocol)
            words, packed = number_tokens(tokens)
            vectors = load_tables(resolve_vectors(settings, words, packed.take(split.train)), words)
            corpus = Corpus(words, list(map(str, self.classes_)), Examples(packed, targets), vectors)
            self._saved, summary = learn(corpus, split, settings, Watch())
        self.predictor_, self.history_ = Predictor(self._saved), summary.history
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "predictor_")
        return self.predictor_.predict_proba(_texts(X))

    def predict(self, X: Iterable[str]) -> np.ndarray:
        probabilities = self.predict_proba(X)
        if self._saved.thresholds is None:
            return self.classes_[probabilities.argmax(1)]
        chosen = probabilities >= self._saved.thresholds
        return (
            np.fromiter((self.classes_[row].tolist() for row in chosen), object)
            if self._takes_lists
            else chosen.astype(int)
        )

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Under multi-label, all of a text's labels must be right."""
        if not getattr(self, "_takes_lists", False):
            return super().score(X, y, sample_weight)
        is_right = [set(ours) == set(theirs) for ours, theirs in zip(self.predict(X), y, strict=True)]
        return float(np.average(is_right, weights=sample_weight))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `textcnn.load` and the command line."""
        check_is_fitted(self, "predictor_")
        require(not any(Path(folder).glob("*")) and not Path(folder).is_file(), f"{folder} exists. Name a new folder.")
        with whole_folder(Path(folder)) as fresh:
            write_model(self._saved, fresh)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.classifier_tags.multi_label = True, False, True
        return tags

    def _learn_classes(self, y: Any) -> np.ndarray:
        import pandas as pd

        names = getattr(y, "columns", None)
        if getattr(y, "ndim", 1) == 2:
            y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            y = y[:, 0] if y.shape[1] == 1 else y
        is_matrix = getattr(y, "ndim", 1) == 2
        self._takes_lists = not is_matrix and isinstance(next(iter(y), None), list | tuple | set | np.ndarray)
        if is_matrix:
            require(np.isin(y, (0, 1)).all(), "A matrix of labels must hold only 0 and 1.")
            self.classes_, targets = np.arange(y.shape[1]) if names is None else np.asarray(names), y.astype(bool)
        else:
            require(self._takes_lists or not pd.isna(list(y)).any(), "Some labels are missing. Drop those rows.")
            if not self._takes_lists:
                check_classification_targets(y)
            encoder = MultiLabelBinarizer() if self._takes_lists else LabelEncoder()
            targets = encoder.fit_transform(y).astype(bool if self._takes_lists else np.int64)
            self.classes_ = encoder.classes_
        require(
            2 <= len(self.classes_) <= MAX_CLASSES,
            f"There must be 2 to {MAX_CLASSES:,} classes, not {len(self.classes_)}.",
        )
        return targets

    def _settings(self) -> Settings:
        require(self.class_weight in (None, "balanced"), "class_weight must be None or 'balanced'.")
        require(isinstance(self.random_state, Integral | None), "random_state must be None or a whole number.")
        require(not isinstance(self.overrides, str), "overrides must be a list of strings.")
        values = {name: value for name, value in self.get_params().items() if name not in ("overrides", "verbose")}
        chosen = [
            f"{_KEYS.get(name, name)}={np.asarray(value).tolist()}"
            for name, value in values.items()
            if value is not None
        ]
        settings = compose_settings(with_recipe(to_overrides([*chosen, *self.overrides], multirun=False)))
        require(settings.trainer.devices == 1, "TextClassifier runs in one process. For several, use `textcnn train`.")
        require(settings.augment.name == "none", "TextClassifier does not augment. For that, use `textcnn train`.")
        return settings


def _texts(X: Any) -> list[str]:
    require(not isinstance(X, str), "Pass a list or one column of texts, as in [text].")
    if getattr(X, "ndim", 1) == 2:
        require(X.shape[1] == 1, f"Pass one column of texts, not {X.shape[1]}.")
        X = np.asarray(X)[:, 0]
    for place, text in enumerate(texts := list(X)):
        if not isinstance(text, str) or len(text) > 10**6:
            require(isinstance(text, str), f"Text {place} is {text!r:.40}, which is not a string.")
            check_length(text, f"Text {place}")
    return texts


@contextmanager
def _logs(verbose: bool) -> Iterator[None]:
    log = logging.getLogger("textcnn")
    handler, level = logging.StreamHandler() if verbose else logging.NullHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO if verbose else logging.WARNING)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
