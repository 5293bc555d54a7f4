"""`python pipelines/baselines/costs.py`: training time, prediction speed and size on MR. Run it on a quiet machine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import peers
from threadpoolctl import threadpool_limits

import textcnn
from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.runs.store import read_splits
from textcnn.stages import preprocess

OVERRIDES = ["experiment=recommended", "dataset=mr"]
PASSES = 10  # over the texts, so that loading fastText's model is a small part of its time


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measure(work: Path) -> dict[str, tuple[float, float, int]]:
    """For each method: seconds to train, seconds to predict a text on one thread, and bytes."""
    settings = compose_settings(OVERRIDES)
    preprocess.run(settings, work)
    (texts, labels), [split] = peers.read_rows(work), read_splits(work / "preprocess/splits")
    command = [sys.executable, "-m", "textcnn", "train", *OVERRIDES, "output=out"]
    _, our_training = timed(lambda: subprocess.run(command, cwd=work, check=True))
    svm, svm_training = timed(lambda: peers.tfidf(texts, labels, split, settings.dataset))
    fasttext, fasttext_training = timed(lambda: peers.fasttext(texts, labels, split, False, work))

    model, many = textcnn.load(work / "out"), texts.tolist() * PASSES
    (work / "many").write_text("".join(f"{text}\n" for text in many), "utf-8")
    with threadpool_limits(1):
        rounds = []
        for _ in range(5):
            _, ours = timed(lambda: model.predict(many))
            _, of_svm = timed(lambda: svm.predict(texts[::5]))  # It is slow, so it gets a fifth of one pass.
            _, of_fasttext = timed(lambda: fasttext.run("predict model.bin many"))
            _, loading = timed(lambda: fasttext.run("predict model.bin -"))
            rounds.append((ours, of_svm * 5 * PASSES, of_fasttext - loading))
    ours, of_svm, of_fasttext = (median(seconds) / len(many) for seconds in zip(*rounds, strict=True))
    # The least that it could be stored in: its n-grams, and a 32-bit idf and weight for each.
    svm_bytes = sum(len(ngram.encode()) + 8 for _, part in svm[0].transformer_list for ngram in part.vocabulary_)
    return {
        "recommended": (our_training, ours, sum(file.stat().st_size for file in (work / "out/model").iterdir())),
        "tfidf": (svm_training, of_svm, svm_bytes),
        "fasttext": (fasttext_training, of_fasttext, (work / "model.bin").stat().st_size),
    }


if __name__ == "__main__":
    with console.command(), tempfile.TemporaryDirectory() as folder:
        rows = [
            (name, round(training), round(prediction * 1e6, 1), round(size / 1e6, 1))
            for name, (training, prediction, size) in measure(Path(folder)).items()
        ]
        header = "variant", "train_seconds", "microseconds_a_text", "megabytes"
        write_csv(Path(__file__).with_name("costs.csv"), [header, *rows], "utf-8", "\n")
