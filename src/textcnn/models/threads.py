"""Torch's threads, which a forked process does not have."""

import torch

from ..runtime.forks import must_run_serially

_count_before_fork: int | None = None


def avoid_inherited_threads() -> None:
    """After a fork, torch would wait for ever on threads that only the parent has."""
    global _count_before_fork
    if must_run_serially():
        _count_before_fork = thread_count()
        torch.set_num_threads(1)


def thread_count() -> int:
    """What work is divided by. It decides the order of sums, so a forked process keeps its parent's."""
    return _count_before_fork or torch.get_num_threads()
