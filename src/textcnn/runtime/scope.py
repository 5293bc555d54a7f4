"""How much a text is like the training texts: what `in_scope` adds to the highest logit.

One term is the distance of the pooled features from the nearest prototype. One is the relative Mahalanobis distance of
the mean word vector. One is how much commoner the text's words are in the training texts than in the language.
"""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from .text.packed import Packed
from .weights import Tensors, WordTable

LOWEST_SCORE = -1000.0  # of a text with no known token
MAX_DIMENSIONS = 384  # What is stored grows with their square. Wider vectors are thinned.
MIN_NORM = 1e-12
MIN_DISTANCE = 0.01  # squared


@dataclass(frozen=True)
class Prototypes:
    """The centres of clusters of training texts, several to a class."""

    centres: np.ndarray  # int8 [prototypes, dim]
    scale: np.ndarray  # what 1 stands for there
    weight: np.ndarray  # of the term

    @cached_property
    def columns(self) -> np.ndarray:
        """[dim, prototypes]"""
        return self.centres.T * self.scale.astype(np.float64)

    @cached_property
    def squares(self) -> np.ndarray:
        return (self.columns**2).sum(0)

    def score(self, vectors: np.ndarray) -> np.ndarray:
        distances = 1 + (self.squares - 2 * directions(vectors) @ self.columns).min(1)  # squared
        return -self.weight * np.log(np.maximum(distances, MIN_DISTANCE))


@dataclass(frozen=True)
class Gaussians:
    """The squared distance from all the training texts, less that from the nearest class.

    Multiplied out, for x less `mean`, that is the highest of `scale * linear @ x + bias`, less `x @ quadratic @ x`.
    """

    mean: np.ndarray  # [dim]
    triangle: np.ndarray  # float16: the lower half of `quadratic`, row by row
    linear: np.ndarray  # int8 [classes, dim]
    scale: np.ndarray  # [classes]
    bias: np.ndarray  # [classes]

    @cached_property
    def quadratic(self) -> np.ndarray:
        lower = np.zeros((len(self.mean), len(self.mean)))
        lower[np.tril_indices(len(lower))] = self.triangle
        return lower + np.tril(lower, -1).T

    @cached_property
    def weight(self) -> np.ndarray:
        """[dim, classes]"""
        return self.linear.T * self.scale.astype(np.float64)

    def score(self, vectors: np.ndarray) -> np.ndarray:
        x = directions(vectors) - self.mean
        return (x @ self.weight + self.bias).max(1) - (x @ self.quadratic * x).sum(1)


@dataclass(frozen=True)
class Scope:
    """Each term has its weight folded in. The last entry of `idf` and of `log_ratios` stands for every later id."""

    features: Prototypes
    words: Gaussians
    idf: np.ndarray  # float16: each id's weight in the mean word vector
    log_ratios: np.ndarray  # float16

    def score(self, texts: Packed, features: np.ndarray, table: WordTable) -> np.ndarray:
        owners = np.repeat(np.arange(len(texts)), texts.lengths)
        log_ratios = np.bincount(owners, self.log_ratios.take(texts.ids, mode="clip"), len(texts))
        by_vectors = self.features.score(features) + self.words.score(summed_vectors(texts, table, self.idf))
        return by_vectors + log_ratios / np.maximum(texts.lengths, 1)

    def to_tensors(self) -> Tensors:
        features = {f"scope.features.{name}": tensor for name, tensor in asdict(self.features).items()}
        words = {f"scope.words.{name}": tensor for name, tensor in asdict(self.words).items()}
        return features | words | {"scope.idf": self.idf, "scope.log_ratios": self.log_ratios}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self | None:
        if "scope.idf" not in tensors:
            return None
        features = Prototypes(*(tensors.pop(f"scope.features.{field.name}") for field in fields(Prototypes)))
        words = Gaussians(*(tensors.pop(f"scope.words.{field.name}") for field in fields(Gaussians)))
        return cls(features, words, tensors.pop("scope.idf"), tensors.pop("scope.log_ratios"))


def stride(dimensions: int) -> int:
    return -(-dimensions // MAX_DIMENSIONS)


def directions(vectors: np.ndarray) -> np.ndarray:
    """At length 1, since a long text has larger features and sums than a short one of the same kind."""
    thinned = vectors[:, :: stride(vectors.shape[1])].astype(np.float64)
    return thinned / np.maximum(np.linalg.norm(thinned, axis=1, keepdims=True), MIN_NORM)


def word_counts(texts: Packed) -> tuple[Packed, np.ndarray]:
    """Each text's different ids, and how often it has each."""
    owners = np.repeat(np.arange(len(texts)), texts.lengths)
    keys, counts = np.unique((owners << 32) + texts.ids, return_counts=True)
    return Packed.from_lengths(keys.astype(np.int32), np.bincount(keys >> 32, minlength=len(texts))), counts


def summed_vectors(texts: Packed, table: WordTable, idf: np.ndarray) -> np.ndarray:
    """[texts, dim]: the sum of each text's word vectors, weighted by idf."""
    texts, counts = word_counts(texts)  # Memory then grows with the vocabulary, and not with a text's length.
    weights = counts.astype(np.float32) * idf.take(texts.ids, mode="clip")
    ids, rows = np.unique(texts.ids, return_inverse=True)
    vectors = table.take(ids).astype(np.float32, copy=False)
    sums = np.array([weights[start:end] @ vectors[rows[start:end]] for start, end in pairwise(texts.offsets.tolist())])
    return sums if table.scales is None else sums * table.scales
