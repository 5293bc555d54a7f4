"""Choosing the device and the precision."""

from typing import Any

import torch
from pytorch_lightning.plugins import MixedPrecision

from textcnn.config.schema import TrainerSettings
from textcnn.runtime.errors import require


def choose_accelerator(settings: TrainerSettings) -> str:
    devices = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    name: str = settings.accelerator
    if name == "auto":
        name = "cuda" if devices["cuda"] else "mps" if devices["mps"] >= settings.devices else "cpu"
    require(
        devices.get(name, settings.devices) >= settings.devices,
        f"trainer.devices is {settings.devices}, but this machine has {devices.get(name)} of the kind {name}. "
        "Lower it, or set trainer.accelerator=cpu.",
    )
    return name


def choose_precision(settings: TrainerSettings, accelerator: str) -> str:
    if settings.precision != "auto":
        return settings.precision
    if accelerator != "cuda":
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"


def precision_arguments(precision: str, accelerator: str) -> dict[str, Any]:
    """For Lightning's Trainer, which on its own turns a CPU's fp16 into bf16."""
    if (precision, accelerator) == ("16-mixed", "cpu"):
        return {"plugins": [MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))]}
    return {"precision": precision}
