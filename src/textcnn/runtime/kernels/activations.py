"""The activations in NumPy: each function f(x), and its slope from x and f(x)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Activation(NamedTuple):
    value: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray, np.ndarray], np.ndarray]


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -x))


ACTIVATIONS = {
    "relu": Activation(lambda x: np.maximum(x, 0), lambda x, y: x > 0),
    "tanh": Activation(np.tanh, lambda x, y: 1 - y * y),
    "sigmoid": Activation(sigmoid, lambda x, y: y * (1 - y)),
    "softplus": Activation(lambda x: np.logaddexp(x, 0), lambda x, y: sigmoid(x)),
    "cube": Activation(lambda x: x * x * x, lambda x, y: 3 * x * x),
    "tanh_cube": Activation(lambda x: np.tanh(x * x * x + x), lambda x, y: (1 - y * y) * (3 * x * x + 1)),
    "identity": Activation(lambda x: x, lambda x, y: np.ones_like(x)),
}
