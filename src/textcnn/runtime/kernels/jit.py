"""How every kernel is compiled."""

import os
import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from ..forks import must_run_serially
from .cache import KernelCache

# Numba's workqueue aborts when two threads use it at once. A forked child runs serially, and never takes this.
_thread_pool_lock = threading.Lock()


@cache
def _checksum(folder: Path) -> int:
    """Of the kernels in the folder, and of those here, which they may call."""
    paths = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def kernel(parallel: bool = False, reorder: bool = False, inline: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """`reorder` lets the compiler regroup sums, which it must do to vectorise them.

    `inline` spares a small helper the counting of references to its arrays.

    A `parallel` kernel can be called from Python only, and not from another kernel.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        serial = _compile_lazily(function, False, reorder, inline)
        if not parallel:
            return serial
        _avoid_second_openmp()
        threaded = _compile_lazily(function, True, reorder, inline)

        def call(*args: Any) -> Any:
            if must_run_serially():
                return serial(*args)
            with _thread_pool_lock:
                return threaded(*args)

        return call

    return decorate


def _avoid_second_openmp() -> None:
    """On macOS, torch and scikit-learn each bring a copy of OpenMP, and Numba crashes when it uses one beside them."""
    if sys.platform == "darwin":
        os.environ.setdefault("NUMBA_THREADING_LAYER_PRIORITY", "tbb workqueue omp")
        numba.config.reload_config()


def _compile_lazily(function: Callable[..., Any], parallel: bool, reorder: bool, inline: bool) -> Any:
    # NumPy's error model drops the division checks, which would keep loops from being vectorised.
    options: dict[str, Any] = {"parallel": parallel, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["fastmath"] = {"reassoc", "contract"} if reorder else False
    options["inline"] = "always" if inline else "never"
    # The cache goes by name, so the name changes with the kernel's source and with that of the kernels it calls.
    checksum = _checksum(Path(function.__code__.co_filename).parent)
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__qualname__}_{'parallel' if parallel else 'serial'}_{checksum:08x}"
    compiled: Any = numba.njit(**options)(renamed)
    compiled._cache = KernelCache(renamed)
    return compiled
