"""A process that makes a command's calls to MLflow.

Importing MLflow and creating its store take seconds. Here they pass on another core while the command imports torch.
Every call is waited for, so nothing else differs from making it in place.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from subprocess import PIPE, Popen
from typing import Any, TypeVar

import cloudpickle

from textcnn import console
from textcnn.runs.imports import import_quickly
from textcnn.runtime.errors import UserError
from textcnn.tracking import store

Result = TypeVar("Result")

_idle_process: Any = None


@contextmanager
def started() -> Iterator[None]:
    """Within the block, `call` goes to the process."""
    global _idle_process
    if sys.modules.get("mlflow"):  # There is no import left to save.
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # In a session of its own, so that it outlasts a Ctrl-C and can end the run.
    process = _idle_process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True)
    try:
        yield
    finally:
        _idle_process = None
        process.kill()
        process.communicate()


def call(function: Callable[[], Result]) -> Result:
    """Its result should be plain data, or this process would import MLflow to read it."""
    global _idle_process
    # A call that is cut short leaves its answer unread. The process is then given up, and later calls run here.
    process, _idle_process = _idle_process, None
    if process is None:
        return function()
    try:
        process.stdin.write(cloudpickle.dumps(function))
        process.stdin.flush()
        result, error = pickle.load(process.stdout)
    except (EOFError, OSError) as cause:
        raise UserError("The process that calls MLflow has died.") from cause
    _idle_process = process
    if error is not None:
        raise UserError(error)
    return result


def _serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # A cluster signals every process of a job.
        signal.signal(number, signal.SIG_IGN)
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not get among the answers.
    console.prepare()
    import_quickly("mlflow.pyfunc")
    if not store.is_remote(uri := store.tracking_uri()):
        with suppress(UserError):  # The command's own call meets the same fault, and reports it.
            store.connect(uri)
    with suppress(EOFError, BrokenPipeError), os.fdopen(answers, "wb") as pipe:  # until the command ends, or is killed
        while True:
            function = pickle.load(sys.stdin.buffer)
            answer: tuple[Any, str | None]
            try:
                answer = function(), None
            except UserError as error:
                answer = None, str(error)
            pickle.dump(answer, pipe)
            pipe.flush()


if __name__ == "__main__":
    _serve()
