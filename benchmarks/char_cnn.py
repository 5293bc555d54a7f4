"""A training step of the small char-CNN on ag_news_small: length 1,014, batch 128, the paper's SGD."""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.workload import Table, medians, read_rows, timed, to_corpus
from textcnn.config.schema import EmbeddingSettings, OptimizerSettings, Settings, TrainerSettings
from textcnn.data.splits import Split
from textcnn.runtime.settings import CharCNNSettings, Layer, TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.learn import learn

BATCH, STEPS = 128, 20
LAYERS = [(7, 3), (7, 3), (3, 1), (3, 1), (3, 1), (3, 3)]
SMALL = Settings(
    tokenizer=TokenizerSettings("alphabet", length=1014, reverse=True),
    embedding=EmbeddingSettings("one_hot"),
    model=CharCNNSettings("char_cnn_small", 1014, tuple(Layer(256, *layer) for layer in LAYERS), (1024, 1024)),
    optimizer=OptimizerSettings("sgd", 0.01),
    trainer=TrainerSettings(max_epochs=1, batch_size=BATCH, accelerator="cpu"),
)


def measure() -> Table:
    rows = read_rows("ag_news_small")
    rows = [rows[n] for n in np.random.default_rng(0).choice(len(rows), BATCH * STEPS, replace=False)]
    tokenizer = build_tokenizer(SMALL.tokenizer)
    tokens = [tokenizer(row.text) for row in rows]
    corpus, everything = to_corpus(rows, SMALL.tokenizer), np.arange(len(rows))
    labels = corpus.examples.targets
    split = Split("final", everything, everything[:0], everything[:0])

    ids = torch.tensor(
        [[*Vocabulary(tokenizer.alphabet).ids(text), *[0] * (1014 - len(text))] for text in tokens[:BATCH]]
    )
    one_hot = functional.one_hot(ids, 70)[..., 1:].transpose(1, 2).float().contiguous()
    network = _plain_network()
    optimizer = torch.optim.SGD(network.parameters(), 0.01, 0.9)
    seconds = medians(
        3,
        ours=lambda: learn(corpus, split, SMALL)[1].train_seconds / STEPS,
        peer=timed(partial(_plain_step, network, optimizer, one_hot, torch.from_numpy(labels[:BATCH]))),
    )
    ours, peer = seconds.values()
    return [
        ["A step", "textcnn", "Plain PyTorch", "Ratio"],
        ["Small char-CNN", f"{ours:.3f} s", f"{peer:.2f} s", f"{peer / ours:.1f}x"],
    ]


def _plain_network() -> nn.Sequential:
    network = nn.Sequential()
    for inputs, (kernel, pool) in zip([69, *[256] * 5], LAYERS, strict=True):
        network.extend([nn.Conv1d(inputs, 256, kernel), nn.ReLU(), *([nn.MaxPool1d(pool)] if pool > 1 else [])])
    network.append(nn.Flatten())
    for inputs in (8704, 1024):
        network.extend([nn.Linear(inputs, 1024), nn.ReLU(), nn.Dropout(0.5)])
    return network.append(nn.Linear(1024, 4))


def _plain_step(network: nn.Module, optimizer: torch.optim.Optimizer, x: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer.zero_grad()
    functional.cross_entropy(network(x), labels).backward()
    optimizer.step()
