"""How every kernel is compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ..forks import must_run_serially


class _QuickCache(FunctionCache):
    """Numba's own first imports all of its compiler, and SciPy: half a second that cached code does not need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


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
        threaded = _compile_lazily(function, True, reorder, inline)
        return lambda *args: serial(*args) if must_run_serially() else threaded(*args)

    return decorate


def _compile_lazily(function: Callable[..., Any], parallel: bool, reorder: bool, inline: bool) -> Any:
    # NumPy's error model drops the division checks, which would keep loops from being vectorised.
    options: dict[str, Any] = {"parallel": parallel, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["fastmath"] = {"reassoc", "contract"} if reorder else False
    options["inline"] = "always" if inline else "never"
    # Numba caches by name. It notices edits to a kernel's own file, but not to its options or the kernels it calls.
    checksum = _checksum(Path(function.__code__.co_filename).parent)
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__qualname__}_{'parallel' if parallel else 'serial'}_{checksum:08x}"
    compiled: Any = numba.njit(**options)(renamed)
    with suppress(RuntimeError):  # No folder can be written, so each process compiles for itself.
        compiled._cache = _QuickCache(renamed)
    return compiled
