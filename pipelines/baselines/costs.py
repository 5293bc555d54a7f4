"""`python pipelines/baselines/costs.py`: the time of one fit, the speed on unseen texts and the size, on MR.

All is on one thread, and no search for settings is timed. Run it on a quiet machine.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import peers
import torch
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import textcnn
from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.stages import preprocess
from textcnn.stages.store import read_splits

ROUNDS = 5
PASSES = 20  # of fastText, which caches nothing, so that loading its model is a small part of its time


class Rows(NamedTuple):
    texts: np.ndarray
    labels: np.ndarray
    unseen: list[str]


class Costs(NamedTuple):
    fit_seconds: float
    prediction_seconds: float  # for all the unseen texts
    size: int  # in bytes


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def of_textcnn(rows: Rows, folder: Path) -> Costs:
    estimator = textcnn.TextClassifier()
    estimator.fit(rows.texts, rows.labels)  # This imports the libraries, and leaves the vectors and kernels on disk.
    fit = seconds(estimator.fit, rows.texts, rows.labels)
    estimator.save(folder)

    def predict() -> float:
        """With a new predictor, since one that had met the texts would find all their words in its token cache."""
        model = textcnn.load(folder).warm_up()
        model.predict(rows.texts.tolist())
        return seconds(model.predict, rows.unseen)

    return Costs(fit, median(predict() for _ in range(ROUNDS)), sum(file.stat().st_size for file in folder.iterdir()))


def of_tfidf(rows: Rows, svm: Pipeline) -> Costs:
    fit = seconds(svm.fit, rows.texts, rows.labels)
    # The least that it could be stored in: its n-grams, and a 32-bit idf and weight for each.
    size = sum(len(ngram.encode()) + 8 for _, part in svm[0].transformer_list for ngram in part.vocabulary_)
    return Costs(fit, median(seconds(svm.predict, rows.unseen) for _ in range(ROUNDS)), size)


def of_fasttext(rows: Rows, model: peers.FastText) -> Costs:
    fit = seconds(model.fit, rows.texts, rows.labels)
    (model.folder / "unseen").write_text("".join(f"{text}\n" for text in rows.unseen * PASSES), "utf-8")

    def predict() -> float:
        return (seconds(model.run, "predict model.bin unseen") - seconds(model.run, "predict model.bin -")) / PASSES

    return Costs(fit, median(predict() for _ in range(ROUNDS)), (model.folder / "model.bin").stat().st_size)


def measure(work: Path) -> list[tuple[str, float, float, float]]:
    settings = compose_settings(["experiment=recommended", "dataset=mr"])
    preprocess.run(settings, work)
    (texts, labels), [split] = peers.read_rows(work), read_splits(work / "preprocess/splits")
    training = split.for_refit().train
    rows = Rows(texts[training], labels[training], texts[split.test].tolist())
    torch.set_num_threads(1)
    with threadpool_limits(1):
        costs = {
            "recommended": of_textcnn(rows, work / "model"),
            "tfidf": of_tfidf(rows, peers.tfidf(texts, labels, split, settings.dataset)),
            "fasttext": of_fasttext(rows, peers.fasttext(texts, labels, split, False, work)),
        }
    return [
        (name, round(fit, 1), round(prediction / len(rows.unseen) * 1e6, 1), round(size / 1e6, 1))
        for name, (fit, prediction, size) in costs.items()
    ]


if __name__ == "__main__":
    with console.command(), tempfile.TemporaryDirectory() as folder:
        header = "variant", "fit_seconds", "microseconds_per_unseen_text", "megabytes"
        write_csv(Path(__file__).with_name("costs.csv"), [header, *measure(Path(folder))], "utf-8", "\n")
