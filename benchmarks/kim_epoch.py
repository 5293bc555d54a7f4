"""An epoch on MR with Kim's settings, validation included: ours through Lightning, the peer in a bare loop."""

from functools import partial

import numpy as np
import torch
from torch.nn import functional

from benchmarks.plain import PlainTextCNN, pad
from benchmarks.workload import Table, medians, mr, timed, with_trainer
from textcnn.training.corpus import Examples
from textcnn.training.learn import learn

BATCH = 50


def measure() -> Table:
    seconds = medians(
        3,
        peer=timed(partial(_plain_epoch, *_plain_setup("cpu"))),
        kernels=partial(_our_epoch, max_epochs=5),
        packed=partial(_our_epoch, max_epochs=1, kernels=False),
    )
    rows = [
        _row("CPU, compiled kernels", seconds["kernels"], seconds["peer"]),
        _row("CPU, `trainer.kernels=false`", seconds["packed"], seconds["peer"]),
    ]
    if torch.cuda.is_available():
        peer = timed(partial(_plain_epoch, *_plain_setup("cuda")))
        on_gpu = medians(3, peer=peer, ours=partial(_our_epoch, max_epochs=5, accelerator="cuda"))
        rows.append(_row(torch.cuda.get_device_name(), on_gpu["ours"], on_gpu["peer"]))
    return [["An epoch", "textcnn", "Plain PyTorch", "Ratio"], *rows]


def _row(name: str, ours: float, peer: float) -> list[str]:
    return [name, f"{ours:.3f} s", f"{peer:.2f} s", f"{peer / ours:.1f}x"]


def _our_epoch(**trainer: object) -> float:
    summary = learn(*mr(), with_trainer(**trainer)).summary
    return summary.train_seconds / len(summary.history)


def _batches(rows: np.ndarray) -> list[Examples]:
    order = np.random.default_rng(0).permutation(rows)
    return [mr()[0].examples.take(order[start : start + BATCH]) for start in range(0, len(order), BATCH)]


def _plain_setup(device: str) -> tuple:
    corpus, split = mr()
    # The same vocabulary as ours: the training rows' words.
    known = np.unique(corpus.examples.take(split.train).texts.ids)
    new_ids = np.zeros(len(corpus.words), np.int64)
    new_ids[known] = np.arange(1, len(known) + 1)

    def tensors(batch: Examples) -> tuple[torch.Tensor, torch.Tensor]:
        texts = np.split(new_ids[batch.texts.ids], batch.texts.offsets[1:-1])
        return pad([text.tolist() for text in texts]).to(device), torch.from_numpy(batch.targets).to(device)

    network = PlainTextCNN(len(known)).to(device)
    optimizer = torch.optim.Adadelta(network.parameters(), rho=0.95, eps=1e-6)
    return network, optimizer, *(list(map(tensors, _batches(rows))) for rows in (split.train, split.validation))


def _plain_epoch(network: PlainTextCNN, optimizer: torch.optim.Optimizer, train: list, validation: list) -> int:
    network.train()
    for ids, labels in train:
        optimizer.zero_grad()
        functional.cross_entropy(network(ids), labels).backward()
        optimizer.step()
    network.eval()
    with torch.no_grad():
        return sum(int((network(ids).argmax(1) == labels).sum()) for ids, labels in validation)
