"""Torch's random generators belong to the whole process. These are borrowed under a lock, and put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..runtime.forks import fork_safe_lock

_LOCK = fork_safe_lock()
_CPU = torch.device("cpu")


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
