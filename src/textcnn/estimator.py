"""The scikit-learn estimator."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, compress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from textcnn.config.parameters import settings_from_parameters
from textcnn.config.schema import Settings
from textcnn.data.files.table import errors_in
from textcnn.data.files.textfile import without_surrogates
from textcnn.data.pool import Pool
from textcnn.data.rows import UnlabelledRow
from textcnn.runtime.errors import require
from textcnn.runtime.explanation import Explanation
from textcnn.runtime.inputs import as_numbers, as_rows, is_list, label_lists, matrix_targets, text_list
from textcnn.runtime.limits import MAX_CLASSES
from textcnn.runtime.predictor import Answers, Predictor
from textcnn.runtime.task import Label, MultiLabel, SingleLabel, Task
from textcnn.training.prepare import LabelledTexts


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Trains as `textcnn train FILE` does, in memory: with the recommended recipe, unless another is named.

    A parameter left as None keeps the config's default. `overrides` takes any other key, as in
    `["vectors.path=cc.zh.300.vec"]`. `class_weight` is "balanced", or a dict such as `{"spam": 3}` in which other
    classes weigh 1. `config_dir` is a folder of your own config files, as under `--config-dir`.

    After `fit`, `classes_` has the classes, `history_` each epoch's scores, and `predictor_` the model as
    `textcnn.load` gives it.
    """

    def __init__(
        self,
        *,
        experiment: str | None = None,
        model: str | None = None,
        tokenizer: str | None = None,
        embedding: str | None = None,
        vectors: str | None = None,
        teacher: str | None = None,
        widths: Sequence[int] | None = None,
        maps: int | None = None,
        dropout: float | None = None,
        lr: float | None = None,
        max_epochs: int | None = None,
        batch_size: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = None,
        overrides: Sequence[str] = (),
        config_dir: str | os.PathLike[str] | None = None,
        verbose: bool = False,
    ) -> None:
        self.experiment, self.model, self.tokenizer = experiment, model, tokenizer
        self.embedding, self.vectors, self.teacher = embedding, vectors, teacher
        self.widths, self.maps, self.dropout = widths, maps, dropout
        self.lr, self.max_epochs, self.batch_size = lr, max_epochs, batch_size
        self.class_weight, self.random_state = class_weight, random_state
        self.overrides, self.config_dir, self.verbose = overrides, config_dir, verbose

    def fit(self, X: Any, y: Any, unlabelled: Any = None, sample_weight: Any = None) -> Self:
        """`X` is a list or one column of texts, or a table with the columns that `dataset.text` names.

        `y` has one of these forms:

        - A label for each text.
        - A list of labels for each text, or a matrix of only 0 and 1. That is multi-label, even if every row has just
          one label, and `predict` answers in the same form.
        - A matrix of class probabilities, whose rows sum to 1. These are soft targets, and `predict` gives one label
          for each text.

        A matrix's classes are the names of its columns, or else their numbers.

        `unlabelled` has more texts in the form of `X`. A teacher labels them, and the model learns from those too.

        `sample_weight` says how much each row counts in the loss and in the calibration. Only the weights' ratios
        matter. A row of weight 0 is left out altogether.
        """
        from textcnn.fitting import fit_lock, fit_model

        with fit_lock(), _logs(self.verbose):
            settings = settings_from_parameters(self.get_params(), has_pool=unlabelled is not None)
            columns = settings.dataset.text_columns or _only_column(X)
            texts = list(map(without_surrogates, text_list(X, columns)))
            label_columns, weights = _label_columns(y, X), _row_weights(sample_weight, len(texts))
            task, targets = self._learn_classes(y, weights > 0)
            texts, weights = list(compress(texts, weights)), weights[weights > 0]
            data = LabelledTexts(
                texts=texts,
                task=task,
                targets=targets,
                parts=np.full(len(texts), "train"),
                columns=columns,
                pool=Pool() if unlabelled is None else _pool(unlabelled, columns, settings.dataset.max_unlabelled),
                label_columns=label_columns,
                weights=weights,
            )
            fitted = fit_model(data, _with_class_names(settings, self.class_weight, task))
        self.predictor_, self.history_ = Predictor(fitted.model).warm_up(0), fitted.summary.history
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        return self._fitted().predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """After `calibrate`, a text that the model abstains on gets None, or in a matrix a row of -1."""
        answers, task = self._fitted().classify(X), self.predictor_.task
        if self._takes_lists:
            return answers.labels
        if not task.exclusive:
            return np.where(answers.answered[:, None], task.encode(answers.best.tolist()), -1)
        labels = self.classes_[answers.probabilities.argmax(1)]
        if self.predictor_.policy:
            labels = labels.astype(object)
            labels[~answers.answered] = None
        return labels

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits, [texts, classes]. For one of two classes, as in scikit-learn: the log odds of `classes_[1]`."""
        logits = self._fitted().decision_function(X)
        return logits[:, 1] - logits[:, 0] if self.predictor_.task.exclusive and len(self.classes_) == 2 else logits

    def classify(self, X: Any, threshold: float = 0) -> Answers:
        """The labels together with their probabilities, as from a loaded model."""
        return self._fitted().classify(X, threshold)

    def explain(self, text: str, label: Label | None = None) -> Explanation:
        """Why the text gets this label, by default its likeliest."""
        return self._fitted().explain(text, label)

    def in_scope(self, X: Any) -> np.ndarray:
        """A score for each text: the higher, the more it is like the training texts."""
        return self._fitted().in_scope(X)

    def calibrate(self, X: Any, y: Any, *, precision: float, off_topic: Any = None) -> Self:
        """As `textcnn calibrate`, on rows that `fit` did not have. The policy lasts until the next `fit`."""
        from textcnn.abstention import calibrate

        self.predictor_ = calibrate(self._fitted(), X, y, precision, off_topic)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Under multi-label, all of a text's labels must be right. An abstention is not right."""
        return self._fitted().score(X, y, sample_weight)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `textcnn.load` and the command line. It replaces a model that is there."""
        self._fitted().save(folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.classifier_tags.multi_label = True, False, True
        return tags

    def _fitted(self) -> Predictor:
        check_is_fitted(self, "predictor_")
        return self.predictor_

    def _learn_classes(self, y: Any, is_kept: np.ndarray) -> tuple[Task, np.ndarray]:
        """The task and the targets of the kept rows."""
        import pandas as pd

        names = getattr(y, "columns", None)
        if getattr(y, "ndim", 1) == 2:
            y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            y = y[:, 0] if y.shape[1] == 1 else y
        y = as_rows(np.asarray(y) if hasattr(y, "dtype") else y)  # scikit-learn takes nullable integers for floats.
        require(len(y) == len(is_kept), f"There are {len(is_kept)} texts but {len(y)} labels.")
        y = y[is_kept] if isinstance(y, np.ndarray) else list(compress(y, is_kept))
        is_matrix = getattr(y, "ndim", 1) == 2
        self._takes_lists = not is_matrix and any(map(is_list, y))
        lists = [] if is_matrix else label_lists(y)
        require(not pd.isna(list(chain.from_iterable(lists))).any(), "Some labels are missing. Drop those rows.")
        if is_matrix:
            self.classes_ = np.arange(y.shape[1]) if names is None else np.asarray(names)
            targets = matrix_targets(y)
        elif self._takes_lists:
            binarizer = MultiLabelBinarizer()
            targets = binarizer.fit_transform(lists).astype(bool)
            self.classes_ = binarizer.classes_
            has_fractions = any(isinstance(label, float | np.floating) and label % 1 for label in self.classes_)
            require(not has_fractions, "A list for each text holds its labels. Pass probabilities as a NumPy matrix.")
        else:
            check_classification_targets(y)
            encoder = LabelEncoder()
            targets = encoder.fit_transform(y).astype(np.int64)
            self.classes_ = encoder.classes_
        count = len(self.classes_)
        require(2 <= count <= MAX_CLASSES, f"There must be 2 to {MAX_CLASSES:,} classes, not {count}.")
        return (MultiLabel if targets.dtype == bool else SingleLabel)(_plain_labels(self.classes_)), targets


def _row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = as_numbers(sample_weight, "sample_weight must hold numbers.")
    require(weights.shape == (rows,), f"There are {rows} texts, but sample_weight has the shape {weights.shape}.")
    require(weights.any(), "Every weight in sample_weight is zero.")
    row = (np.isfinite(weights) & (weights >= 0)).argmin()
    require(
        0 <= weights[row] < np.inf, f"sample_weight is {weights[row]} for text {row}. It must be 0 or more, and finite."
    )
    return weights


def _label_columns(y: Any, X: Any) -> list[str]:
    """The names of a frame's columns, or of a Series. One that was derived from the texts has their name."""
    names = y.columns if hasattr(type(y), "columns") else [getattr(y, "name", None)]
    text_names = X.columns if hasattr(type(X), "columns") and X.shape[1] == 1 else [getattr(X, "name", None)]
    return [name for name in names if name and isinstance(name, str) and name not in list(text_names)]


