"""Each text's likeliest labels."""

from typing import Any

import numpy as np


def top_labels(classes: np.ndarray, probabilities: np.ndarray, count: int) -> list[list[dict[str, Any]]]:
    best = np.argsort(-probabilities, kind="stable")[:, :count]
    labels, shares = classes[best], np.take_along_axis(probabilities, best, 1).round(6)
    return [
        [{"label": label, "probability": share} for label, share in zip(*row, strict=True)]
        for row in zip(labels.tolist(), shares.tolist(), strict=True)
    ]
