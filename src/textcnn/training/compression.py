"""Making a trained model small, with no further training.

Most of a TextCNN is its word vectors, and only their products with the filters matter. So the vectors are whitened by
the filters and cut to their principal axes. The commonest words keep those in 8 bits. The rest are product-quantised.
"""

import json
from dataclasses import replace
from typing import cast

import numpy as np

from textcnn.runtime.model import SavedModel
from textcnn.runtime.settings import TextCNNSettings
from textcnn.runtime.weights import Rounding, WordTable, byte_scales, to_bytes

AXES = 256
GROUPS = 32  # A product-quantised word has a byte for each group of axes.
CENTRES = 256
WHOLE_WORDS = 4096  # They are most of any text's tokens, and the ones that training moved furthest.
SAMPLE_WORDS = 4096
ITERATIONS = 4
MAX_WIDTH = 254  # A window's bytes and the bias are added in 16 bits.


def compress(model: SavedModel) -> SavedModel:
    """Any network but a TextCNN with 1-max pooling only has its vectors rounded to 8 bits."""
    vectors, settings = model.table.vectors, cast(TextCNNSettings, model.network)
    if vectors is None or model.needs_torch or max(settings.widths) > MAX_WIDTH:
        return replace(model, table=model.table.quantised())
    whole = len(vectors) if len(vectors) < WHOLE_WORDS + CENTRES else WHOLE_WORDS
    rare_sample = whole + np.random.default_rng(0).permutation(len(vectors) - whole)[:SAMPLE_WORDS]
    sample = vectors[np.r_[:whole, rare_sample]]

    basis, filters = _principal_axes(sample, model.layers["filters"], _tap_weights(model.output.weight, settings))
    sample = sample @ basis
    axis_scales = byte_scales(sample, axis=0)
    table = WordTable(to_bytes(sample[:whole] / axis_scales))
    if whole < len(vectors):
        codes, codebooks = _product_quantise(vectors[whole:] @ basis, rare_sample - whole)
        codebooks = to_bytes(codebooks / axis_scales.reshape(len(codebooks), 1, -1))
        table = replace(table, codes=codes, codebooks=codebooks)

    # One unit for all products and biases lets a window be summed in integers.
    bias = model.layers["bias"]
    step = max(byte_scales(sample @ filters.T), byte_scales(bias))
    filters *= axis_scales
    tap_scales = byte_scales(filters, axis=1)
    layers = {"filters": to_bytes(filters / tap_scales[:, None]), "bias": to_bytes(bias / step)}
    return replace(model, table=table, layers=layers, rounding=Rounding(tap_scales / step, np.array(step)))


def room_for_ngrams(words: list[str], classes: int, language: str | None) -> int:
    """How many n-grams fit beside these words, in 6 MB for English with up to 10 classes, and otherwise in 10 MB."""
    folder = 6 * 10**6 if language == "en" and classes <= 10 else 10**7
    vocabulary = len(json.dumps(words, ensure_ascii=False).encode())
    network = WHOLE_WORDS * AXES + GROUPS * len(words) + 500_000 + 2500 * classes  # with the filters and the output
    return max(folder - vocabulary - network, 10**6) // (6 + classes)  # two ids, an idf, and a byte a class


def _tap_weights(output: np.ndarray, settings: TextCNNSettings) -> np.ndarray:
    """How much each tap's filter counts in the logits."""
    widths, counts = zip(*settings.regions, strict=True)
    by_region = np.split(np.linalg.norm(output, axis=0), np.cumsum(counts)[:-1])
    return np.concatenate([np.tile(weights, width) for weights, width in zip(by_region, widths, strict=True)])


def _principal_axes(vectors: np.ndarray, filters: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis [dim, axes] in which equal errors change the logits about equally, and the filters in that basis."""
    weighted = (filters * weights[:, None]).astype(np.float64)
    variances, directions = np.linalg.eigh(weighted.T @ weighted)
    gains = np.sqrt(np.maximum(variances / max(variances[-1], 1e-30), 1e-8))
    whitening = directions * gains
    _, axes = np.linalg.eigh(whitening.T @ (vectors.T @ vectors) @ whitening)
    axes = axes[:, ::-1][:, :AXES]

    # Dealt round like cards, so that every group has strong axes and weak ones.
    groups = min(GROUPS, len(axes))
    axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % groups)))
    axes = axes.reshape(len(axes), -1, groups).transpose(0, 2, 1).reshape(len(axes), -1)
    return (whitening @ axes).astype(np.float32), (filters @ (directions / gains @ axes)).astype(np.float32)


def _product_quantise(vectors: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes [words, groups], and codebooks [groups, centres, axes of a group] from the rows in `sample`."""
    parts = np.split(vectors, min(GROUPS, vectors.shape[1]), axis=1)
    codebooks = [_k_means(part[sample]) for part in parts]
    return np.column_stack(list(map(_nearest, parts, codebooks))), np.array(codebooks)


def _k_means(points: np.ndarray) -> np.ndarray:
    """Not scikit-learn's, whose threads add in any order: the same seed must give the same model."""
    centres = points[:CENTRES].copy()
    for _ in range(ITERATIONS):
        nearest = _nearest(points, centres)
        counts = np.bincount(nearest, minlength=CENTRES)[:, None]
        sums = np.column_stack([np.bincount(nearest, axis, CENTRES) for axis in points.T])
        np.divide(sums, counts, out=centres, where=counts > 0)
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    # The nearest centre c has the highest p·c - c·c / 2, which with a column of ones is one product.
    points = np.column_stack((points, np.ones(len(points), np.float32)))
    terms = np.vstack((centres.T, -(centres**2).sum(1) / 2))
    blocks = range(0, len(points), 256)  # whose scores stay in the cache
    return np.concatenate([(points[first : first + 256] @ terms).argmax(1) for first in blocks]).astype(np.uint8)
