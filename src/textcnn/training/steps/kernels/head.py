"""From pooled features to the loss, and back."""

import numpy as np

from textcnn.runtime.kernels.jit import kernel

f32, u64 = np.float32, np.uint64


@kernel()
def dropout_scales(seed: int, texts: int, maps: int, rate: float) -> np.ndarray:
    """0 with chance `rate`, else 1 / (1 - rate). SplitMix64 of each place, which vectorises."""
    scales = np.empty(texts * maps, f32)
    threshold, kept = u64(rate * 2**53), f32(1 / (1 - rate))
    for place in range(len(scales)):
        bits = u64(seed) + u64(place + 1) * u64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
        scales[place] = kept if (bits ^ (bits >> u64(31))) >> u64(11) >= threshold else f32(0)
    return scales.reshape(texts, maps)


@kernel(reorder=True)
def linear(z: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    logits = np.empty((len(z), len(weight)), f32)
    for text in range(len(z)):
        for label in range(len(weight)):
            total = f32(0)
            for k in range(z.shape[1]):
                total += z[text, k] * weight[label, k]
            logits[text, label] = total + bias[label]
    return logits


@kernel()
def linear_gradients(
    of_logits: np.ndarray, z: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of z, the weight and the bias."""
    of_z, of_weight, of_bias = np.zeros(z.shape, f32), np.zeros(weight.shape, f32), np.zeros(len(weight), f32)
    for text in range(len(z)):
        for label in range(len(weight)):
            gradient = of_logits[text, label]
            of_bias[label] += gradient
            for k in range(z.shape[1]):
                of_z[text, k] += gradient * weight[label, k]
            for k in range(z.shape[1]):
                of_weight[label, k] += gradient * z[text, k]
    return of_z, of_weight, of_bias


@kernel()
def cross_entropy(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean loss, and its gradient."""
    loss, gradient = 0.0, np.empty(logits.shape, f32)
    for text, row in enumerate(logits):
        highest, total = row.max(), 0.0
        for logit in row:
            total += np.exp(logit - highest)
        log_total = highest + np.log(total)
        weight = weights[labels[text]]
        loss += weight * (log_total - row[labels[text]])
        for label, logit in enumerate(row):
            gradient[text, label] = weight * (np.exp(logit - log_total) - (label == labels[text])) / len(logits)
    return loss / len(logits), gradient


@kernel()
def binary_cross_entropy(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Likewise, for a sigmoid a label. `weights` are of the positive cases."""
    loss, gradient = 0.0, np.empty(logits.shape, f32)
    for text, row in enumerate(logits):
        for label, logit in enumerate(row):
            sign, weight = (-1.0, weights[label]) if labels[text, label] else (1.0, f32(1))
            loss += weight * (max(sign * logit, 0.0) + np.log1p(np.exp(-abs(logit))))
            gradient[text, label] = weight * sign / (1 + np.exp(-sign * logit)) / len(logits)
    return loss / len(logits), gradient
