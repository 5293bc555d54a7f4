"""The teacher: a weighted sum of the logits of a few classifiers, each fitted to the labelled rows.

The weights are chosen on held-out rows, so its probabilities are calibrated.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import Task, relative
from textcnn.teacher import frozen
from textcnn.teacher.encoding import choose_device
from textcnn.teacher.finetuned import FineTunedClassifier
from textcnn.training.calibration import HeldOut
from textcnn.training.corpus import Corpus

# The prior weights, where a regression's is 1. With few rows, the network knows little and is too sure of it.
NETWORK_HALF_WEIGHT_ROWS = 1000
PRIORS_WEIGHT = 0.5

Classifier = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows to fit and rows to score, to logits


class Teaching(NamedTuple):
    pool_logits: np.ndarray  # of the split's pool rows
    test_answers: np.ndarray  # in the form of targets


class _Member(NamedTuple):
    held_out_logits: np.ndarray
    logits: np.ndarray  # of the pool rows and then the test rows
    prior_weight: float


def teach(corpus: Corpus, split: Split, settings: Settings, network: SavedModel, held_out: HeldOut) -> Teaching:
    """`network` has learnt from the labels alone. The other members are fitted to the same rows and folds.

    Test rows are only scored: nothing is fitted to their labels or their texts.
    """
    task, targets, texts = corpus.task, corpus.examples.targets, corpus.raw_texts
    row_weights = corpus.examples.weights
    train = (split.for_refit() if settings.trainer.refit else split).train
    pool = corpus.pool_rows(split)
    scored = np.concatenate((pool, split.test))
    held_out_rows = np.concatenate([fold.validation for fold in held_out.folds])
    has_no_refit = len(held_out.folds) == 1 and len(held_out.folds[0].train) == len(train)

    def member(classifier: Classifier, prior_weight: float = 1) -> _Member:
        if has_no_refit:  # One fit serves both.
            logits = classifier(train, np.concatenate((held_out_rows, scored)))
            return _Member(logits[: len(held_out_rows)], logits[len(held_out_rows) :], prior_weight)
        by_fold = [classifier(fold.train, fold.validation) for fold in held_out.folds]
        return _Member(np.concatenate(by_fold), classifier(train, scored), prior_weight)

    def class_priors(train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """A few labelled rows may or may not be a fair sample, so their priors are a member with its own weight."""
        return np.tile(task.logits(task.smoothed_priors(targets[train], row_weights[train])), (len(scored), 1))

    def regression(features: np.ndarray, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        return frozen.linear_logits(features[train], targets[train], row_weights[train], task, features[scored])

    def fine_tuned(train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        assert settings.teacher
        model = FineTunedClassifier(settings.teacher, task, choose_device(settings))
        model.fit([texts[row] for row in train], targets[train], settings.seed, row_weights[train])
        return model.logits([texts[row] for row in scored])

    network_logits = Predictor(network).decision_function([texts[row] for row in scored])
    calibrated = held_out.logits(held_out.calibrate(task))
    network_weight = len(train) / (len(train) + NETWORK_HALF_WEIGHT_ROWS)
    members = [_Member(calibrated, network_logits, network_weight)]
    members.append(member(class_priors, PRIORS_WEIGHT))
    for features in frozen.features(corpus.encodings, pool, len(task.classes)):
        members.append(member(partial(regression, features)))
    if settings.teacher and settings.teacher.name == "fine_tuned":
        members.append(member(fine_tuned))

    held_out_logits, logits, prior_weights = map(np.array, zip(*members, strict=True))
    held_out_logits = held_out_logits[:, held_out.is_usable]
    truth, truth_weights = held_out.truth[held_out.is_usable], relative(held_out.weights[held_out.is_usable])
    weights = _choose_weights(held_out_logits, truth, truth_weights, prior_weights, task)
    pool_logits, test_logits = np.split(np.tensordot(weights, logits, 1), [len(pool)])
    task = task.with_thresholds(np.tensordot(weights, held_out_logits, 1), truth, truth_weights)
    return Teaching(pool_logits, task.decide(test_logits))


def _choose_weights(
    logits: np.ndarray, truth: np.ndarray, row_weights: np.ndarray, prior_weights: np.ndarray, task: Task
) -> np.ndarray:
    """By the log loss of [members, rows, classes] logits. With few rows, they stay near the prior weights."""
    targets = task.smoothed(truth)

    def weights(values: np.ndarray) -> np.ndarray:
        log_scale, log_factors = values[0], values[1:]
        return prior_weights * np.exp(log_scale + log_factors)

    def loss(values: np.ndarray) -> float:
        prior = values @ values / 2
        mixed = np.tensordot(weights(values), logits, 1)
        return (task.log_loss(mixed, targets, row_weights) + prior) / (len(truth) + 1)

    start = np.zeros(1 + len(prior_weights))
    return weights(optimize.minimize(loss, start, bounds=[(-5, 5)] * len(start)).x)
