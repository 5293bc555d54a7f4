"""Fitting the linear path: an SVM for each class, plus naive Bayes.

It is fitted apart from the convolutions, so that neither leans on the other and their mistakes differ.
"""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textcnn.runtime.ngrams import NGramScorer, ngram_keys
from textcnn.runtime.task import Task, relative
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.weights import LAST_KEY, NGramWeights
from textcnn.training.corpus import Examples
from textcnn.training.vocabulary import held_by_enough_texts

log = logging.getLogger(__name__)

COST = 0.5
SVM_SCALE, BAYES_SCALE = 0.4, 0.2  # beside the network, as is usual. Calibration starts from these.
MIN_TEXTS = 2  # Pairs that occur in one text alone would spell that text out in the saved model.
MAX_WEIGHTS = 4 * 10**6
MAX_ROWS = 200_000
MAX_WORK = 10**9  # classes times tokens: a few minutes


@dataclass(frozen=True)
class LinearPath:
    """Linear models over the same n-grams: the SVMs and, with one label a text, naive Bayes. Calibration mixes them."""

    keys: np.ndarray  # as in NGramWeights
    idf: np.ndarray
    weights: np.ndarray  # [models, classes, keys]
    biases: np.ndarray  # [models, classes]

    def logits(self, texts: Packed) -> np.ndarray:
        """[texts, classes, models]"""
        models, classes, keys = self.weights.shape
        logits = np.tile(self.biases.ravel().astype(np.float64), (len(texts), 1))
        stacked = NGramWeights(self.keys, self.idf, self.weights.reshape(-1, keys))
        NGramScorer(stacked, models * classes).add_logits(texts, logits)
        return logits.reshape(len(texts), models, classes).transpose(0, 2, 1)

    def mixed(self, scales: Sequence[float]) -> tuple[NGramWeights, np.ndarray]:
        """The weights and the bias of one linear model."""
        factors = np.broadcast_to(np.array(scales, np.float32), len(self.weights))
        return NGramWeights(self.keys, self.idf, np.tensordot(factors, self.weights, 1)), factors @ self.biases


def fit_linear_path(
    train: Examples,
    text_ids: np.ndarray,
    task: Task,
    class_weights: np.ndarray,
    min_texts: int = MIN_TEXTS,
    max_keys: int | None = None,
) -> LinearPath:
    """Copies of a text share an id in `text_ids`."""
    classes = len(task.classes)
    affordable = min(MAX_ROWS, int(len(train) * MAX_WORK / (classes * (len(train.texts.ids) + 1))) + 1)
    if affordable < len(train):
        log.info("  the linear path is fitted on %s of the rows", f"{affordable:,}")
        sample = np.random.default_rng(0).permutation(len(train))[:affordable]
        train, text_ids = train.take(sample), text_ids[sample]
    keys, idf, features = _features(
        train.texts, text_ids, max(min_texts, MIN_TEXTS), max_keys or MAX_WEIGHTS // classes
    )
    row_weights = relative(train.weights)
    if not task.exclusive:
        fitted = [_fit_svm(features, column > 0.5, row_weights) for column in train.targets.T]
        models = [np.array(fitted, np.float32)]
    else:
        labels = task.strata(train.targets)
        fitted = [_fit_svm(features, labels == label, row_weights * class_weights[labels]) for label in range(classes)]
        bayes = np.pad(_log_count_ratios(features, labels, row_weights, classes), ((0, 0), (0, 1)))  # It has no bias.
        models = [SVM_SCALE * np.array(fitted, np.float32), BAYES_SCALE * bayes]
    weights, biases = np.split(np.stack(models), [-1], axis=2)
    return LinearPath(
        keys=np.append(keys, LAST_KEY),
        idf=np.pad(idf, (0, 1)).astype(np.float32),
        weights=np.pad(weights * idf, ((0, 0), (0, 0), (0, 1))).astype(np.float32),
        biases=biases[:, :, 0].astype(np.float32),
    )


def _features(
    texts: Packed, text_ids: np.ndarray, min_texts: int, max_keys: int
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """The commonest keys, their idfs, and the [texts, keys] matrix."""
    all_keys, offsets = ngram_keys(texts)
    keys = np.unique(all_keys)
    columns = keys.searchsorted(all_keys).astype(np.int32)
    del all_keys
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets.astype(np.int32)))
    counts.sum_duplicates()

    holders = np.repeat(text_ids.astype(np.int32), np.diff(counts.indptr))
    is_allowed = held_by_enough_texts(counts.indices, holders, len(keys), min_texts) & (keys != 0)
    frequency = np.bincount(counts.indices) * is_allowed
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(np.count_nonzero(is_allowed), max_keys)])

    counts = counts[:, kept]
    idf = np.log((1 + len(texts)) / (1 + frequency[kept])) + 1
    norms = np.sqrt(np.maximum(counts @ idf**2, 1))
    return keys[kept], idf, (sparse.diags_array(1 / norms) @ counts @ sparse.diags_array(idf)).tocsr()


def _log_count_ratios(
    features: sparse.csr_array, labels: np.ndarray, row_weights: np.ndarray, classes: int
) -> np.ndarray:
    """[classes, keys]: how much commoner each n-gram is in a class than outside it, as in Wang and Manning (2012)."""
    members = sparse.csr_array((row_weights.astype(float), (labels, np.arange(len(labels)))), (classes, len(labels)))
    inside = (members @ (features > 0)).toarray()
    outside = inside.sum(0) - inside
    fractions = np.clip(inside.sum(1, keepdims=True) / max(inside.sum(), 1), 1e-9, 1 - 1e-9)
    return np.log1p(inside / fractions) - np.log1p(outside / (1 - fractions))


def _fit_svm(features: sparse.csr_array, is_in_class: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """The weights that separate a class from the rest, and then the bias."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if is_in_class.all() or not is_in_class.any() or not features.shape[1]:
        return np.append(np.zeros(features.shape[1]), 2 * is_in_class.mean() - 1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(C=COST, dual=True, tol=0.01, random_state=0).fit(features, is_in_class, row_weights)
    return np.append(svm.coef_, svm.intercept_)
