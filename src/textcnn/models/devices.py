"""What keeps a GPU busy: the host never waits for it, and it meets few shapes."""

import torch
from torch import Tensor


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """An ordinary copy to CUDA would first wait for all the work that is queued there."""
    if (tensor.device.type, device.type) == ("cpu", "cuda"):
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def round_up(size: int) -> int:
    """To one of eight sizes in each doubling. cuDNN, oneDNN and MPS plan or compile anew for each shape."""
    step = 2 ** max(size.bit_length() - 4, 3)
    return -(-size // step) * step
