"""A TextCNN's vectors in 8 bits."""

import numpy as np


def quantise(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each dimension's scale goes into the filters, so a reader only has to turn the integers into floats."""
    table = weights["embedding"]
    steps = np.maximum(np.abs(table).max(0), 1e-30) / 127
    return weights | {"embedding": np.rint(table / steps).astype(np.int8), "filters": weights["filters"] * steps}
