"""The default model and fastText's, trained on four fifths of a dataset. The last fifth is what they are timed on."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

import rjieba

import textcnn
from benchmarks.workload import read_rows
from textcnn.data.rows import Row

# As in pipelines/baselines. With its default of 2,000,000 buckets, fastText is ten times the size, and slower.
FASTTEXT = {"wordNgrams": 2, "bucket": 200_000, "dim": 100, "thread": 1, "verbose": 0}


@dataclass(frozen=True)
class Case:
    dataset: str
    folder: Path  # where trained models are kept, and found again
    is_chinese: bool = False

    @cached_property
    def rows(self) -> list[Row]:
        rows = [row._replace(text=" ".join(row.text.split())) for row in read_rows(self.dataset)]
        return Random(0).sample(rows, len(rows))

    @property
    def training_rows(self) -> list[Row]:
        return self.rows[len(self.rows) // 5 :]

    @property
    def unseen_rows(self) -> list[Row]:
        return self.rows[: len(self.rows) // 5]

    @cached_property
    def model(self) -> Path:
        path = self.folder / self.dataset
        if not path.exists():
            rows = self.training_rows
            textcnn.TextClassifier().fit([row.text for row in rows], [row.labels[0] for row in rows]).save(path)
        return path

    @cached_property
    def fasttext_model(self) -> Path:
        path = self.folder / f"{self.dataset}.bin"
        if not path.exists():
            rows = self.write_for_fasttext(self.training_rows, path.with_suffix(".txt"))
            # The binding can stop on a NaN when it trains on one thread.
            options = [word for key, value in FASTTEXT.items() for word in (f"-{key}", str(value))]
            command = ["fasttext", "supervised", "-input", rows, "-output", path.with_suffix(""), *options]
            subprocess.run(command, check=True)
        return path

    def for_fasttext(self, texts: list[str]) -> list[str]:
        """It cuts at spaces alone, so Chinese is segmented first, by the library that textcnn uses."""
        return [" ".join(rjieba.cut(text)) for text in texts] if self.is_chinese else texts

    def write_for_fasttext(self, rows: list[Row], path: Path) -> Path:
        texts = self.for_fasttext([row.text for row in rows])
        return write_lines((f"__label__{row.labels[0]} {text}" for row, text in zip(rows, texts, strict=True)), path)


def write_lines(lines: Iterable[str], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
