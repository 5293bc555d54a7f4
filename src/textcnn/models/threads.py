"""Torch's threads, which a forked process does not have, and a container may have no time for."""

import os

import torch

from ..runtime.cores import usable_cores
from ..runtime.forks import must_run_serially

_count_before_fork: int | None = None

# Torch starts a thread for each of the host's cores. A limit in the environment would pass on to a cluster's jobs.
if "OMP_NUM_THREADS" not in os.environ and torch.get_num_threads() > usable_cores():
    torch.set_num_threads(usable_cores())


def avoid_inherited_threads() -> None:
    """After a fork, torch would wait for ever on threads that only the parent has."""
    global _count_before_fork
    if must_run_serially():
        _count_before_fork = thread_count()
        torch.set_num_threads(1)


def thread_count() -> int:
    """What work is divided by. It decides the order of sums, so a forked process keeps its parent's."""
    return _count_before_fork or torch.get_num_threads()
