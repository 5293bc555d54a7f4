"""What keeps a process sound after `fork`, which copies locks and thread pools but none of their threads."""

from __future__ import annotations

import os
import sys
import threading
from weakref import WeakSet

_locks: WeakSet[threading.RLock] = WeakSet()
_locks_guard = threading.RLock()
_held: list[threading.RLock] = []


def fork_safe_lock() -> threading.RLock:
    """A lock that a fork waits for, so that the child finds it free and what it guards whole. Never nest two."""
    lock = threading.RLock()
    with _locks_guard:
        _locks.add(lock)
    return lock


def must_run_serially() -> bool:
    """Whether this is a child of a process that may have started OpenMP threads. Using them would hang or abort."""
    return _inherited_thread_pools


def _before_fork() -> None:
    _locks_guard.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _after_fork() -> None:
    while _held:
        _held.pop().release()
    _locks_guard.release()


def _after_fork_in_child() -> None:
    global _inherited_thread_pools
    _inherited_thread_pools = _may_have_thread_pools()
    _after_fork()


def _may_have_thread_pools() -> bool:
    return "torch" in sys.modules or "numba" in sys.modules


def _is_forked_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork")


# A pool's worker may be the first to import this package, when its fork is already past.
_inherited_thread_pools = _is_forked_worker() and _may_have_thread_pools()

if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
