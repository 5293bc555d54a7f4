"""The frozen teacher: logistic regression on the encoder's vectors."""

import warnings

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from textcnn.runtime.task import Task, relative

INVERSE_REGULARISATION = 10  # scikit-learn's C
NEIGHBOURS = 10
TEXTS_PER_NEIGHBOUR = 5  # of the pool, for each class. In a small pool, the tenth nearest is of another class.
SMOOTHING_ROUNDS = 2
SEARCH_BATCH_ROWS = 1024


def features(vectors: np.ndarray, pool: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Those of the inner layer and of the last, from [rows, 2, width]. A row's depend on it and on the `pool` rows.

    Each is centred and of length 1. The last layer's are then averaged with those of the nearest pool texts, which
    carries a label along the pool's clusters.
    """
    centred = torch.from_numpy(vectors - vectors[pool].mean(0))
    inner, last = functional.normalize(centred, dim=2).unbind(1)
    if count := min(NEIGHBOURS, len(pool) // (TEXTS_PER_NEIGHBOUR * classes)):
        neighbours = _nearest(last, torch.from_numpy(pool), count)
        for _ in range(SMOOTHING_ROUNDS):
            last = functional.normalize(last + functional.embedding_bag(neighbours, last, mode="mean"))
    return inner.numpy(), last.numpy()


def _nearest(vectors: Tensor, pool: Tensor, count: int) -> Tensor:
    """[rows, count]: the nearest of the pool's rows, other than the row itself."""
    candidates, nearest = vectors[pool], []
    for rows in torch.arange(len(vectors)).split(SEARCH_BATCH_ROWS):
        similarities = (vectors[rows] @ candidates.T).masked_fill_(rows[:, None] == pool, -torch.inf)
        nearest.append(pool[similarities.topk(count).indices])
    return torch.cat(nearest)


def linear_logits(
    train: np.ndarray, targets: np.ndarray, row_weights: np.ndarray, task: Task, queries: np.ndarray
) -> np.ndarray:
    """[queries, classes], from a regression in which every class weighs the same."""
    if not task.exclusive:
        no_and_yes = [_logits(train, column.astype(int), row_weights, 2, queries) for column in targets.T]
        return np.column_stack([logits[:, 1] - logits[:, 0] for logits in no_and_yes])
    return _logits(train, task.strata(targets), row_weights, len(task.classes), queries)


def _logits(
    train: np.ndarray, labels: np.ndarray, row_weights: np.ndarray, classes: int, queries: np.ndarray
) -> np.ndarray:
    present = np.unique(labels)
    scores: np.ndarray = np.zeros((len(queries), 1), np.float32)
    if len(present) > 1:
        model = LogisticRegression(C=INVERSE_REGULARISATION, class_weight="balanced", tol=1e-3)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of convergence, and of few rows a class
            model.fit(train, labels, relative(row_weights))
        scores = model.decision_function(queries)
    if scores.ndim == 1:  # For two classes, scikit-learn gives only their difference.
        scores = np.outer(scores, (-0.5, 0.5))
    logits = np.repeat(scores.min(1, keepdims=True) - 5, classes, 1)  # A class with no row is far behind the rest.
    logits[:, present] = scores
    return logits
