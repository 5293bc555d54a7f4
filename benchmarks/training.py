"""The recommended recipe on MR, against the first release and against plain PyTorch."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.plain import pad
from benchmarks.released import current_environment, released_environment
from benchmarks.step_timer import BATCH
from benchmarks.workload import Table, mr, read_rows

COMMAND = (sys.executable, "-m", "textcnn", "train", "dataset=mr", "experiment=recommended", "output=run")
ON_CPU = "trainer.accelerator=cpu"
ROUNDS = 2
PEER_STEPS = 12


def measure() -> Table:
    ours, released = current_environment(), released_environment()
    gpus = ["trainer.accelerator=cuda"] if torch.cuda.is_available() else []
    # These come first, since they also fill the caches.
    [released_step] = _steps(released, ON_CPU)
    kernels, plain, *on_gpu = _steps(ours, ON_CPU, f"{ON_CPU} trainer.kernels=false", *gpus)
    peer = _peer_step(kernels, "cpu")

    runs = [(_command(ours), _command(released)) for _ in range(ROUNDS)]
    now, before = (median(seconds) for seconds in zip(*runs, strict=True))
    with ThreadPoolExecutor() as pool:
        shared = max(pool.map(_command, [ours, ours]))

    table = [
        ["The recipe on MR", "textcnn", "Against", "Its time", "textcnn takes"],
        _row("The whole command", now, "The first release", before),
        _row("Two commands at once", shared, "One after the other", 2 * now),
        _row("A step on the kernels", kernels["seconds"], "The first release's kernels", released_step["seconds"]),
        _row("A step on the kernels", kernels["seconds"], "Plain PyTorch", peer),
        _row("A step in plain torch", plain["seconds"], "The first release's kernels", released_step["seconds"]),
        _row("A step in plain torch", plain["seconds"], "Plain PyTorch", peer),
    ]
    for step in on_gpu:
        name = f"A step on the {torch.cuda.get_device_name()}, {BATCH / step['seconds']:,.0f} texts a second"
        table.append(_row(name, step["seconds"], "Plain PyTorch there", _peer_step(kernels, "cuda")))
    return table


def _row(name: str, ours: float, peer_name: str, peer: float) -> list[str]:
    times = [f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms" for seconds in (ours, peer)]
    return [name, times[0], peer_name, times[1], f"{ours / peer:.2f}x"]


def _command(environment: dict[str, str]) -> float:
    """In an empty folder, so that creating the MLflow store counts too."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run([*COMMAND, ON_CPU], cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds


def _steps(environment: dict[str, str], *variants: str) -> list[dict[str, Any]]:
    rows = read_rows("mr")
    data = json.dumps([[row.text for row in rows], [row.labels[0] for row in rows]])
    command = [sys.executable, "-P", str(Path(__file__).with_name("step_timer.py")), *variants]
    done = subprocess.run(command, env=environment, input=data, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


class _Peer(nn.Module):
    """The recipe's network as most tutorials would write it."""

    def __init__(self, table: list[int], regions: list[tuple[int, int]]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(*table, padding_idx=0)
        self.convolutions = nn.ModuleList(nn.Conv1d(table[1], count, width) for width, count in regions)
        self.output = nn.Sequential(nn.Dropout(0.2), nn.Linear(sum(count for _, count in regions), 2))

    def forward(self, x: Tensor) -> Tensor:
        return self.output(torch.cat([layer(x.transpose(1, 2)).amax(2).tanh() for layer in self.convolutions], 1))


def _peer_step(sizes: dict[str, Any], device: str) -> float:
    """Adversarial training with fused Adam in a bare loop, padded to each batch's longest text."""
    network = _Peer(sizes["table"], sizes["regions"]).to(device)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    examples, rng = mr()[0].examples, np.random.default_rng(0)
    steps = PEER_STEPS if device == "cpu" else 500
    batches = []
    for _ in range(steps):
        batch = examples.take(rng.choice(len(examples), BATCH))
        texts = [text.tolist() for text in np.split(batch.texts.ids + 1, batch.texts.offsets[1:-1])]
        batches.append((pad(texts).to(device), torch.from_numpy(batch.targets).to(device)))
    for _ in range(2):  # The first time warms up.
        start = time.perf_counter()
        for ids, labels in batches:
            x = network.embedding(ids)
            [gradient] = torch.autograd.grad(functional.cross_entropy(network(x), labels), x)
            loss = functional.cross_entropy(network(x + 0.06 * functional.normalize(gradient, dim=2)), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()  # Waits for a GPU.
    return (time.perf_counter() - start) / steps
