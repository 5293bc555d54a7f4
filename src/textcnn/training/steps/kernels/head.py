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
    grad_logits: np.ndarray, z: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of z, the weight and the bias."""
    grad_z, grad_weight, grad_bias = np.zeros(z.shape, f32), np.zeros(weight.shape, f32), np.zeros(len(weight), f32)
    for text in range(len(z)):
        for label in range(len(weight)):
            gradient = grad_logits[text, label]
            grad_bias[label] += gradient
            for k in range(z.shape[1]):
                grad_z[text, k] += gradient * weight[label, k]
            for k in range(z.shape[1]):
                grad_weight[label, k] += gradient * z[text, k]
    return grad_z, grad_weight, grad_bias


@kernel()
def cross_entropy(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, row_weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean of the rows' weighted losses, and its gradient. `targets` is [texts, classes], and may be soft."""
    loss, gradient = 0.0, np.empty(logits.shape, f32)
    for text, row in enumerate(logits):
        highest, total, text_weight = row.max(), 0.0, 0.0
        for label, logit in enumerate(row):
            total += np.exp(logit - highest)
            text_weight += weights[label] * targets[text, label]
        log_total = highest + np.log(total)
        for label, logit in enumerate(row):
            target = weights[label] * targets[text, label]
            loss += row_weights[text] * target * (log_total - logit)
            gradient[text, label] = (text_weight * np.exp(logit - log_total) - target) / len(logits)
        gradient[text] *= row_weights[text]
    return loss / len(logits), gradient


@kernel()
def binary_cross_entropy(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, row_weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Likewise, for a sigmoid a label. `weights` are of the positive cases."""
    loss, gradient = 0.0, np.empty(logits.shape, f32)
    for text, row in enumerate(logits):
        for label, logit in enumerate(row):
            positive, negative = weights[label] * targets[text, label], 1.0 - targets[text, label]
            softplus = max(logit, 0.0) + np.log1p(np.exp(-abs(np.float64(logit))))
            probability = np.exp(logit - softplus)
            loss += row_weights[text] * ((positive + negative) * softplus - positive * logit)
            gradient[text, label] = ((positive + negative) * probability - positive) / len(logits)
        gradient[text] *= row_weights[text]
    return loss / len(logits), gradient
