"""How likely each row's label is wrong, by models that were trained without the row."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from textcnn.config.parameters import audit_settings
from textcnn.config.schema import Settings
from textcnn.data.files.textfile import without_surrogates
from textcnn.data.pool import Pool
from textcnn.data.rows import Row
from textcnn.data.sources import Dataset, check_classes
from textcnn.data.splits import Split
from textcnn.fitting import fit_lock
from textcnn.runtime.errors import require
from textcnn.runtime.inputs import label_lists, text_list
from textcnn.runtime.task import Task, label_sets
from textcnn.training.calibration import HeldOut
from textcnn.training.corpus import Corpus
from textcnn.training.learn import learn
from textcnn.training.prepare import LabelledTexts, prepare

log = logging.getLogger(__name__)

EPOCH_FRACTION = 0.35  # Wrong labels are learnt last, so short fits rank about as well as whole ones.
MIN_STEPS = 150
MIN_CLASS_ROWS = 5  # Fewer have no usual confidence, and their label may be a slip such as `biling`.
CHANCE_AUC, REAL_AUC = 0.55, 0.7  # of a class that is a slip or a placeholder, and of a real one


class Audit(NamedTuple):
    task: Task
    log_odds: np.ndarray  # of each row's label, for its class; under multi-label, of its least likely yes or no
    likelier: np.ndarray  # the models' answers, in the form of the targets

    @property
    def ranking(self) -> np.ndarray:
        return np.argsort(self.log_odds, kind="stable")

    @property
    def suspicion(self) -> np.ndarray:
        return special.expit(-self.log_odds)


def audit(texts: Any, labels: Any, overrides: Sequence[str] = ()) -> pd.DataFrame:
    """Rank labelled texts by how likely their label is wrong, by five-fold cross-validation.

    Args:
        texts: A list, a Series, or a table with one column of texts.
        labels: A label for each text. Under multi-label, a list for each, or a matrix of 0 and 1.
        overrides: As on the command line, such as `["embedding=rand", "protocol.folds=3"]`.

    Returns:
        Each `text` and `label`, the `likelier_label`, and a `suspicion` from 0 to 1, the likeliest mistakes first.
        The index is the position in `texts`, as for `iloc`.
    """
    require(not isinstance(overrides, str), "overrides must be a list of strings.")
    settings = audit_settings(overrides)
    texts, labels = text_list(texts, settings.dataset.text_columns), label_lists(labels)
    require(len(texts) == len(labels), f"There are {len(texts)} texts but {len(labels)} labels.")
    require(not any(pd.isna(names).any() for names in labels), "Some labels are missing. Drop those rows.")
    rows = [Row(n, without_surrogates(texts[n]), names) for n, names in enumerate(label_sets(labels))]
    check_classes(rows)
    with fit_lock():
        result = audit_rows(rows, settings)

    as_given = {str(label): label for names in labels for label in names}
    task = replace(result.task, classes=[as_given[str(name)] for name in result.task.classes])
    given, likelier = task.answers(task.encode(labels)), task.answers(result.likelier)
    table = pd.DataFrame({"text": texts, "label": given, "likelier_label": likelier, "suspicion": result.suspicion})
    return table.iloc[result.ranking]


def audit_rows(rows: list[Row], settings: Settings) -> Audit:
    """`settings` ask for folds and no other fit. Copies of a text, and the rows of a group, stay in one fold."""
    data = LabelledTexts.from_dataset(Dataset(rows, (), Pool()))
    settings, corpus, splits = prepare(data, settings)
    held_out = _out_of_fold(corpus, splits, _for_ranking(settings, corpus, splits[0]))
    calibration = held_out.calibrate(data.task)
    in_input_order = np.argsort(np.concatenate([split.test for split in splits]))
    logits = held_out.logits(calibration)[in_input_order]
    if not data.task.exclusive:
        log_odds = np.where(data.targets, logits, -logits)
        given, labels = data.targets.nonzero()
        log_odds[given, labels] = _relative_to_class(log_odds[given, labels], labels, logits, data.targets)
        return Audit(data.task, log_odds.min(1), logits > 0)
    is_label = data.task.as_matrix(data.targets).astype(bool)
    log_odds = logits[is_label] - special.logsumexp(np.where(is_label, -np.inf, logits), 1)
    return Audit(data.task, _relative_to_class(log_odds, data.targets, logits, is_label), logits.argmax(1))


def _relative_to_class(
    log_odds: np.ndarray, classes: np.ndarray, logits: np.ndarray, is_label: np.ndarray
) -> np.ndarray:
    """A model doubts every row of a rare or hard class. So a real class's median is raised to that of all the rows."""
    raised, usual = log_odds.copy(), np.median(log_odds)
    first, second = np.argsort(-logits, kind="stable")[:, :2].T
    for label in np.flatnonzero(np.bincount(classes) >= MIN_CLASS_ROWS).tolist():
        if (shortfall := usual - np.median(log_odds[classes == label])) > 0:
            auc = _auc(logits, label, is_label[:, label], nearest=np.where(first == label, second, first))
            realness = np.interp(auc, (CHANCE_AUC, REAL_AUC), (0, 1))
            raised[classes == label] += realness * shortfall
    return raised


def _auc(logits: np.ndarray, label: int, is_member: np.ndarray, nearest: np.ndarray) -> float:
    """How well a class's rows are told from those most like them: the rows with the same `nearest` other class."""
    wins = []
    for neighbour in np.unique(nearest[is_member]):
        rows = np.flatnonzero(nearest == neighbour)
        scores = logits[rows, label] - special.logsumexp(np.delete(logits[rows], label, 1), 1)
        own, rivals = scores[is_member[rows]], np.sort(scores[~is_member[rows]])
        wins.append(np.searchsorted(rivals, own) / len(rivals) if len(rivals) else np.ones(len(own)))
    return float(np.concatenate(wins).mean())


def _out_of_fold(corpus: Corpus, splits: list[Split], settings: Settings) -> HeldOut:
    parts = []
    for number, split in enumerate(splits, 1):
        log.info("Fold %d of %d", number, len(splits))
        parts.append(learn(corpus, replace(split, validation=split.test), settings).held_out)
    return HeldOut.join(parts, splits)


def _for_ranking(settings: Settings, corpus: Corpus, split: Split) -> Settings:
    """The models are not kept, so they need no refit and no compression."""
    trainer, rows = settings.trainer, len(split.train)
    usual = trainer.epochs(rows, len(corpus.task.classes))
    shorter = max(round(EPOCH_FRACTION * usual), ceil(MIN_STEPS * trainer.batch_size / rows))
    trainer = replace(trainer, refit=False, max_epochs=trainer.max_epochs or min(usual, shorter))
    return replace(settings, trainer=trainer, embedding=replace(settings.embedding, quantised=False))
