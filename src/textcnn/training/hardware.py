"""Choosing the device and the precision."""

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
from textcnn.runtime.errors import UserError, require
from textcnn.training.cluster import launch, launcher
from textcnn.training.steps.choice import has_cpu_shortcuts

log = logging.getLogger(__name__)

BF16_CAPABILITY = (8, 0)  # Ampere

_held_locks: list[FileLock] = []


def choose_accelerator(settings: Settings) -> str:
    name: str = settings.trainer.accelerator
    if name == "auto" and usable_gpus():
        name = "cuda"
    elif name == "auto":  # On Apple's chips, the CPU with its shortcuts beats plain torch on the GPU.
        prefers_mps = settings.trainer.devices == 1 and not launcher() and not has_cpu_shortcuts(settings)
        name = "mps" if prefers_mps and torch.backends.mps.is_available() else "cpu"
    if name == "cpu":
        return name
    if name == "cuda" and not usable_gpus():
        raise UserError(f"CUDA cannot be used: {_cuda_problem()}. Set trainer.accelerator=cpu.")
    present = len(usable_gpus()) if name == "cuda" else int(torch.backends.mps.is_available())
    needed = settings.trainer.devices
    if launched := launch():  # A launcher may show each process its own GPU alone.
        needed = min(launched.processes_per_machine, torch.cuda.device_count()) if name == "cuda" else 1
    require(
        present >= needed,
        f"The run needs {needed} devices of the kind {name}, and this machine has {present} that torch can use. "
        "Lower trainer.devices or the launcher's number of processes, or set trainer.accelerator=cpu.",
    )
    return name


def log_device(settings: Settings) -> None:
    accelerator = choose_accelerator(settings)
    wants_cuda = settings.trainer.accelerator in ("auto", "cuda")
    if wants_cuda and len(usable_gpus()) < torch.cuda.device_count():
        log.warning("A GPU of this machine is left out: %s.", _cuda_problem())
    device = {"cpu": "the CPU", "mps": "Apple's GPU (MPS)", "cuda": "CUDA"}[accelerator]
    log.info("Training on %s, in %s.", device, choose_precision(settings.trainer, accelerator))


def usable_gpus() -> list[int]:
    """`device_count` asks the driver alone, and counts cards that this torch cannot run on."""
    if not torch.cuda.is_available():
        return []
    return [index for index in range(torch.cuda.device_count()) if _has_code_for(index)]


def _has_code_for(gpu: int) -> bool:
    built = [re.match(r"(sm|compute)_(\d+)(\d)", name) for name in torch.cuda.get_arch_list()]
    targets = [(match[1], (int(match[2]), int(match[3]))) for match in built if match]
    if not targets:  # as under ROCm
        return True
    card = torch.cuda.get_device_capability(gpu)
    # Machine code runs on later cards of its own generation, and PTX on any later card.
    return any(version <= card and (kind == "compute" or version[0] == card[0]) for kind, version in targets)


def _cuda_problem() -> str:
    """Why some GPU is not among the usable ones."""
    if not torch.cuda.is_available():
        return "torch cannot start CUDA: it is a build for CPUs, or the driver is missing or too old"
    gpu = next(index for index in range(torch.cuda.device_count()) if not _has_code_for(index))
    major, minor = torch.cuda.get_device_capability(gpu)
    return f"this build of torch has no code for GPU {gpu}, of compute capability {major}.{minor}"


@cache
def claim_gpu() -> int:
    """The usable GPU that the fewest of this user's runs have claimed, so that a sweep's parallel jobs spread out.

    A claim is a lock on a file, which ends with the process however it ends.
    """
    # A container's user may have no name. On Windows, each user has a temporary folder of their own.
    user = os.getuid() if hasattr(os, "getuid") else ""
    gpus = torch.cuda.device_count()
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    names = names if len(names) == gpus else list(map(str, range(gpus)))
    for turn in count():
        for index in usable_gpus():
            lock = FileLock(Path(tempfile.gettempdir(), f"textcnn-{user}-gpu-{names[index]}-{turn}.lock"))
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
    # The processes of one run must agree. `is_bf16_supported` asks only the current GPU, which may not be among theirs.
    gpus = [claim_gpu()] if settings.devices == 1 and not launcher() else usable_gpus()
    have_bf16 = torch.version.hip or all(torch.cuda.get_device_capability(gpu) >= BF16_CAPABILITY for gpu in gpus)
    return "bf16-mixed" if have_bf16 else "16-mixed"


def precision_plugins(precision: str, accelerator: str) -> list[MixedPrecision]:
    """On its own, Lightning turns a CPU's fp16 into bf16."""
    if (precision, accelerator) == ("16-mixed", "cpu"):
        return [MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))]
    return []
