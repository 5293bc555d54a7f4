"""Fitting the linear path: an SVM for each class.

It is fitted apart from the convolutions, so that neither leans on the other and their mistakes differ.
"""

import logging
import warnings

import numpy as np
from scipy import sparse

from textcnn.runtime.ngrams import ngram_keys
from textcnn.training.batches import Examples

log = logging.getLogger(__name__)

COST = 0.5
MIN_TEXTS = 2  # Pairs that occur in one text alone would spell that text out in the saved model.
MAX_WEIGHTS = 4 * 10**6
MAX_ROWS = 200_000
MAX_WORK = 10**9  # classes times tokens: a few minutes


def fit_ngrams(train: Examples, class_weights: np.ndarray) -> dict[str, np.ndarray]:
    """The weights that `NGramScorer` takes."""
    classes = len(class_weights)
    affordable = min(MAX_ROWS, int(len(train) * MAX_WORK / (classes * (len(train.texts.ids) + 1))) + 1)
    if affordable < len(train):
        log.info("  the linear path is fitted on %s of the rows", f"{affordable:,}")
        train = train.take(np.random.default_rng(0).permutation(len(train))[:affordable])
    keys, idf, features = _features(train, MAX_WEIGHTS // classes)
    if train.labels.ndim == 2:
        weight = [_separate(features, column, None) for column in train.labels.T]
    else:
        weight = [_separate(features, train.labels == n, class_weights[train.labels]) for n in range(classes)]
    with_bias = np.array(weight, np.float32)
    return {
        "ngrams.keys": np.append(keys, np.iinfo(np.int64).max),
        "ngrams.idf": np.pad(idf, (0, 1)).astype(np.float32),
        "ngrams.weight": np.pad(with_bias[:, :-1] * idf, ((0, 0), (0, 1))).astype(np.float32),
        "ngrams.bias": with_bias[:, -1].copy(),
    }


def _features(train: Examples, most: int) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """The commonest keys, their idfs, and the [texts, keys] matrix."""
    all_keys, offsets = ngram_keys(train.texts)
    keys = np.unique(all_keys)
    columns = keys.searchsorted(all_keys).astype(np.int32)
    del all_keys
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets.astype(np.int32)))
    counts.sum_duplicates()
    texts = np.bincount(counts.indices) * (keys != 0)
    kept = np.sort(np.argsort(-texts, kind="stable")[: min(np.count_nonzero(texts >= MIN_TEXTS), most)])
    idf, counts = np.log((1 + len(train)) / (1 + texts[kept])) + 1, counts[:, kept]
    norms = np.sqrt(np.maximum(counts @ idf**2, 1))
    return keys[kept], idf, (sparse.diags_array(1 / norms) @ counts @ sparse.diags_array(idf)).tocsr()


def _separate(features: sparse.csr_array, is_in_class: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray:
    """The weights that part a class from the rest, and then the bias."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if is_in_class.all() or not is_in_class.any() or not features.shape[1]:
        return np.append(np.zeros(features.shape[1]), 2 * is_in_class.mean() - 1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(C=COST, dual=True, tol=0.01, random_state=0).fit(features, is_in_class, row_weights)
    return np.append(svm.coef_, svm.intercept_)
