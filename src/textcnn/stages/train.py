"""Stage 4: fit a model for each split. An interrupted stage goes on where it stopped."""

import logging
import shutil
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from textcnn import console
from textcnn.config.resolve import resolve_vectors
from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.data.targets import encode_labels, list_classes
from textcnn.files import read_json, whole_file, whole_folder, write_json
from textcnn.runs.identity import identity, keep_only_if_same
from textcnn.runs.store import read_columns, read_labels, read_splits, stream
from textcnn.runs.tracking import Run
from textcnn.runtime.errors import require
from textcnn.runtime.folder import write_model
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training import distributed
from textcnn.training.batches import Examples
from textcnn.training.fit import Watch
from textcnn.training.learn import Corpus, learn
from textcnn.vectors.tables import load_tables

log = logging.getLogger(__name__)

REPEAT_STRIDE = 1_000_003  # The replications of seed=0 must not be those of seed=1.


def run(settings: Settings, work: Path, tracked: Run) -> None:
    finished, unfinished = work / "train", work / "checkpoints"
    if finished.exists() and not unfinished.exists():  # The run stopped in a later stage.
        finished.rename(unfinished)
    keep_only_if_same(unfinished, identity(settings, sorted(work.glob("download/*.json"))))
    tracked.log_inputs(work / "download")
    distributed.run_on_all(partial(_fit_splits, settings, work, tracked), settings.trainer)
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
    corpus, sources = read_corpus(settings, work)
    for split in read_splits(work / "preprocess/splits"):
        folder = work / "checkpoints" / split.name
        if distributed.from_first_process(folder.exists()):
            log.info("%s: kept from the interrupted run.", split.name)
            continue
        augmented = with_copies(split, corpus, sources)
        _log_sizes(split, copies := len(augmented.train) - len(split.train))
        checkpoint = folder.with_suffix(".ckpt")
        with (tracked if is_writer else Run()).of_fit(split.name) as fit_run:
            reseeded = replace(settings, seed=(settings.seed + split.repeat * REPEAT_STRIDE) % 2**63)
            model, summary = learn(corpus, augmented, reseeded, Watch(fit_run.log_epoch, checkpoint))
            if is_writer:
                summary.rows.update(train=len(split.train), test=len(split.test))
                record = asdict(summary) | {"augmented_rows": copies}
                _record_timing(work / "timings.json", split.name, record.pop("train_seconds"))
                with whole_folder(folder) as fresh:
                    write_model(replace(model, columns=settings.dataset.text_columns), fresh / "model")
                    write_json(fresh / "fit.json", record)
                for path in folder.parent.glob(f"{split.name}.*ckpt"):
                    path.unlink()


def _record_timing(path: Path, fit: str, seconds: float) -> None:
    """Timings stay out of the stage's folder, which DVC hashes."""
    timings = read_json(path) if path.exists() else {}
    with whole_file(path) as fresh:
        write_json(fresh, timings | {fit: seconds})


def read_corpus(settings: Settings, work: Path) -> tuple[Corpus, np.ndarray]:
    """The rows followed by their altered copies, and the source row of each copy."""
    rows, copies = read_columns(work / "preprocess/rows"), read_columns(work / "augment/rows")
    words, texts = number_tokens(chain(stream(rows["tokens"]), stream(copies["tokens"])))
    names, multilabel = read_labels(rows)
    classes = list_classes(names)
    labels = encode_labels(names, classes, multilabel)
    sources = copies["source"].to_numpy()
    training_texts = texts.take(read_splits(work / "preprocess/splits")[0].train)
    vectors = load_tables(resolve_vectors(settings, words, training_texts), words)
    examples = Examples(texts, np.concatenate((labels, labels[sources])))
    return Corpus(words, classes, examples, vectors, len(sources)), sources


def with_copies(split: Split, corpus: Corpus, sources: np.ndarray) -> Split:
    """With the altered copies of its own training rows, and of no others."""
    copies = len(corpus.examples) - corpus.copies + np.flatnonzero(np.isin(sources, split.train))
    return replace(split, train=np.concatenate((split.train, copies)))


def _log_sizes(split: Split, copies: int) -> None:
    altered = f" and {copies:,} altered copies" if copies else ""
    others = f"{len(split.validation):,} validation, {len(split.test):,} test"
    log.info("%s: %s training rows%s, %s", split.name, f"{len(split.train):,}", altered, others)
