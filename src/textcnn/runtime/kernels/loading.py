"""When to load the prediction kernels. Until then, and without Numba, NumPy gives the same answers."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

# Loading Numba takes as long as NumPy needs for about this many tokens. Most of that is its import.
COMPILE_AFTER_TOKENS = 120_000


class LazyKernels:
    """A module of this package, which is imported once there is enough work to repay that."""

    def __init__(self, name: str) -> None:
        self._name, self._tokens = name, 0

    def after(self, tokens: int) -> Any:
        """The module or None, given so many more tokens of work."""
        self._tokens += tokens
        needed = COMPILE_AFTER_TOKENS // 10 if "numba" in sys.modules else COMPILE_AFTER_TOKENS
        return _import(self._name) if self._tokens >= needed else None

    def load(self) -> Any:
        return self.after(COMPILE_AFTER_TOKENS)


@cache
def _import(name: str) -> Any:
    """None without Numba, which textcnn-runtime has only as an extra."""
    return import_module(f".{name}", __package__) if find_spec("numba") else None
