"""Arrays that are computed once on a machine. Nothing that depends on a user's texts may go here."""

import hashlib
import logging
from collections.abc import Callable

import numpy as np

from textcnn.downloads.cache import cache_folder
from textcnn.runtime.files import whole_file

log = logging.getLogger(__name__)

VERSION = 2  # Raise it when a change to the code changes a cached array.


def cached_array(key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The result of `compute`. The repr of `key` must cover everything that it depends on."""
    digest = hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()
    path = cache_folder() / "encoded" / f"{digest[:16]}.npy"
    if path.is_file():
        return np.load(path)
    array = compute()
    try:
        with whole_file(path) as partial, partial.open("wb") as file:
            np.save(file, array)
    except OSError as error:
        log.warning("Could not cache the vectors (%s). Set TEXTCNN_CACHE to a folder that can be written.", error)
    return array
