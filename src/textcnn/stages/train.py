"""Stage 5: fit a model for each split. An interrupted stage goes on where it stopped."""

import logging
import shutil
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from textcnn import console
from textcnn.config.resolve import resolve
from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.runs.identity import identity, keep_only_if_same
from textcnn.runtime.errors import require
from textcnn.runtime.files import read_json, whole_file, whole_folder, write_json
from textcnn.runtime.folder import write_model
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import Labels, Task
from textcnn.stages.store import read_columns, read_labels, read_profile, read_splits, read_texts, stream
from textcnn.teacher.ensemble import Texts
from textcnn.teacher.student import Taught, learn_from_teacher
from textcnn.tracking.run import Run
from textcnn.training import distributed
from textcnn.training.corpus import Corpus
from textcnn.training.hardware import choose_accelerator, log_device
from textcnn.training.learn import learn
from textcnn.training.prepare import build_corpus

log = logging.getLogger(__name__)

REPEAT_STRIDE = 1_000_003  # The replications of seed=0 must not be those of seed=1.


def run(settings: Settings, work: Path, tracked: Run) -> None:
    settings = resolve(settings, read_profile(work))
    finished, unfinished = work / "train", work / "checkpoints"
    if finished.exists() and not unfinished.exists():  # The run stopped in a later stage.
        finished.rename(unfinished)
    inputs = sorted(work.glob("download/*.json"))
    # A checkpoint of the CPU's kernels cannot be resumed on a GPU.
    keep_only_if_same(unfinished, f"{identity(settings, inputs)} {choose_accelerator(settings)}")
    tracked.log_settings(settings)
    tracked.log_inputs(work / "download")
    if settings.vectors:
        log.info("Using vectors=%s.", settings.vectors.name)
    log_device(settings)
    distributed.run_on_all(partial(_fit_splits, settings, work, tracked), settings)
    write_json(work / "run.json", {"id": tracked.id})
    shutil.rmtree(finished, ignore_errors=True)
    unfinished.rename(finished)


def _fit_splits(settings: Settings, work: Path, tracked: Run) -> None:
    """Runs in every process. Only the first one writes."""
    is_writer = distributed.rank() == 0
    if distributed.world_size() > 1:
        console.prepare(logging.INFO if is_writer else logging.ERROR)
    require(
        distributed.is_same_everywhere((work / "checkpoints/identity").read_bytes()),
        "The machines differ in their config, their data or their version of textcnn. Give them all the same.",
    )
    corpus = read_corpus(settings, work)
    texts = _read_texts(work) if settings.teacher else None
    for split in read_splits(work / "preprocess/splits"):
        folder = work / "checkpoints" / split.name
        if distributed.from_first_process(folder.exists()):
            log.info("%s: kept from the interrupted run.", split.name)
            continue
        copies = len(corpus.with_augmented_rows(split).train) - len(split.train)
        _log_sizes(split, copies)
        checkpoint = folder.with_suffix(".ckpt")
        with (tracked if is_writer else Run()).of_fit(split.name) as fit_run:
            reseeded = replace(settings, seed=(settings.seed + split.repeat * REPEAT_STRIDE) % 2**63)
            answers = None
            if texts:
                taught = learn_from_teacher(corpus, texts, split, reseeded, fit_run.log_epoch, checkpoint)
                model, summary, answers = taught.student, taught.summary, _test_answers(taught, texts, split)
            else:
                model, summary = learn(corpus, split, reseeded, fit_run.log_epoch, checkpoint)
            if is_writer:
                summary.rows.update(train=len(split.train), test=len(split.test))
                record = asdict(replace(summary, held_out=None)) | {"augmented_rows": copies}
                del record["held_out"]
                _record_timing(work / "timings.json", split.name, record.pop("train_seconds"))
                with whole_folder(folder) as fresh:
                    write_model(model, fresh / "model")
                    write_json(fresh / "fit.json", record)
                    if answers:
                        write_json(fresh / "answers.json", answers, indent=None)
                for path in folder.parent.glob(f"{split.name}.*ckpt"):
                    path.unlink()


def _read_texts(work: Path) -> Texts:
    texts = read_texts(work / "preprocess/rows") + read_texts(work / "preprocess/pool")
    return Texts(texts, np.load(work / "encode/vectors.npy"))


def _test_answers(taught: Taught, texts: Texts, split: Split) -> dict[str, Labels]:
    """Of the two models that are not saved, for the report to set beside the student's."""
    alone = Predictor(taught.labels_alone)
    answers = alone.predict([texts.texts[row] for row in split.test])
    return {
        "labels_alone": alone.task.label_sets(answers).tolist(),
        "teacher": alone.task.decode(taught.teacher_answers),
    }


def _record_timing(path: Path, fit: str, seconds: float) -> None:
    """Timings stay out of the stage's folder, which DVC hashes."""
    timings = read_json(path) if path.exists() else {}
    with whole_file(path) as fresh:
        write_json(fresh, timings | {fit: seconds})


def read_corpus(settings: Settings, work: Path) -> Corpus:
    """What the earlier stages have left, as resolved settings describe it."""
    rows, augmented = read_columns(work / "preprocess/rows"), read_columns(work / "augment/rows")
    labels = read_labels(rows)
    profile = read_profile(work)
    task = Task.of(labels, profile.integer_labels)
    tokens = chain(stream(rows["tokens"]), stream(augmented["tokens"]))
    if settings.teacher:
        tokens = chain(tokens, stream(read_columns(work / "preprocess/pool")["tokens"]))
    text_ids, origins = rows["text_id"].to_numpy(), augmented["origin"].to_numpy()
    targets, raw_texts = task.encode(labels), rows["text"].to_pylist()
    return build_corpus(settings, profile, task, targets, tokens, text_ids, origins, raw_texts)


def _log_sizes(split: Split, copies: int) -> None:
    altered = f" and {copies:,} altered copies" if copies else ""
    others = f"{len(split.validation):,} validation, {len(split.test):,} test"
    log.info("%s: %s training rows%s, %s", split.name, f"{len(split.train):,}", altered, others)
