"""A command's logging, error messages and exit codes."""

import atexit
import gc
import getpass
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

from textcnn import stopping
from textcnn.runtime.errors import UserError

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # By default MLflow retries a dead server for four minutes a call. Uploads raise the timeout again.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def prepare(level: int = logging.INFO) -> None:
    """Set up a process. Libraries read their variables on import, so this comes first."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    _name_the_user()
    # The libraries create a million objects, and scanning those for garbage takes seconds, on import and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("textcnn")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(level)


def _name_the_user() -> None:
    """Under `docker run --user` the user may have no name, which DVC, MLflow and GitPython all ask for."""
    try:
        getpass.getuser()
    except (KeyError, OSError, ImportError):  # by platform and version of Python
        os.environ["USER"] = "unknown"


@contextmanager
def command() -> Iterator[None]:
    """Run a command, and end a user's mistake with a message and no traceback."""
    prepare()
    try:
        with stopping.on_signals():
            yield
            sys.stdout.flush()
    except stopping.Stopped as stop:
        print("Stopped.", file=sys.stderr)
        sys.exit(128 + stop.args[0])
    except BrokenPipeError:  # The reader has closed the pipe, as under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.messages:  # A file may be read twice.
            self.messages.append(message)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """What the package logs as warnings within the block, for a report to show."""
    log, recorder = logging.getLogger("textcnn"), _Recorder()
    log.addHandler(recorder)
    try:
        yield recorder.messages
    finally:
        log.removeHandler(recorder)


@cache
def import_quickly(name: str) -> ModuleType:
    """For the large libraries, where a second of start-up counts."""
    gc.disable()  # An import makes up to a million objects, and next to no garbage.
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def hides_progress() -> bool | None:
    """tqdm's `disable`. A bar shows only where the log does, and None leaves it to a terminal."""
    return None if logging.getLogger("textcnn").isEnabledFor(logging.INFO) else True


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a text cannot send escape sequences to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
