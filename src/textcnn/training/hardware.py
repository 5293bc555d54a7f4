"""Choosing the device and the precision."""

import getpass
import logging
import os
import re
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from pytorch_lightning.plugins import MixedPrecision

from textcnn.config.schema import Settings, TrainerSettings
from textcnn.models.registry import family_of
from textcnn.runtime.errors import require
from textcnn.training.cluster import launcher

log = logging.getLogger(__name__)

_held_locks: list[FileLock] = []


def choose_accelerator(settings: Settings) -> str:
    name: str = settings.trainer.accelerator
    if name == "auto" and torch.cuda.device_count() and not _cuda_problem():
        name = "cuda"
    elif name == "auto":  # On Apple's chips, the CPU with its shortcuts beats plain torch on the GPU.
        prefers_mps = settings.trainer.devices == 1 and not launcher() and not _has_cpu_shortcuts(settings)
        name = "mps" if prefers_mps and torch.backends.mps.is_available() else "cpu"
    if name == "cpu":
        return name
    problem = _cuda_problem() if name == "cuda" else None
    require(not problem, f"CUDA cannot be used: {problem}. Set trainer.accelerator=cpu.")
    present = torch.cuda.device_count() if name == "cuda" else int(torch.backends.mps.is_available())
    needed = 1 if launcher() else settings.trainer.devices  # A launcher may show each process its own GPU alone.
    require(
        present >= needed,
        f"trainer.devices is {needed}, but this machine has {present} of the kind {name}. "
        "Lower it, or set trainer.accelerator=cpu.",
    )
    return name


def log_device(settings: Settings) -> None:
    accelerator = choose_accelerator(settings)
    if settings.trainer.accelerator == "auto" and torch.cuda.device_count() and (problem := _cuda_problem()):
        log.warning("This machine has a GPU, but %s.", problem)
    device = {"cpu": "the CPU", "mps": "Apple's GPU (MPS)", "cuda": "CUDA"}[accelerator]
    log.info("Training on %s, in %s.", device, choose_precision(settings.trainer, accelerator))


def _has_cpu_shortcuts(settings: Settings) -> bool:
    trainer = settings.trainer
    is_plain = not (trainer.gradient_clip_val or trainer.accumulate_grad_batches > 1 or settings.optimizer.plugin)
    return trainer.kernels and is_plain and family_of(settings.model.name).has_cpu_shortcuts(settings.model)


def _cuda_problem() -> str | None:
    """`device_count` asks the driver alone, and counts cards that this torch cannot run on."""
    if not torch.cuda.is_available():
        return "torch cannot start CUDA: it is a build for CPUs, or the driver is missing or too old"
    built = [re.match(r"(sm|compute)_(\d+)(\d)", name) for name in torch.cuda.get_arch_list()]
    targets = [(match[1], (int(match[2]), int(match[3]))) for match in built if match]  # None under ROCm.
    for index in range(torch.cuda.device_count() if targets else 0):
        card = torch.cuda.get_device_capability(index)
        # Machine code runs on later cards of its own generation, and PTX on any later card.
        if not any(version <= card and (kind == "compute" or version[0] == card[0]) for kind, version in targets):
            return f"this build of torch has no code for GPU {index}, of compute capability {card[0]}.{card[1]}"
    return None


@cache
def claim_gpu() -> int:
    """The GPU that the fewest of this user's runs have claimed, so that a sweep's parallel jobs spread out.

    A claim is a lock on a file, which ends with the process however it ends.
    """
    gpus = torch.cuda.device_count()
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    names = names if len(names) == gpus else list(map(str, range(gpus)))
    for turn in count():
        for index, name in enumerate(names):
            lock = FileLock(Path(tempfile.gettempdir(), f"textcnn-{getpass.getuser()}-gpu-{name}-{turn}.lock"))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            _held_locks.append(lock)
            return index
    raise AssertionError("unreachable")


def choose_precision(settings: TrainerSettings, accelerator: str) -> str:
    if settings.precision != "auto":
        return settings.precision
    if accelerator != "cuda":
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"


def precision_plugins(precision: str, accelerator: str) -> list[MixedPrecision]:
    """On its own, Lightning turns a CPU's fp16 into bf16."""
    if (precision, accelerator) == ("16-mixed", "cpu"):
        return [MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))]
    return []
