"""What belongs to the whole process in torch: its devices, its random generators and its threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from ..runtime.cores import usable_cores
from ..runtime.forks import fork_safe_lock, must_run_serially

_LOCK = fork_safe_lock()  # The generators are borrowed under it, and put back.
_CPU = torch.device("cpu")
_count_before_fork: int | None = None

# Torch starts a thread for each of the host's cores. A limit in the environment would pass on to a cluster's jobs.
if "OMP_NUM_THREADS" not in os.environ and torch.get_num_threads() > usable_cores():
    torch.set_num_threads(usable_cores())


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """An ordinary copy to CUDA would first wait for all the work that is queued there."""
    if (tensor.device.type, device.type) == ("cpu", "cuda"):
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def round_up(size: int) -> int:
    """To one of eight sizes in each doubling. cuDNN, oneDNN and MPS plan or compile anew for each shape."""
    step = 2 ** max(size.bit_length() - 4, 3)
    return -(-size // step) * step


@contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Within the block, what torch draws on the CPU and on this device depends on the seed alone."""
    accelerators = [] if device.type == "cpu" else [device]
    device_type = device.type if accelerators else "cuda"
    with _LOCK, torch.random.fork_rng(accelerators, device_type=device_type):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            torch.get_device_module(device).manual_seed(seed)
        yield


def avoid_inherited_threads() -> None:
    """After a fork, torch would wait for ever on threads that only the parent has."""
    global _count_before_fork
    if must_run_serially():
        _count_before_fork = thread_count()
        torch.set_num_threads(1)


def thread_count() -> int:
    """What work is divided by. It decides the order of sums, so a forked process keeps its parent's."""
    return _count_before_fork or torch.get_num_threads()
