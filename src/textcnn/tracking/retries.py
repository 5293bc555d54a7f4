"""Calls to MLflow that wait out a passing failure, such as a rate limit or a restart."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from textcnn import stopping
from textcnn.runtime.errors import UserError
from textcnn.tracking import process as mlflow_process
from textcnn.tracking.store import describe_error

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)

Action = Callable[["MlflowClient"], Any]

FIRST_DELAY_SECONDS = 1.0
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)  # MLflow gives 500 for a server that does not answer, too.


class _Failure(NamedTuple):
    cause: str
    may_pass: bool


@dataclass
class Retries:
    """MLflow's own cannot be interrupted, and would wait in full for every call to a server that has died."""

    wait_seconds: float  # for how long a call is tried again
    pause_seconds: float  # for how long calls are skipped, once that was in vain
    has_failed: bool = False
    paused_until: float = 0

    def call(self, uri: str, action: Action) -> Any:
        """The action's result, or None if it failed or was skipped. It must be safe to repeat."""
        if self.is_paused():
            return None
        deadline, delay = time.monotonic() + self.wait_seconds, FIRST_DELAY_SECONDS
        while isinstance(result := _attempt(uri, action), _Failure):
            remaining = deadline - time.monotonic()
            if not result.may_pass or remaining <= 0 or stopping.is_asked():
                self._give_up(result)
                return None
            time.sleep(min(delay, remaining))
            delay *= 2
        return result

    def is_paused(self) -> bool:
        return time.monotonic() < self.paused_until

    def _give_up(self, failure: _Failure) -> None:
        if not self.has_failed:
            log.warning("MLflow failed (%s). The run goes on, and its record there is incomplete.", failure.cause)
        self.has_failed = True
        if failure.may_pass:  # A refusal of one call, as of a file that is too large, says nothing of the next.
            self.paused_until = time.monotonic() + self.pause_seconds


@stopping.deferred()
def _attempt(uri: str, action: Action) -> Any:
    try:
        return mlflow_process.call(partial(_with_client, uri, action))
    except UserError as error:  # That process has died, and the next call is made in this one.
        return _Failure(str(error), may_pass=True)


def _with_client(uri: str, action: Action) -> Any:
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    try:
        return action(MlflowClient(uri))
    except Exception as error:
        may_pass = isinstance(error, MlflowException) and error.get_http_status_code() in PASSING_STATUSES
        return _Failure(describe_error(error), may_pass)
