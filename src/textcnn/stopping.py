"""Ctrl-C and SIGTERM.

A signal raises `Stopped` wherever the program is, and a library may then wrap it in an error of its own, or lose it.
So the signal is also remembered, and `check` raises it again.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_received: list[int] = []
_deferrals = 0


class Stopped(BaseException):
    """Not a KeyboardInterrupt, which Lightning would turn into exit status 1."""


@contextmanager
def on_signals() -> Iterator[None]:
    """A signal ends the block with `Stopped`, whose argument is the signal's number."""
    handlers = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    # Python prints, and then drops, what is raised within a finaliser.
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if isinstance(lost.exc_value, Stopped) else report(lost)
    try:
        yield
    except Exception:
        check()
        raise
    finally:
        _received.clear()
        sys.unraisablehook = report
        for number, handler in handlers.items():
            signal.signal(number, handler)


def is_asked() -> bool:
    return bool(_received)


def check() -> None:
    """Raise `Stopped` if a signal has come, unless that is already under way."""
    if _received and not isinstance(sys.exception(), Stopped):
        raise Stopped(_received[0])


@contextmanager
def deferred() -> Iterator[None]:
    """A first signal waits for the block's end. A second one does not."""
    global _deferrals
    _deferrals += 1
    try:
        yield
    finally:
        _deferrals -= 1
    if not _deferrals:
        check()


def _stop(number: int, _: FrameType | None) -> None:
    _received.append(number)
    if not _deferrals or len(_received) > 1:
        raise Stopped(number)
