"""Stage 5: fit a model for each split. An interrupted stage goes on where it stopped."""

import logging
import shutil
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from textcnn import console
from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.fitting import fit_split
from textcnn.runs.identity import identity, keep_only_if_same
from textcnn.runtime.errors import require
from textcnn.runtime.files import read_json, whole_file, whole_folder, write_json
from textcnn.runtime.folder import write_model
from textcnn.runtime.task import Task
from textcnn.stages.store import read_columns, read_labels, read_profile, read_splits, read_texts, stream
from textcnn.tracking.run import Run
from textcnn.training import distributed
from textcnn.training.corpus import Corpus
from textcnn.training.hardware import choose_accelerator, log_device
from textcnn.training.learn import Fitted
from textcnn.training.prepare import Preprocessed, build_corpus

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path, tracked: Run) -> None:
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
    if settings.teacher:
        corpus = replace(corpus, encodings=np.load(work / "encode/vectors.npy"))
    for split in read_splits(work / "preprocess/splits"):
        folder = work / "checkpoints" / split.name
        if distributed.from_first_process(folder.exists()):
            log.info("%s: kept from the interrupted run.", split.name)
            continue
        copies = len(corpus.with_augmented_rows(split).train) - len(split.train)
        _log_sizes(split, copies)
        with (tracked if is_writer else Run()).of_fit(split.name) as fit_run:
            fitted = fit_split(corpus, split, settings, fit_run.log_epoch, folder.with_suffix(".ckpt"))
            if is_writer:
                fitted.summary.rows.update(train=len(split.train), test=len(split.test))
                _write_fit(fitted, copies, work, folder)
        del fitted  # before the next fit needs the memory


def _write_fit(fitted: Fitted, copies: int, work: Path, folder: Path) -> None:
    record = asdict(fitted.summary) | {"augmented_rows": copies}
    _record_timing(work / "timings.json", folder.name, record.pop("train_seconds"))
    with whole_folder(folder) as fresh:
        write_model(fitted.model, fresh / "model")
        write_json(fresh / "fit.json", record)
        if fitted.rivals:
            write_json(fresh / "answers.json", fitted.rivals, indent=None)
    for path in folder.parent.glob(f"{folder.name}.*ckpt"):
        path.unlink()


def _record_timing(path: Path, fit: str, seconds: float) -> None:
    """Timings stay out of the stage's folder, which DVC hashes."""
    timings = read_json(path) if path.exists() else {}
    with whole_file(path) as fresh:
        write_json(fresh, timings | {fit: seconds})


def read_corpus(settings: Settings, work: Path) -> Corpus:
    """What the earlier stages have left, as resolved settings describe it."""
    rows, augmented = read_columns(work / "preprocess/rows"), read_columns(work / "augment/rows")
    labels, profile, (texts, pool) = read_labels(rows), read_profile(work), read_texts(work)
    task, tokens = Task.of(labels, profile.integer_labels), stream(rows["tokens"])
    if pool:
        tokens = chain(tokens, stream(read_columns(work / "preprocess/pool")["tokens"]))
    weights, text_ids = rows["weight"].to_numpy(), rows["text_id"].to_numpy()
    read = Preprocessed(texts + pool, tokens, task, task.encode(labels), weights, text_ids, [], profile)
    return build_corpus(read, augmented["origin"].to_numpy(), stream(augmented["tokens"]), settings)


def _log_sizes(split: Split, copies: int) -> None:
    altered = f" and {copies:,} altered copies" if copies else ""
    others = f"{len(split.validation):,} validation, {len(split.test):,} test"
    log.info("%s: %s training rows%s, %s", split.name, f"{len(split.train):,}", altered, others)
