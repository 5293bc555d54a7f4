"""Keeping the warnings that a command logs, for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.messages:  # A file may be read twice.
            self.messages.append(message)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    log, recorder = logging.getLogger("textcnn"), _Recorder()
    log.addHandler(recorder)
    try:
        yield recorder.messages
    finally:
        log.removeHandler(recorder)
