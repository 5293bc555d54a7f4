"""From data and settings to a model. The stages take the same steps as `fit_model`, with the disk between them."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.teacher.encoding import with_encodings
from textcnn.teacher.student import learn_from_teacher
from textcnn.training.corpus import Corpus
from textcnn.training.hardware import log_device
from textcnn.training.learn import Fitted, learn
from textcnn.training.prepare import LabelledTexts, prepare
from textcnn.training.progress import Epoch

REPEAT_STRIDE = 1_000_003  # The replications of seed=0 must not be those of seed=1.

_lock = threading.RLock()


def fit_lock() -> threading.RLock:
    """Torch, Numba and liblinear keep state that belongs to the process, so fits in several threads take turns."""
    return _lock


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):  # The thread that holds it does not exist in the child.
    os.register_at_fork(after_in_child=_renew_lock)


def fit_model(data: LabelledTexts, settings: Settings) -> Fitted:
    """In memory, and with no test rows."""
    settings, corpus, [split] = prepare(data, settings, with_test_rows=False)
    log_device(settings)
    return fit_split(with_encodings(corpus, [split], settings), split, settings)


def fit_split(
    corpus: Corpus,
    split: Split,
    settings: Settings,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> Fitted:
    """From the split's labelled rows and, if the settings have a teacher, from its pool too."""
    settings = replace(settings, seed=(settings.seed + split.repeat * REPEAT_STRIDE) % 2**63)
    return (learn_from_teacher if settings.teacher else learn)(corpus, split, settings, on_epoch, checkpoint)
