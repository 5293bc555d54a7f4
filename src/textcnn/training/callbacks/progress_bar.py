"""One bar for a whole fit. Where no terminal shows it, a line now and then."""

import logging
import time
from typing import Any

import pytorch_lightning as pl
from tqdm import tqdm

from textcnn import stopping
from textcnn.training.batches import Batch
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
_LAYOUT = "  epoch {n:.1f} of {total:g} |{bar}| {elapsed}<{remaining}{postfix}"


class ProgressBar(pl.Callback):
    def __init__(self) -> None:
        self._bar = tqdm(disable=True)
        self._last_line = time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        hidden = None if log.isEnabledFor(logging.INFO) else True  # None asks whether there is a terminal.
        done, total = trainer.current_epoch, trainer.max_epochs
        self._bar = tqdm(initial=done, total=total, bar_format=_LAYOUT, miniters=0, leave=False, disable=hidden)

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, output: Any, batches: list[Batch], _: int) -> None:
        self._bar.update(batches[-1].epochs_done - self._bar.n)
        stopping.check()

    def show(self, epoch: Epoch) -> None:
        self._bar.set_postfix_str(epoch.describe(), refresh=False)
        if self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            log.info("  epoch %d: %s", epoch.epoch, epoch.describe())
            self._last_line = time.monotonic()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self._bar.close()
