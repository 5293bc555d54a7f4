"""Loading the prediction kernels in a process that does nothing but predict."""

import sys

from textcnn.runtime.predictor import Predictor

_UNUSED = "scipy.linalg.cython_blas"  # Numba would spend a third of its start on it.


def load_kernels(model: Predictor) -> None:
    sys.modules.setdefault(_UNUSED, None)  # type: ignore[arg-type]
    try:
        model.warm_up(words=0)
    finally:
        if sys.modules.get(_UNUSED) is None:
            sys.modules.pop(_UNUSED, None)
