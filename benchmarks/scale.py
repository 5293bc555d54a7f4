"""Time and peak memory of a whole `textcnn train`, for one epoch, as the data grows. Needs Unix.

The whole command includes reading, the TF-IDF baseline, the report and MLflow.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from benchmarks.workload import Table, read_rows

# A small parent of its own: on Linux, a child's peak memory starts at its parent's size.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
MIXED_SENTENCES = [1] * 14 + [3] * 4 + [10, 30]
KIM = ("experiment=none", "tokenizer=kim", "optimizer=adadelta", "embedding=rand")


def measure() -> Table:
    size = len(read_rows("mr"))
    cases = {
        "MR's size": lambda: synthetic(size, [1]),
        "10x the rows": lambda: synthetic(10 * size, [1]),
        "100x the rows": lambda: synthetic(100 * size, [1]),
        "10x the length": lambda: synthetic(size, [10]),
        "300,000 rows of mixed length": lambda: synthetic(300_000, MIXED_SENTENCES),
        "One text of 200,000 words added": lambda: [*synthetic(size, [1]), *synthetic(1, [10_000])],
    }
    table = [["", "Rows", "`train_seconds`", "Against MR's size", "Whole command", "Peak memory"]]
    base = None
    for name, rows in cases.items():
        metrics, seconds, peak = train(rows(), *KIM, "trainer.max_epochs=1")
        base = base or metrics["train_seconds"]
        fitting = f"{metrics['train_seconds']:.1f} s", f"{metrics['train_seconds'] / base:.1f}x"
        table.append([name, f"{sum(metrics['rows'].values()):,}", *fitting, f"{seconds:.0f} s", f"{peak / 1e9:.2f} GB"])
    return table


def synthetic(count: int, sentences: list[int]) -> Iterator[tuple[str, str]]:
    """Texts spliced from MR's. One word in 50 is misspelt, so that the vocabulary grows as real ones do."""
    rng = Random(0)
    by_label: dict[str, list[list[str]]] = {}
    for row in read_rows("mr"):
        by_label.setdefault(row.labels[0], []).append(row.text.split())
    for _ in range(count):
        label, words = rng.choice(list(by_label)), []
        for _ in range(rng.choice(sentences)):
            first, second = rng.choices(by_label[label], k=2)
            words += first[: len(first) // 2] + second[len(second) // 2 :]
        yield " ".join(word + rng.choice("abcdefgh") if rng.random() < 0.02 else word for word in words), label


def train(rows: Iterable[tuple[str, str]], *overrides: str) -> tuple[dict, float, int]:
    """The run's metrics, its seconds and its peak bytes."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "rows.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        command = [sys.executable, "-m", "textcnn", "train", "rows.csv", "output=out", *overrides]
        start = time.perf_counter()
        result = subprocess.run(
            [sys.executable, "-c", _MEASURE, *command], cwd=folder, capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(result.stderr.decode())
        return json.loads(Path(folder, "out/metrics.json").read_bytes()), seconds, int(result.stdout)
