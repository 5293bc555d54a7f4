"""An encoder that is trained together with a linear head."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
import torch

from textcnn.config.schema import TeacherSettings
from textcnn.models.devices import seeded
from textcnn.runtime.task import Task, relative
from textcnn.teacher.encoding import SentenceEncoder, progress_bar

HEAD_LR = 2e-3  # The head starts from nothing.
WARM_UP = 0.1  # of the steps
MIN_STEPS = 100  # A few rows get more epochs.
SORTED_BATCHES = 20  # Rows are sorted by length within this many batches.
SCORED_TEXTS = 1024  # between updates of the progress bar


class FineTunedClassifier:
    def __init__(self, settings: TeacherSettings, task: Task, device: torch.device) -> None:
        self.settings, self.task, self.device = settings, task, device
        self.encoder = SentenceEncoder(settings, device)
        # Words that the few labelled texts lack would fall out of step with those that they have.
        self.encoder.model.get_input_embeddings().requires_grad_(False)  # type: ignore[operator]
        width = self.encoder.encode(["a"]).shape[-1]
        self.head = torch.nn.utils.skip_init(torch.nn.Linear, width, len(task.classes), device=device)
        for weights in self.head.parameters():
            torch.nn.init.zeros_(weights)

    def fit(self, texts: Sequence[str], targets: np.ndarray, seed: int, row_weights: np.ndarray | None = None) -> None:
        """AdamW, with a rate that rises and then falls to 0."""
        settings = self.settings
        ids = self.encoder.tokenise(texts)
        truth = torch.from_numpy(self.task.as_matrix(targets)).to(self.device)
        row_weights = np.ones(len(ids)) if row_weights is None else row_weights
        factors = torch.from_numpy(relative(row_weights)).to(self.device)
        epochs = max(settings.epochs, ceil(MIN_STEPS / ceil(len(ids) / settings.batch_size)))
        batches = list(_shuffled_batches(ids, settings.batch_size, epochs, seed))

        tuned = [weights for weights in self.encoder.parameters() if weights.requires_grad]
        groups: list[dict[str, Any]] = [{"params": tuned}, {"params": list(self.head.parameters()), "lr": HEAD_LR}]
        optimizer = torch.optim.AdamW(groups, settings.lr, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate((step + 0.5) / len(batches)))

        self.encoder.train()
        with seeded(seed, self.device), progress_bar("fine-tuning the teacher", len(batches), "step") as bar:
            for rows in batches:
                logits = self.head(self.encoder([ids[row] for row in rows])[:, -1])
                ((self.task.losses(logits, truth[rows]) * factors[rows]).sum() / len(rows)).backward()
                torch.nn.utils.clip_grad_norm_(tuned, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
                bar.update()
        self.encoder.eval()

    @torch.inference_mode()
    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, classes]"""
        parts = [np.empty((0, len(self.task.classes)), np.float32)]
        with progress_bar("running the teacher", len(texts), "text") as bar:
            for start in range(0, len(texts), SCORED_TEXTS):
                vectors = self.encoder.encode(texts[start : start + SCORED_TEXTS])[:, -1]
                parts.append(self.head(torch.from_numpy(vectors).to(self.device)).cpu().numpy())
                bar.update(len(vectors))
        return np.concatenate(parts)


def _rate(progress: float) -> float:
    return max(min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)), 0)


def _shuffled_batches(ids: Sequence[list[int]], size: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    """The row numbers of each batch. A batch has texts of like length, which need little padding."""
    rng, lengths = np.random.default_rng(seed), np.array(list(map(len, ids)))
    for _ in range(epochs):
        batches = []
        for rows in np.array_split(rng.permutation(len(ids)), ceil(len(ids) / (size * SORTED_BATCHES))):
            batches += np.array_split(rows[np.argsort(lengths[rows], kind="stable")], ceil(len(rows) / size))
        yield from (batches[n] for n in rng.permutation(len(batches)))
