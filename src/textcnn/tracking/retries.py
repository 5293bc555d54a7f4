"""Calls to MLflow that wait out a passing failure, such as a rate limit or a restart."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textcnn import stopping
from textcnn.tracking.store import describe_error

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)

Action = Callable[["MlflowClient"], Any]

FIRST_DELAY_SECONDS = 1.0
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)  # MLflow gives 500 for a server that does not answer, too.


@dataclass
class Retries:
    """MLflow's own cannot be interrupted, and would wait in full for every call to a server that has died."""

    wait_seconds: float  # for how long a call is tried again
    pause_seconds: float  # for how long calls are skipped, once that was in vain
    has_failed: bool = False
    paused_until: float = 0

    def call(self, uri: str, action: Action) -> Any:
        """The action's result, or None if it failed or was skipped. It must be safe to repeat."""
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        deadline, delay = time.monotonic() + self.wait_seconds, FIRST_DELAY_SECONDS
        while not self.is_paused():
            with stopping.deferred():
                try:
                    return action(MlflowClient(uri))
                except Exception as error:
                    cause = describe_error(error)
                    may_pass = isinstance(error, MlflowException) and error.get_http_status_code() in PASSING_STATUSES
            remaining = deadline - time.monotonic()
            if not may_pass or remaining <= 0 or stopping.is_asked():
                self._give_up(cause, may_pass)
                break
            time.sleep(min(delay, remaining))
            delay *= 2
        return None

    def is_paused(self) -> bool:
        return time.monotonic() < self.paused_until

    def _give_up(self, cause: str, may_pass: bool) -> None:
        if not self.has_failed:
            log.warning("MLflow failed (%s). The run goes on, and its record there is incomplete.", cause)
        self.has_failed = True
        if may_pass:  # A refusal of one call, as of a file that is too large, says nothing of the next.
            self.paused_until = time.monotonic() + self.pause_seconds