def _with_class_names(settings: Settings, class_weight: Any, task: Task) -> Settings:
    """A dict's keys name the classes by value, so that 1 stands for True."""
    if not isinstance(class_weight, Mapping):
        return settings
    names = {label: str(label) for label in task.classes}
    weights = {names.get(label, str(label)): float(weight) for label, weight in class_weight.items()}
    return replace(settings, trainer=replace(settings.trainer, class_weights=weights))


def _plain_labels(classes: np.ndarray) -> list[Label]:
    """As `model.json` can hold them: numbers stay numbers."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    return labels if set(map(type, labels)) in ({int}, {float}, {bool}) else list(map(str, labels))


def _only_column(X: Any) -> list[str]:
    """The name of a table's one column, if it has a name."""
    if getattr(X, "ndim", 1) != 2:
        return []
    require(X.shape[1] == 1, f"Pass one column of texts, not {X.shape[1]}, or name them in dataset.text.")
    return [name for name in getattr(X, "columns", ()) if isinstance(name, str)]


def _pool(unlabelled: Any, columns: Sequence[str], limit: int) -> Pool:
    require(not isinstance(unlabelled, str | os.PathLike), "unlabelled must be a list of texts or a table.")
    with errors_in("unlabelled"):
        return Pool.sample(map(UnlabelledRow, text_list(unlabelled, columns)), limit)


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
