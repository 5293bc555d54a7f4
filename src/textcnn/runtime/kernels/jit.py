"""How every kernel is compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


@cache
def _checksum(folder: Path) -> int:
    """Of the kernels in the folder, and of those here, which they may call."""
    paths = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def kernel(parallel: bool = False, reorder: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """`reorder` lets the compiler regroup sums, which it must do to vectorise them."""
    # NumPy's error model drops the division checks, which would keep loops from being vectorised.
    options: dict[str, Any] = {"parallel": parallel, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["fastmath"] = {"reassoc", "contract"} if reorder else False

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba's cache notices edits to a kernel's own file, but not to the kernels that it calls.
        function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # No folder can be written, so each process compiles for itself.
            return numba.njit(**options)(function)

    return compile_lazily
