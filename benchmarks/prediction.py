"""Raw texts to labels, on one thread each."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks.plain import PlainTextCNN, pad
from benchmarks.workload import KIM, Table, medians, mr, mr_model, read_rows, timed
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary

PASSES = 30  # over MR, so that loading fastText's model is a small part of its time


def measure() -> Table:
    texts = [row.text for row in read_rows("mr")]
    model, warm = mr_model(), Predictor(mr_model())
    network = PlainTextCNN(len(model.words)).eval()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        seconds = medians(
            5,
            steady=lambda: timed(partial(warm.predict, texts * PASSES))() / PASSES,
            first=lambda: timed(partial(Predictor(model).warm_up().predict, texts))(),
            single=timed(lambda: [warm.predict([text]) for text in texts]),
            plain=lambda: 10 * timed(partial(_plain_predict, network, texts[::10]))(),
            **({"fasttext": _fasttext(Path(folder), texts)} if shutil.which("fasttext") else {}),
        )

    def row(name: str, key: str) -> list[str]:
        ratios = [
            f"{seconds[peer] / seconds[key]:.2f}x" if peer in seconds else "not installed"
            for peer in ("fasttext", "plain")
        ]
        return [name, f"{seconds[key] / len(texts) * 1e6:.1f} µs", f"{len(texts) / seconds[key]:,.0f}", *ratios]

    names = {
        "steady": "textcnn",
        "first": "textcnn, the first pass after loading",
        "single": "textcnn, one text a call",
        "fasttext": "fastText, bigrams, 100 dimensions",
        "plain": "Plain PyTorch, batches of 50",
    }
    header = ["", "A text", "Texts a second", "Against fastText", "Against plain PyTorch"]
    return [header, *(row(name, key) for key, name in names.items() if key in seconds)]


@torch.inference_mode()
def _plain_predict(network: PlainTextCNN, texts: list[str]) -> list[torch.Tensor]:
    tokenizer, vocabulary = build_tokenizer(KIM.tokenizer), Vocabulary(mr_model().words)
    ids = [vocabulary.ids(tokenizer(text)) for text in texts]
    return [network(pad(ids[start : start + 50])).argmax(1) for start in range(0, len(ids), 50)]


def _fasttext(folder: Path, texts: list[str]):
    """Trains it, and gives a measure of one pass, less the time that it takes to load."""
    rows = read_rows("mr")
    contents = {
        "train": [f"__label__{rows[i].labels[0]} {rows[i].text}" for i in mr()[1].train],
        "many": texts * PASSES,
        "none": [],
    }
    for name, lines in contents.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def run(*arguments: str) -> None:
        subprocess.run(["fasttext", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    run("supervised", "-input", "train", "-output", "model", "-wordNgrams", "2", "-verbose", "0")
    many, none = (timed(partial(run, "predict", "model.bin", name)) for name in ("many", "none"))
    return lambda: (many() - none()) / PASSES
