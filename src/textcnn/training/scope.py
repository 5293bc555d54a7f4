"""Fitting the scope score to a model's training rows. It needs no off-topic examples."""

import warnings
from itertools import count, islice

import numpy as np
from scipy.cluster.vq import kmeans2

from textcnn.data.language import words_by_frequency
from textcnn.runtime.model import SavedModel
from textcnn.runtime.scope import Gaussians, Prototypes, Scope, directions, summed_vectors, word_counts
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.textcnn import TextCNNScorer
from textcnn.runtime.weights import byte_scales, to_bytes
from textcnn.training.corpus import Examples

# Beside the highest logit. Chosen on other draws of Banking77's intents than the published ones, TREC and MR.
PROTOTYPE_WEIGHT, DISTANCE_WEIGHT, WORD_WEIGHT = 6.0, 0.07, 1.0
MAX_PROTOTYPES, ROWS_PER_PROTOTYPE = 400, 8
MIN_CLUSTER_ROWS = 4  # A smaller cluster's centre would stand for a single text.
SHRINKAGE = 0.1  # of a covariance, towards its mean variance. Few rows get more.
MIN_VARIANCE = 1e-5  # keeps the inverses within float16
LANGUAGE_FRACTION = 0.1  # of the training texts' word frequencies, so that an unseen word is not impossible
RANKED_WORDS = 50_000
MAX_WORDS = 16_384  # with weights of their own
SAMPLE_ROWS, ROWS_PER_CLASS, TOKENS_PER_ROW = 2500, 10, 30


def fit_scope(model: SavedModel, train: Examples) -> Scope | None:
    """None for a network without word vectors and pooled features. Its score is its highest logit."""
    if model.needs_torch or not model.table.size:
        return None
    _, classes = np.unique(model.task.strata(train.targets), return_inverse=True)
    rows = _balanced_sample(classes, train.texts.lengths)
    sample = train.texts.take(rows)

    counts = np.bincount(train.texts.ids, minlength=1)[:MAX_WORDS]
    counts = np.r_[0, counts[1:], 0]  # The first is the unknown token, and the last stands for every later id.
    holders = np.bincount(word_counts(sample)[0].ids, minlength=len(counts))[: len(counts)] * (counts > 0)
    idf = (np.log((1 + len(sample)) / (1 + holders)) + 0.1).astype(np.float16)
    return Scope(
        features=_fit_prototypes(TextCNNScorer(model).features(sample), classes[rows]),
        words=fit_gaussians(summed_vectors(sample, model.table, idf), classes[rows]),
        idf=idf,
        log_ratios=(WORD_WEIGHT * _log_ratios(model, counts, train.texts)).astype(np.float16),
    )


def _balanced_sample(classes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Rows from each class in turn, so that a rare class has its say. Of long texts there are fewer."""
    shuffled = np.random.default_rng(0).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    turns = np.arange(len(classes)) - classes[by_class].searchsorted(classes[by_class])
    rows = by_class[np.argsort(turns, kind="stable")]
    affordable = np.cumsum(np.maximum(lengths[rows], TOKENS_PER_ROW)).searchsorted(SAMPLE_ROWS * TOKENS_PER_ROW)
    return rows[: max(affordable + 1, SAMPLE_ROWS // 5, ROWS_PER_CLASS * (classes.max() + 1))]


def _fit_prototypes(features: np.ndarray, classes: np.ndarray) -> Prototypes:
    x, sizes = directions(features).astype(np.float32), np.bincount(classes)
    most = MAX_PROTOTYPES // max(len(sizes), 2)
    by_class = []
    for label, size in enumerate(sizes):
        points = x[classes == label]
        count = max(min(size // ROWS_PER_PROTOTYPE, most), 1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # An empty cluster is dropped below.
            centres, nearest = kmeans2(points, points[:count], iter=4, minit="matrix")
        members = np.bincount(nearest, minlength=count)
        by_class.append(centres[members >= min(MIN_CLUSTER_ROWS, members.max())])
    centres = np.concatenate(by_class)
    scale = np.array(byte_scales(centres))
    return Prototypes(to_bytes(centres / scale), scale, np.array(PROTOTYPE_WEIGHT, np.float32))


def fit_gaussians(vectors: np.ndarray, classes: np.ndarray) -> Gaussians:
    """One for each class, with a shared covariance, and one for all the rows."""
    x = directions(vectors)
    mean = x.mean(0)
    x -= mean
    sizes = np.bincount(classes)
    centres = np.array([x[classes == label].mean(0) for label in range(len(sizes))])
    total = x.T @ x / len(x)
    within = total - (centres.T * sizes) @ centres / len(x)
    # With a row or two a class, the rows say too little of how far a class spreads.
    within_variance = max(within.diagonal().mean(), total.diagonal().mean() / 4)
    shrinkage = max(SHRINKAGE, len(mean) / (2 * len(x)))
    precision = DISTANCE_WEIGHT * _shrunk_inverse(within, shrinkage * within_variance)
    quadratic = precision - DISTANCE_WEIGHT * _shrunk_inverse(total, shrinkage * total.diagonal().mean())
    linear = 2 * centres @ precision
    scale = byte_scales(linear, axis=1)
    return Gaussians(
        mean=mean.astype(np.float32),
        triangle=quadratic[np.tril_indices(len(quadratic))].astype(np.float16),
        linear=to_bytes(linear / scale[:, None]),
        scale=scale.astype(np.float32),
        bias=-(linear * centres).sum(1).astype(np.float32) / 2,
    )


def _shrunk_inverse(covariance: np.ndarray, variance: float) -> np.ndarray:
    return np.linalg.inv(covariance + max(variance, MIN_VARIANCE) * np.eye(len(covariance)))


def _log_ratios(model: SavedModel, counts: np.ndarray, texts: Packed) -> np.ndarray:
    """How much commoner each id is in the training texts than in the language, whose words follow Zipf's law.

    A token that the language's list lacks, such as a punctuation mark or a subword, only counts as seen or unseen.
    """
    settings = model.tokenizer
    has_words = settings.name == "word" and settings.language and not settings.subwords
    listed = islice(words_by_frequency(str(settings.language)), RANKED_WORDS) if has_words else ()
    ranks = dict(zip(listed, count(3)))  # Mandelbrot's offset
    ratios = (counts > 0).astype(np.float64)
    for word_id, word in enumerate(model.words[: len(counts) - 2], 1):
        if rank := ranks.get(word.casefold()):
            ratios[word_id] = counts[word_id] / len(texts.ids) * (10 * rank)
    return np.log((1 - LANGUAGE_FRACTION) * ratios + LANGUAGE_FRACTION)
