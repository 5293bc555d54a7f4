"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(parallel: bool = False) -> Callable[[Callable[..., Any]], Any]:
    # NumPy's error model drops the division checks, which would keep loops from being vectorised.
    options: dict[str, Any] = {"parallel": parallel, "nogil": True, "error_model": "numpy"}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # No folder can be written, so each process compiles for itself.
            return numba.njit(**options)(function)

    return compile_lazily
