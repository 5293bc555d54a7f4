"""Compiled kernels on disk, in the folders that Numba would use.

Numba's own cache does not read a folder that it cannot write, such as an image's under another user. It fails on a
damaged file or a full disk. And it first imports all of its compiler, and SciPy, which takes half a second.
"""

import hashlib
import pickle
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from ..files import whole_file


class KernelCache(caching.NullCache):
    """A file for each signature and kind of processor. The function's name must change whenever its code does."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """From the first folder that has a sound copy. Numba compiles the kernel if this returns None."""
        rtsys.initialize(context)
        for path in self._paths(signature, context.codegen()):
            try:
                content = zlib.decompress(path.read_bytes())  # Its checksum keeps damaged machine code from running.
            except (OSError, zlib.error):
                continue
            saved_signature, compiled = pickle.loads(content)
            if saved_signature == signature:  # Two types may have one name.
                return CompileResult._rebuild(context, *compiled)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """To the first folder that takes it. If none does, each process compiles for itself."""
        if compiled.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        content = zlib.compress(serialize.dumps((signature, compiled._reduce())), level=1)
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                with whole_file(path) as partial:
                    partial.write_bytes(content)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        function = self._function
        key = function.__module__, signature, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag
        name = f"{function.__qualname__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.kernel"
        locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            locators.insert(0, caching.UserProvidedCacheLocator)
        return [Path(locator(function, function.__code__.co_filename).get_cache_path(), name) for locator in locators]
