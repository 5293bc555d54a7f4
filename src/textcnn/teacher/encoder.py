"""A transformer that gives vectors for whole texts."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from textcnn.config.schema import TeacherSettings
from textcnn.runtime.errors import UserError
from textcnn.teacher.files import as_teacher_error, teacher_files
from textcnn.vectors.encoder import encoder_errors, load_model, load_tokenizer

log = logging.getLogger(__name__)

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768, "mps": 8192}  # A CPU is fastest while a batch fits its cache.
MAX_CHARACTERS_PER_TOKEN = 20  # Long texts are cut before they are tokenised.
INNER_DEPTH = 0.75  # The last layer knows a text's topic. One this far up knows more of its form.


class SentenceEncoder(torch.nn.Module):
    """A text has two vectors: the mean of its hidden states in an inner layer, and in the last."""

    def __init__(self, settings: TeacherSettings, device: torch.device) -> None:
        super().__init__()
        self.settings, self.device = settings, device
        self.files = teacher_files(settings)
        try:
            self.model = load_model(self.files).to(device)
        except UserError as error:
            raise as_teacher_error(error) from error
        self.tokenizer = load_tokenizer(self.files)
        positions = getattr(self.model.config, "max_position_embeddings", -1) - 2  # RoBERTa keeps two for itself.
        self.tokenizer.enable_truncation(min(settings.max_tokens, positions) if positions > 0 else settings.max_tokens)
        self.eval()

    def tokenise(self, texts: Iterable[str]) -> list[list[int]]:
        limit = self.settings.max_tokens * MAX_CHARACTERS_PER_TOKEN
        inputs = [self.settings.prefix + text[:limit] for text in texts]
        return [encoding.ids or [0] for encoding in self.tokenizer.encode_batch_fast(inputs)]

    def forward(self, ids: Sequence[list[int]]) -> Tensor:
        """[texts, 2, width]"""
        padded = pad_sequence([torch.tensor(text) for text in ids], batch_first=True).to(self.device)
        lengths = torch.tensor(list(map(len, ids)), device=self.device)[:, None]
        mask = torch.arange(padded.shape[1], device=self.device) < lengths  # [texts, longest]
        with encoder_errors(self.files):
            output = self.model(input_ids=padded, attention_mask=mask.long(), output_hidden_states=True)
        layers = output.hidden_states or [output.last_hidden_state]
        inner = layers[round(INNER_DEPTH * (len(layers) - 1))]
        shares = (mask / lengths)[:, None]  # [texts, 1, longest]
        return torch.cat((shares @ inner, shares @ output.last_hidden_state), 1)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, 2, width]"""
        ids = self.tokenise(texts)
        batches = _batches_by_length(ids, BATCH_TOKENS[self.device.type])
        vectors = torch.cat([self([ids[row] for row in rows]).cpu() for rows in batches])
        return vectors.numpy()[np.argsort(np.concatenate(batches))]


def progress_bar(description: str, total: int, unit: str) -> tqdm:
    """Shown only where the log is, and only on a terminal."""
    is_hidden = None if log.isEnabledFor(logging.INFO) else True
    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=is_hidden)


def _batches_by_length(ids: Sequence[list[int]], max_tokens: int) -> list[list[int]]:
    """The row numbers of each batch. Texts of like length need little padding."""
    batches: list[list[int]] = [[]]
    for row in sorted(range(len(ids)), key=lambda row: len(ids[row])):
        if batches[-1] and (len(batches[-1]) + 1) * len(ids[row]) > max_tokens:
            batches.append([])
        batches[-1].append(row)
    return batches
