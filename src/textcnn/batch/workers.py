"""A function over a stream of batches, on every core. In processes, since tokenizers and JSON hold the GIL."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from textcnn.runtime.cores import usable_cores
from textcnn.runtime.errors import UserError

if TYPE_CHECKING:
    from concurrent.futures import Executor

Batch = TypeVar("Batch")
Result = TypeVar("Result")

ALONE_SECONDS = 0.15  # A short job starts no process, and a long one's processes inherit warm caches.
MAX_DEFAULT_JOBS = 16  # One process cannot read and write for more.

_function: Callable[[Any], Any]  # of a worker


def default_jobs() -> int:
    return min(usable_cores(), MAX_DEFAULT_JOBS)


def map_batches(function: Callable[[Batch], Result], batches: Iterable[Batch], jobs: int) -> Iterator[Result]:
    """In order, with only a few batches in memory."""
    remaining, startup_seconds = iter(batches), time.process_time()
    for batch in remaining:
        if jobs > 1 and _repays_workers(time.process_time() - startup_seconds, startup_seconds, jobs):
            yield from _map_in_processes(function, chain([batch], remaining), jobs)
        else:
            yield function(batch)


def _repays_workers(seconds_alone: float, startup_seconds: float, jobs: int) -> bool:
    """The job's length is not known, so workers start once it has taken as long as starting them would."""
    if seconds_alone <= ALONE_SECONDS:
        return False
    import multiprocessing

    # Under spawn, as on macOS and Windows, each worker repeats this process's start: Python, the model and the kernels.
    return multiprocessing.get_start_method() == "fork" or seconds_alone > jobs * startup_seconds


def _map_in_processes(function: Callable[[Batch], Result], batches: Iterable[Batch], jobs: int) -> Iterator[Result]:
    from concurrent.futures.process import BrokenProcessPool

    pool = _create_pool(function, jobs)
    if pool is None:
        yield from map(function, batches)
        return
    pending: deque[Any] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_call, batch))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except BrokenProcessPool as error:
        raise UserError("A worker process was killed, perhaps for lack of memory. Try a lower --jobs.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _create_pool(function: Callable[[Any], Any], jobs: int) -> "Executor | None":
    """None without POSIX semaphores, as on AWS Lambda or in a container that has no /dev/shm."""
    from concurrent.futures import ProcessPoolExecutor

    try:
        return ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(function,))
    except (NotImplementedError, OSError):
        return None


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends its workers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent()


def exit_with_parent() -> None:
    """A pool's workers would otherwise outlive a parent that is killed."""
    from multiprocessing import parent_process

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    if parent := parent_process():
        threading.Thread(target=watch, args=(parent,), daemon=True).start()


def _call(batch: Any) -> Any:
    return _function(batch)
