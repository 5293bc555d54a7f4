"""How every kernel is compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Numba's cache notices edits to a kernel's own file, but not to the kernels that it calls. So names carry them all.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(parallel: bool = False, reorder: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """`reorder` lets the compiler regroup sums, which it must do to vectorise them."""
    # NumPy's error model drops the division checks, which would keep loops from being vectorised.
    options: dict[str, Any] = {"parallel": parallel, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["fastmath"] = {"reassoc", "contract"} if reorder else False

    def compile_lazily(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_SOURCES:08x}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # No folder can be written, so each process compiles for itself.
            return numba.njit(**options)(function)

    return compile_lazily
