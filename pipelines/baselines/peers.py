"""`python pipelines/baselines/peers.py PEER OVERRIDE...`: a linear baseline, on the splits that `textcnn train` makes.

PEER is tfidf or fasttext. Like the recipe, each is tuned on the validation rows, and then refitted on them too.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.config.convert import to_yaml
from textcnn.config.schema import DatasetSettings
from textcnn.data.splits import Split
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_folder, write_json
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.stages import preprocess
from textcnn.stages.store import read_columns, read_splits
from textcnn.studies.fits import describe_accuracy

COSTS = (0.1, 0.3, 1, 3)
WITHIN_WORDS = {"analyzer": "char_wb", "ngram_range": (2, 5)}
ACROSS_WORDS = {"analyzer": "char", "ngram_range": (1, 3)}
EPOCHS_AND_RATES = ((5, 0.25), (25, 0.5), (50, 1.0))


def tfidf(texts: np.ndarray, labels: np.ndarray, split: Split, dataset: DatasetSettings) -> Pipeline:
    """A linear SVM over word n-grams and character n-grams."""
    choices = [ACROSS_WORDS if dataset.chinese else WITHIN_WORDS]
    if dataset.other_language:
        choices.append(ACROSS_WORDS)
    candidates = chain.from_iterable(svms(texts, labels, split, characters) for characters in choices)
    _, best = max(candidates, key=itemgetter(0))
    rows = split.for_refit().train
    return best.fit(texts[rows], labels[rows]) if split.may_refit else best


def svms(texts: np.ndarray, labels: np.ndarray, split: Split, characters: dict) -> Iterator[tuple[float, Pipeline]]:
    """For each cost, the validation accuracy and the model."""
    words = build_tokenizer(TokenizerSettings())
    features = make_union(
        TfidfVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(**characters, sublinear_tf=True),
    )
    train, validation = features.fit_transform(texts[split.train]), features.transform(texts[split.validation])
    for cost in COSTS:
        svm = LinearSVC(C=cost, dual=True, tol=0.01, random_state=0).fit(train, labels[split.train])
        yield svm.score(validation, labels[split.validation]), make_pipeline(features, svm)


class FastText:
    """The `fasttext` program, with bigrams."""

    def __init__(self, folder: Path, tokenizer: str, epochs: int, rate: float) -> None:
        self.folder = folder
        self.tokenizer = build_tokenizer(TokenizerSettings(tokenizer))
        # Its default of 2,000,000 buckets is for far larger data, and would make every model 800 MB.
        self.options = f"-wordNgrams 2 -bucket 200000 -epoch {epochs} -lr {rate} -thread 1 -verbose 0"

    def fit(self, texts: np.ndarray, labels: np.ndarray, seed: int = 0) -> "FastText":
        order = np.random.default_rng(seed).permutation(len(texts))  # It reads the rows in the file's order.
        lines = (f"__label__{labels[row]} {' '.join(self.tokenizer(texts[row]))}\n" for row in order)
        (self.folder / "train").write_text("".join(lines), "utf-8")
        self.run(f"supervised -input train -output model -seed {seed} {self.options}")
        return self

    def predict(self, texts: np.ndarray) -> np.ndarray:
        answers = self.run("predict model.bin -", "".join(f"{' '.join(self.tokenizer(text))}\n" for text in texts))
        return np.array([int(line.removeprefix("__label__")) for line in answers.splitlines()])

    def run(self, arguments: str, stdin: str = "") -> str:
        command = ["fasttext", *arguments.split()]
        return subprocess.run(
            command, cwd=self.folder, input=stdin, check=True, capture_output=True, encoding="utf-8"
        ).stdout


def fasttext(texts: np.ndarray, labels: np.ndarray, split: Split, chinese: bool, folder: Path) -> FastText:
    def accuracy(model: FastText) -> float:
        answers = model.fit(texts[split.train], labels[split.train]).predict(texts[split.validation])
        return np.mean(answers == labels[split.validation])

    tokenizers = ("word", "char") if chinese else ("word",)
    best = max(
        (FastText(folder, name, *schedule) for name in tokenizers for schedule in EPOCHS_AND_RATES), key=accuracy
    )
    rows = split.for_refit().train
    return best.fit(texts[rows], labels[rows])


def read_rows(work: Path) -> tuple[np.ndarray, np.ndarray]:
    """The preprocessed texts, and their classes as numbers."""
    rows = read_columns(work / "preprocess/rows")
    _, labels = np.unique(np.ravel(rows["labels"].to_pylist()), return_inverse=True)
    return np.array(rows["text"].to_pylist(), object), labels


def main(peer: str, *overrides: str) -> None:
    require(peer in ("tfidf", "fasttext"), f"The peer must be tfidf or fasttext, and not {peer}.")
    settings = compose_settings(list(overrides))
    with tempfile.TemporaryDirectory() as folder, whole_folder(Path(settings.output)) as output:
        work, chinese = Path(folder), settings.dataset.chinese
        preprocess.run(settings, work)
        texts, labels = read_rows(work)
        splits = [split for split in read_splits(work / "preprocess/splits") if len(split.test) and not split.repeat]
        is_right = []
        for split in splits:
            if peer == "tfidf":  # An SVM has one optimum, whatever the seed.
                answers = [tfidf(texts, labels, split, settings.dataset).predict(texts[split.test])]
            else:
                model, rows = fasttext(texts, labels, split, chinese, work), split.for_refit().train
                answers = [model.predict(texts[split.test])]
                for seed in range(1, settings.protocol.repeats):
                    answers.append(model.fit(texts[rows], labels[rows], seed).predict(texts[split.test]))
            is_right.append([answer == labels[split.test] for answer in answers])
        by_seed = list(chain.from_iterable(zip(*is_right, strict=True)))
        write_json(output / "fits.json", describe_accuracy(read_columns(work / "preprocess/rows"), splits, by_seed))
        (output / "config.yaml").write_bytes(to_yaml(settings).encode())


if __name__ == "__main__":
    with console.command():
        main(*sys.argv[1:])
