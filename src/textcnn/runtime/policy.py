"""When a model answers, and when it abstains."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Policy:
    """What `textcnn calibrate` chose. A text is answered if it reaches both thresholds."""

    precision: float  # the target that it was chosen for
    min_probability: float
    min_scope: float | None = None  # of `in_scope`

    def accepts(self, confidence: np.ndarray, scope: np.ndarray | None) -> np.ndarray:
        is_sure = confidence >= self.min_probability
        return is_sure if self.min_scope is None or scope is None else is_sure & (scope >= self.min_scope)
