"""How likely each row's label is wrong, by models that were trained without the row."""

import logging
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import special

from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.training.calibration import HeldOut
from textcnn.training.corpus import Corpus
from textcnn.training.learn import learn
from textcnn.training.prepare import LabelledTexts, prepare

log = logging.getLogger(__name__)

EPOCHS_SHARE = 0.35  # Wrong labels are learnt last, so short fits rank about as well as whole ones.
MIN_STEPS = 150
MIN_CLASS_ROWS = 5  # Fewer have no usual confidence, and their label may be a slip such as `biling`.


class Audit(NamedTuple):
    log_probability: np.ndarray  # of each row's label, for its class; under multi-label, of its least likely yes or no
    likelier: np.ndarray  # the models' answers, in the form of the targets

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(self.log_probability, kind="stable")


def audit(data: LabelledTexts, settings: Settings) -> Audit:
    """`settings` ask for folds and no other fit. Copies of a text, and the rows of a group, stay in one fold."""
    settings, corpus, splits, _ = prepare(data, settings)
    held_out = _out_of_fold(corpus, splits, _for_ranking(settings, corpus, splits[0]))
    calibration = held_out.calibrate(data.task)
    in_input_order = np.argsort(np.concatenate([split.test for split in splits]))
    logits = held_out.logits(calibration)[in_input_order]
    if not data.task.exclusive:
        log_odds = np.where(data.targets, logits, -logits)
        rows, labels = data.targets.nonzero()
        log_odds[rows, labels] = _relative_to_class(log_odds[rows, labels], labels)
        return Audit(special.log_expit(log_odds.min(1)), logits > 0)
    is_label = data.task.as_matrix(data.targets).astype(bool)
    log_odds = logits[is_label] - special.logsumexp(np.where(is_label, -np.inf, logits), 1)
    return Audit(special.log_expit(_relative_to_class(log_odds, data.targets)), logits.argmax(1))


def _relative_to_class(log_odds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A model doubts every row of a rare or hard class. So each class's median is raised to that of all the rows."""
    raised, usual = log_odds.copy(), np.median(log_odds)
    for label in np.flatnonzero(np.bincount(classes) >= MIN_CLASS_ROWS):
        raised[classes == label] += max(usual - np.median(log_odds[classes == label]), 0)
    return raised


def _out_of_fold(corpus: Corpus, splits: list[Split], settings: Settings) -> HeldOut:
    parts = []
    for number, split in enumerate(splits, 1):
        log.info("Fold %d of %d", number, len(splits))
        _, summary = learn(corpus, replace(split, validation=split.test), settings)
        assert summary.held_out
        parts.append(summary.held_out)
    return HeldOut.join(parts, splits)


def _for_ranking(settings: Settings, corpus: Corpus, split: Split) -> Settings:
    """The models are not kept, so they need no refit and no compression."""
    trainer, rows = settings.trainer, len(split.train)
    usual = trainer.epochs(rows, len(corpus.task.classes))
    shorter = max(round(EPOCHS_SHARE * usual), ceil(MIN_STEPS * trainer.batch_size / rows))
    trainer = replace(trainer, refit=False, max_epochs=trainer.max_epochs or min(usual, shorter))
    return replace(settings, trainer=trainer, embedding=replace(settings.embedding, quantised=False))
