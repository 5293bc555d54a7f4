"""Retrying a request after a transient failure."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar

from textcnn.runtime.errors import root_cause

log = logging.getLogger(__name__)

Result = TypeVar("Result")

WAIT_SECONDS = (0.5, 2.0, 8.0)  # before each retry
MAX_RETRY_AFTER_SECONDS = 60


def with_retries(request: Callable[[], Result]) -> Result:
    """Call `request`, and call it again after HTTP 408, 429 or 5xx, or a connection that drops or stalls.

    A host that cannot be reached at all fails at once, so that a machine without a network does not wait.
    """
    for wait in WAIT_SECONDS:
        try:
            return request()
        except Exception as error:
            if not _is_transient(error):
                raise
            seconds = max(wait, _retry_after(error))
            log.info("The request failed (%s). Trying again in %g s.", root_cause(error), seconds)
        time.sleep(seconds)
    return request()


def _is_transient(error: BaseException | None) -> bool:
    import httpx2  # the hub's client
    import urllib3.exceptions  # under requests

    interruptions = (
        ConnectionResetError,
        httpx2.ReadError,
        httpx2.ReadTimeout,
        httpx2.RemoteProtocolError,
        urllib3.exceptions.ProtocolError,
        urllib3.exceptions.ReadTimeoutError,
    )
    while error is not None:  # The libraries wrap each other's errors.
        if (response := _response(error)) is not None:
            return response.status_code in (408, 429) or response.status_code >= 500
        if isinstance(error, interruptions):
            return True
        error = error.__cause__ or error.__context__
    return False


def _retry_after(error: Exception) -> int:
    """The seconds that the server asks a client to wait."""
    response = _response(error)
    seconds = "" if response is None else response.headers.get("Retry-After", "")
    return min(int(seconds), MAX_RETRY_AFTER_SECONDS) if seconds.isdecimal() else 0


def _response(error: BaseException) -> Any:
    return getattr(error, "response", None)
