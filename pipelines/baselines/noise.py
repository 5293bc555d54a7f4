"""`python pipelines/baselines/noise.py DATASET...`: the recipe's saved models and TF-IDF, on test texts made messy.

The footers are model-written. The recipe's settings were chosen with other ones.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from string import ascii_lowercase

import numpy as np
import peers

import textcnn
from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.stages import preprocess
from textcnn.stages.store import read_splits

TYPO_SHARE = 0.2  # of the words of four letters or more
FOOTERS = {
    "confidentiality": "The contents of this communication are confidential and may be legally protected. "
    "Any disclosure, copying or distribution by unauthorised persons is strictly prohibited.",
    "virus_notice": "Although we scan all outgoing mail for viruses, "
    "we accept no liability for any damage that it may cause to your computer.",
    "signature": "Thanks in advance and best wishes, Daniel Okafor, Head of Operations, Harbour Street, Leeds",
    "newsletter": "Follow us on social media for news and offers. To stop these messages, click here to unsubscribe.",
}


def with_typos(text: str, rng: Random) -> str:
    """A letter is left out, added, replaced, or swapped with the next."""

    def slip(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= TYPO_SHARE:
            return word
        place, letter = rng.randrange(len(word) - 1), rng.choice(ascii_lowercase)
        first, second = word[place : place + 2]
        typed = rng.choice([second, letter + first + second, letter + second, second + first])
        return word[:place] + typed + word[place + 2 :]

    return re.sub(r"[A-Za-z]{4,}", slip, text)


def versions(texts: np.ndarray) -> Iterator[tuple[str, list[str]]]:
    rng = Random(0)
    yield "clean", texts.tolist()
    yield "typos", [with_typos(text, rng) for text in texts]
    for name, footer in FOOTERS.items():
        yield name, [f"{text}\n\n{footer}" for text in texts]


def measure(dataset: str, work: Path) -> Iterator[tuple[str, str, float, float]]:
    """On the split of that dataset's cell in dvc.yaml."""
    protocol = "paper" if dataset == "trec" else "holdout"
    settings = compose_settings([f"dataset={dataset}", f"protocol={protocol}"])
    preprocess.run(settings, work)
    (texts, labels), [split] = peers.read_rows(work), read_splits(work / "preprocess/splits")
    svm = peers.tfidf(texts, labels, split, settings.dataset)
    model = textcnn.load(f"outputs/baselines/{dataset}/recommended")

    def accuracy(predict: Callable[[list[str]], np.ndarray], messy: list[str]) -> float:
        return round(float(np.mean(predict(messy) == labels[split.test])), 4)

    for name, messy in versions(texts[split.test]):
        yield dataset, name, accuracy(svm.predict, messy), accuracy(lambda x: model.predict_proba(x).argmax(1), messy)


if __name__ == "__main__":
    with console.command(), tempfile.TemporaryDirectory() as folder:
        rows = [row for dataset in sys.argv[1:] for row in measure(dataset, Path(folder))]
        header = "dataset", "texts", "tfidf", "recommended"
        write_csv(Path(__file__).with_name("noise.csv"), [header, *rows], "utf-8", "\n")
