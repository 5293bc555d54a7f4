"""What the benchmarks share: MR, Kim's settings and a way to time."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
import yaml

from textcnn.config.schema import (
    DatasetSettings,
    OptimizerSettings,
    PinnedFile,
    ProtocolSettings,
    Settings,
    TrainerSettings,
)
from textcnn.data.corpora import read_corpus
from textcnn.data.rows import Row
from textcnn.data.splits import Split, make_splits
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.task import Task
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training.corpus import Corpus, Examples

Table = list[list[str]]

KIM = Settings(
    tokenizer=TokenizerSettings("kim"),
    optimizer=OptimizerSettings("adadelta", lr=1.0, eps=1e-6),
    trainer=TrainerSettings(max_epochs=3, patience=None, accelerator="cpu"),
)


@cache
def read_rows(name: str) -> list[Row]:
    """Without Hydra, which a GPU machine may lack."""
    values = yaml.safe_load((Path(__file__).parents[1] / f"conf/dataset/{name}.yaml").read_bytes())
    return read_corpus(
        DatasetSettings(**values | {"files": [PinnedFile(**file) for file in values["files"] if "layout" not in file]})
    )


def to_corpus(rows: list[Row], tokenizer: TokenizerSettings) -> Corpus:
    words, texts = number_tokens(map(build_tokenizer(tokenizer), (row.text for row in rows)))
    labels = [row.labels for row in rows]
    task, places = Task.of(labels), np.arange(len(rows))
    return Corpus(task, words, Examples(texts, task.encode(labels)), places, places)


@cache
def mr() -> tuple[Corpus, Split]:
    """The corpus, and the first of ten folds."""
    rows = read_rows("mr")
    corpus = to_corpus(rows, KIM.tokenizer)
    parts = np.array([row.part for row in rows])
    return corpus, make_splits(corpus.examples.targets, corpus.text_ids, parts, ProtocolSettings("cv"))[0]


def with_trainer(**changes: object) -> Settings:
    return replace(KIM, trainer=replace(KIM.trainer, **changes))


def timed(work: Callable[[], object]) -> Callable[[], float]:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return seconds


def medians(rounds: int, **measures: Callable[[], float]) -> dict[str, float]:
    """The measures take turns, so that a busy spell hits them all. A first round warms up, and is dropped."""
    results = [[measure() for measure in measures.values()] for _ in range(1 + rounds)][1:]
    return dict(zip(measures, map(median, zip(*results, strict=True)), strict=True))
