"""A transformer that gives one vector a text."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from textcnn.config.schema import TeacherSettings, VectorSettings
from textcnn.vectors.encoder import encoder_errors, load_model, load_tokenizer
from textcnn.vectors.encoder_files import EncoderFiles, encoder_files

log = logging.getLogger(__name__)

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768, "mps": 8192}  # A CPU is fastest while a batch fits its cache.
MAX_CHARACTERS_A_TOKEN = 20  # Long texts are cut before they are tokenised.


def teacher_files(settings: TeacherSettings) -> EncoderFiles:
    """Downloads the files that are missing."""
    return encoder_files(VectorSettings(path=settings.path, repo=settings.repo, revision=settings.revision, run=True))


class SentenceEncoder(torch.nn.Module):
    """A text's vector is the mean of the encoder's last hidden states."""

    def __init__(self, settings: TeacherSettings, device: torch.device) -> None:
        super().__init__()
        self.settings, self.device = settings, device
        self.files = teacher_files(settings)
        self.model = load_model(self.files).to(device)
        self.tokenizer = load_tokenizer(self.files)
        self.tokenizer.enable_truncation(settings.max_tokens)
        self.eval()

    def tokenise(self, texts: Iterable[str]) -> list[list[int]]:
        limit = self.settings.max_tokens * MAX_CHARACTERS_A_TOKEN
        inputs = [self.settings.prefix + text[:limit] for text in texts]
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(inputs)]

    def forward(self, ids: Sequence[list[int]]) -> Tensor:
        """[texts, width]"""
        padded = pad_sequence([torch.tensor(text, dtype=torch.long) for text in ids], batch_first=True)
        lengths = torch.tensor(list(map(len, ids)))[:, None]
        mask = (torch.arange(padded.shape[1]) < lengths).to(self.device)  # [texts, longest]
        with encoder_errors(self.files):
            output = self.model(input_ids=padded.to(self.device), attention_mask=mask.long(), return_dict=True)
        total = (output.last_hidden_state.float() * mask[..., None]).sum(1)
        return total / lengths.clamp(min=1).to(self.device)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]"""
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
