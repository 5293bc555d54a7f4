"""The student: the network, trained on the labelled rows and on the pool as the teacher labels it."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from textcnn.config.schema import Settings
from textcnn.data.splits import FEW_VALIDATION_ROWS, Split
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.seen import SeenTexts, text_hashes
from textcnn.teacher.ensemble import teach
from textcnn.training import distributed
from textcnn.training.corpus import Corpus
from textcnn.training.learn import Fitted, learn
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

HELD_OUT_FRACTION, MIN_HELD_OUT, MAX_HELD_OUT = 0.05, 20, 500  # of the pool


def learn_from_teacher(
    corpus: Corpus,
    split: Split,
    settings: Settings,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> Fitted:
    """As `learn`, with the split's pool rows too."""
    log.info("  from the labels alone")
    alone_settings = replace(settings, callbacks={}, logger={})  # Those follow the student.
    alone_checkpoint = checkpoint and checkpoint.with_suffix(".alone.ckpt")
    alone = learn(corpus, split, alone_settings, None, alone_checkpoint)

    started = time.perf_counter()
    log.info("  the teacher labels %s texts", f"{len(split.pool):,}")
    teaching = distributed.from_first_process(teach(corpus, split, settings, alone.model, alone.held_out))
    seconds = alone.summary.train_seconds + time.perf_counter() - started

    log.info("  from the labels and the teacher")
    pool = len(corpus.examples) + np.arange(len(split.pool))
    student_split = _student_split(split, pool, settings)
    is_held_out = np.isin(pool, student_split.validation)
    # Those that calibrate stay the teacher's own.
    temperatures = np.where(is_held_out, 1, corpus.task.distillation_temperature)
    targets = corpus.task.probabilities(teaching.pool_logits / temperatures[:, None])
    student = learn(corpus.with_pool_rows(split, targets), student_split, settings, on_epoch, checkpoint)
    rows = {"train": len(split.train), "validation": len(split.validation), "unlabelled": len(pool)}
    rows["unlabelled_validation"] = int(is_held_out.sum())
    summary = replace(student.summary, rows=rows, train_seconds=seconds + student.summary.train_seconds)
    answers_alone = Predictor(alone.model).predict([corpus.raw_texts[row] for row in split.test])
    rivals = {
        "labels_alone": corpus.task.label_sets(answers_alone).tolist(),
        "teacher": corpus.task.decode(teaching.test_answers),
    }
    pool_texts = (corpus.raw_texts[row] for row in corpus.pool_rows(split))
    model = replace(student.model, seen_pool=SeenTexts.of(text_hashes(pool_texts)))
    return student._replace(model=model, summary=summary, rivals=rivals)


def _student_split(split: Split, pool: np.ndarray, settings: Settings) -> Split:
    """The student is validated and calibrated on some pool texts, against the teacher's probabilities.

    It gets the labelled validation rows only if they are many and new to the teacher, or if the pool is tiny.
    """
    refits = settings.trainer.refit and split.can_refit
    count = min(round(HELD_OUT_FRACTION * len(pool)), MAX_HELD_OUT)
    has_fair_validation = len(split.validation) >= FEW_VALIDATION_ROWS and not refits
    if has_fair_validation or count < MIN_HELD_OUT:
        return replace(split, train=np.concatenate((split.train, pool)))
    labelled = (split.for_refit() if refits else split).train
    held_out, trained_on = np.split(np.random.default_rng(settings.seed).permutation(pool), [count])
    return Split(split.name, np.concatenate((labelled, trained_on)), held_out, split.test, may_refit=False)
