"""Optimiser steps on some rows of a matrix: `gradient[i]` belongs to `weights[rows[i]]`."""

import numpy as np
from numba import prange

from textcnn.runtime.kernels.jit import kernel
from textcnn.training.steps.kernels.products import fetch_ahead

f32 = np.float32
# Decaying averages would end as denormal numbers, on which some processors are a hundred times slower.
TINY = f32(1e-30)


@kernel(parallel=True)
def adadelta(
    weights: np.ndarray,
    rows: np.ndarray,
    gradient: np.ndarray,
    mean_squares: np.ndarray,
    mean_deltas: np.ndarray,
    last_steps: np.ndarray,
    step: int,
    lr: float,
    rho: float,
    eps: float,
) -> None:
    """Equal to dense Adadelta: a row without a gradient does not move, and its averages only decay."""
    for i in prange(len(rows)):
        row = rows[i]
        _fetch_all(weights, mean_squares, mean_deltas, rows, np.intp(i))
        missed = f32(rho ** (step - 1 - last_steps[row]))
        last_steps[row] = step
        decay = missed if missed > 1e-20 else f32(0)
        _adadelta_row(weights[row], gradient[i], mean_squares[row], mean_deltas[row], decay, lr, rho, eps)


@kernel()
def _fetch_all(weights: np.ndarray, first: np.ndarray, second: np.ndarray, rows: np.ndarray, place: int) -> None:
    fetch_ahead(weights, rows, place)
    fetch_ahead(first, rows, place)
    fetch_ahead(second, rows, place)


@kernel()
def _adadelta_row(
    w: np.ndarray,
    g: np.ndarray,
    squares: np.ndarray,
    deltas: np.ndarray,
    decay: float,
    lr: float,
    rho: float,
    eps: float,
) -> None:
    keep, take, rate, floor = f32(rho), f32(1 - rho), f32(lr), f32(eps)
    for k in range(len(w)):
        square = keep * decay * squares[k] + take * g[k] * g[k]
        past = decay * deltas[k]
        delta = g[k] * np.sqrt((past + floor) / (square + floor))
        past = keep * past + take * delta * delta
        squares[k] = square if square > TINY else f32(0)
        deltas[k] = past if past > TINY else f32(0)
        w[k] -= rate * delta


@kernel(parallel=True)
def adam(
    weights: np.ndarray,
    rows: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    mean_squares: np.ndarray,
    step_size: float,
    eps: float,
    betas: tuple[float, float],
) -> None:
    """`step_size` and `eps` come with their bias corrections applied."""
    beta1, beta2 = betas
    for i in prange(len(rows)):
        row = rows[i]
        _fetch_all(weights, means, mean_squares, rows, np.intp(i))
        _adam_row(weights[row], gradient[i], means[row], mean_squares[row], step_size, beta1, beta2, eps)


@kernel()
def _adam_row(
    w: np.ndarray,
    g: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    step_size: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    take1, take2, rate, floor = f32(1 - beta1), f32(1 - beta2), f32(step_size), f32(eps)
    for k in range(len(w)):
        mean = means[k] + take1 * (g[k] - means[k])
        square = squares[k] + take2 * (g[k] * g[k] - squares[k])
        means[k] = mean if abs(mean) > TINY else f32(0)
        squares[k] = square if square > TINY else f32(0)
        w[k] -= rate * mean / (np.sqrt(square) + floor)


@kernel(parallel=True)
def momentum(
    weights: np.ndarray, rows: np.ndarray, gradient: np.ndarray, velocity: np.ndarray, lr: float, keep: float
) -> None:
    """SGD. Momentum moves every row, with a gradient or without."""
    places = _places(rows, len(weights))
    for row in prange(len(weights)):
        _momentum_row(weights[row], gradient, places[row], velocity[row], lr, keep)


@kernel()
def _places(rows: np.ndarray, height: int) -> np.ndarray:
    places = np.full(height, -1)
    for place, row in enumerate(rows):
        places[row] = place
    return places


@kernel()
def _momentum_row(
    w: np.ndarray, gradient: np.ndarray, place: int, velocity: np.ndarray, lr: float, keep: float
) -> None:
    for k in range(len(w)):
        speed = f32(keep) * velocity[k] + (gradient[place, k] if place >= 0 else f32(0))
        velocity[k] = speed if abs(speed) > TINY else f32(0)
        w[k] -= f32(lr) * speed


@kernel(reorder=True)
def move_along(vectors: np.ndarray, gradient: np.ndarray, distance: float) -> None:
    """Move each vector this far along its gradient."""
    for row in range(len(vectors)):
        squares = f32(0)
        for k in range(gradient.shape[1]):
            squares += gradient[row, k] * gradient[row, k]
        scale = f32(distance / max(np.sqrt(squares), 1e-12))
        for k in range(gradient.shape[1]):
            vectors[row, k] += scale * gradient[row, k]


@kernel(reorder=True)
def cap_norms(weights: np.ndarray, most: float) -> None:
    for row in range(len(weights)):
        squares = 0.0
        for k in range(weights.shape[1]):
            squares += weights[row, k] * weights[row, k]
        if squares > most * most:
            scale = f32(most / np.sqrt(squares))
            for k in range(weights.shape[1]):
                weights[row, k] *= scale
