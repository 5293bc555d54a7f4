"""`python pipelines/few_labels/draws.py OVERRIDE...`: a dataset with a few of its labels, and the rest hidden.

Each of `protocol.repeats` draws takes the steps of `textcnn train FEW dataset.unlabelled=REST dataset.test_path=TEST`.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.config.convert import to_yaml
from textcnn.config.schema import Settings, TeacherSettings
from textcnn.data.pool import Pool
from textcnn.data.rows import UnlabelledRow
from textcnn.data.sources import read_dataset
from textcnn.data.splits import Split
from textcnn.evaluation import baselines
from textcnn.runtime.files import whole_folder, write_json
from textcnn.runtime.predictor import Predictor
from textcnn.studies.fits import describe_accuracy
from textcnn.teacher.encoding import with_encodings
from textcnn.teacher.student import learn_from_teacher
from textcnn.training.prepare import LabelledTexts, Prepared, prepare, preprocess

log = logging.getLogger("textcnn.few_labels")

MAX_TEST_ROWS = 3200


def eight_a_class(rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    shuffled = np.random.default_rng(seed).permutation(rows)
    return np.concatenate([shuffled[labels[shuffled] == label][:8] for label in np.unique(labels)])


def two_hundred(rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """In the classes' own shares."""
    return train_test_split(rows, train_size=200, stratify=labels[rows], random_state=seed)[0]


BUDGETS = {"8_a_class": eight_a_class, "200_rows": two_hundred}


def fixed_split(data: LabelledTexts, settings: Settings) -> Split:
    """The rows to draw from, and the test rows. Every draw has the same."""
    split, rng = preprocess(data, settings)[1].splits[0], np.random.default_rng(0)
    train = rng.permutation(split.for_refit().train)[: settings.dataset.max_unlabelled]
    return Split("final", train, train[:0], np.sort(rng.permutation(split.test)[:MAX_TEST_ROWS]))


def with_few_labels(data: LabelledTexts, split: Split, labelled: np.ndarray, limit: int) -> LabelledTexts:
    rows = np.concatenate((labelled, split.test))
    parts = np.repeat(["train", "test"], [len(labelled), len(split.test)])
    pool = Pool.sample((UnlabelledRow(data.texts[row]) for row in np.setdiff1d(split.train, labelled)), limit)
    return LabelledTexts([data.texts[row] for row in rows], data.task, data.targets[rows], parts, pool=pool)


def answers(few: LabelledTexts, prepared: Prepared) -> dict[str, np.ndarray]:
    """Each method's classes for the test rows."""
    settings, corpus, [split] = prepared
    corpus = with_encodings(corpus, [split], settings)
    taught, vectors = learn_from_teacher(corpus, split, settings), corpus.encodings
    train, test_texts = split.for_refit().train, [few.texts[row] for row in split.test]
    # The encoder with no help from the pool. Uncentred, its vectors are too alike for a regularised regression.
    plain = make_pipeline(StandardScaler(with_std=False), Normalizer(), LogisticRegression(C=10, max_iter=1000))
    return {
        "tfidf": baselines.tfidf(baselines.count_ngrams(few.texts), few.task, few.targets, split, settings.trainer),
        "labels_alone": few.task.encode(taught.rivals["labels_alone"]),
        "encoder": plain.fit(vectors[train, -1], few.targets[train]).predict(vectors[split.test, -1]),
        "teacher": few.task.encode(taught.rivals["teacher"]),
        "student": Predictor(taught.model).decision_function(test_texts).argmax(1),
    }


def main(*overrides: str) -> None:
    settings = compose_settings(list(overrides))
    data = LabelledTexts.from_dataset(read_dataset(settings.dataset))
    split = fixed_split(data, settings)
    rows = pa.table({"text": data.texts, "labels": data.task.decode(data.targets)})
    tables = None
    with tempfile.TemporaryDirectory() as cache, whole_folder(Path(settings.output)) as output:
        settings = replace(settings, teacher=TeacherSettings(cache=cache))
        for budget, draw in BUDGETS.items():
            is_right = defaultdict(list)
            for seed in range(settings.seed, settings.seed + settings.protocol.repeats):
                few = with_few_labels(data, split, draw(split.train, data.targets, seed), len(split.train))
                protocol = replace(settings.protocol, repeats=1, seed=seed)
                prepared = prepare(few, replace(settings, seed=seed, protocol=protocol))
                tables = tables or prepared.corpus.vectors  # They keep the words that they have encoded.
                prepared = prepared._replace(corpus=replace(prepared.corpus, vectors=tables))
                for method, classes in answers(few, prepared).items():
                    is_right[method].append(classes == data.targets[split.test])
                    log.info("%s, draw %d, %s: %.4f", budget, seed, method, is_right[method][-1].mean())
            named = replace(settings, dataset=replace(settings.dataset, name=f"{settings.dataset.name}/{budget}"))
            for method, by_draw in is_right.items():
                (folder := output / budget / method).mkdir(parents=True)
                write_json(folder / "fits.json", describe_accuracy(rows, [split], by_draw))
                (folder / "config.yaml").write_bytes(to_yaml(replace(named, teacher=None)).encode())


if __name__ == "__main__":
    with console.command():
        main(*sys.argv[1:])
