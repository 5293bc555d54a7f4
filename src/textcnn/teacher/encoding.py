"""A transformer that gives vectors for whole texts, and encoding the texts with it, shard by shard.

The vectors are made from the user's texts, so they never go to the machine's cache.
"""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from textcnn.config.schema import Settings, TeacherSettings
from textcnn.console import hides_progress
from textcnn.data.splits import Split
from textcnn.downloads.cache import sha256
from textcnn.models.devices import avoid_inherited_threads
from textcnn.runtime.errors import UserError
from textcnn.runtime.files import whole_file
from textcnn.teacher.files import as_teacher_error, teacher_files
from textcnn.training.corpus import Corpus
from textcnn.training.hardware import choose_accelerator, claim_gpu
from textcnn.vectors.encoder import encoder_errors, load_model, load_tokenizer

log = logging.getLogger(__name__)

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768, "mps": 8192}  # A CPU is fastest while a batch fits its cache.
MAX_CHARACTERS_PER_TOKEN = 20  # Long texts are cut before they are tokenised.
INNER_DEPTH = 0.75  # The last layer knows a text's topic. One this far up knows more of its form.

VERSION = 1  # Raise it when a change to the code changes the vectors.
SHARD_TEXTS = 512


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
    return tqdm(desc=description, total=total, unit=unit, leave=False, disable=hides_progress())


def _batches_by_length(ids: Sequence[list[int]], max_tokens: int) -> list[list[int]]:
    """The row numbers of each batch. Texts of like length need little padding."""
    batches: list[list[int]] = [[]]
    for row in sorted(range(len(ids)), key=lambda row: len(ids[row])):
        if batches[-1] and (len(batches[-1]) + 1) * len(ids[row]) > max_tokens:
            batches.append([])
        batches[-1].append(row)
    return batches


def with_encodings(corpus: Corpus, splits: Sequence[Split], settings: Settings) -> Corpus:
    if not settings.teacher:
        return corpus
    return replace(corpus, encodings=encode_rows(corpus.raw_texts, len(corpus.pool), splits, settings))


def encode_rows(
    texts: Sequence[str], unlabelled: int, splits: Sequence[Split], settings: Settings, cache: Path | None = None
) -> np.ndarray:
    """[texts, 2, width], of which the last are `unlabelled`. A labelled row that is in no split is left as zeros.

    `teacher.cache` takes the place of `cache`. A text that either holds is not encoded again.
    """
    teacher = settings.teacher
    assert teacher
    parts = [rows for split in splits for rows in (split.train, split.validation, split.test)]
    wanted = np.union1d(np.concatenate(parts), np.arange(len(texts) - unlabelled, len(texts)))
    cache = Path(teacher.cache).expanduser() if teacher.cache else cache
    encoded = _encode([texts[row] for row in wanted], teacher, choose_device(settings), cache)
    vectors = np.zeros((len(texts), *encoded.shape[1:]), np.float32)
    vectors[wanted] = encoded
    return vectors


def choose_device(settings: Settings) -> torch.device:
    accelerator = choose_accelerator(settings)
    if accelerator != "cuda":
        return torch.device(accelerator)
    return torch.device("cuda", torch.cuda.current_device() if torch.distributed.is_initialized() else claim_gpu())


def _encode(texts: list[str], teacher: TeacherSettings, device: torch.device, cache: Path | None) -> np.ndarray:
    keys = [hashlib.sha256(text.encode()).hexdigest()[:32].encode() for text in texts]
    text_of = dict(zip(keys, texts, strict=True))
    folder = cache and cache / _identity(teacher)
    vector_of = _read_shards(folder, set(keys)) if folder else {}
    if vector_of:
        log.info("The vectors of %s texts are cached.", f"{len(vector_of):,}")
    if missing := [key for key in text_of if key not in vector_of]:
        log.info("Encoding %s texts with %s.", f"{len(missing):,}", teacher.path or teacher.repo)
        missing.sort(key=lambda key: -len(text_of[key]))  # A shard of like lengths needs little padding.
        avoid_inherited_threads()
        encoder = SentenceEncoder(teacher, device)
        with progress_bar("encoding texts", len(missing), "text") as bar:
            for start in range(0, len(missing), SHARD_TEXTS):
                shard = missing[start : start + SHARD_TEXTS]
                vectors = encoder.encode([text_of[key] for key in shard])
                if folder:
                    _write_shard(folder, shard, vectors)
                vector_of.update(zip(shard, vectors, strict=True))
                bar.update(len(shard))
    return np.stack([vector_of[key] for key in keys])


def _identity(teacher: TeacherSettings) -> str:
    """A digest of all that a text's vectors depend on."""
    checksums = [sha256(path) for path in teacher_files(teacher).paths]
    return hashlib.sha256(repr((VERSION, checksums, teacher.prefix, teacher.max_tokens)).encode()).hexdigest()[:16]


def _read_shards(folder: Path, wanted: set[bytes]) -> dict[bytes, np.ndarray]:
    vector_of: dict[bytes, np.ndarray] = {}
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as shard:
            keys = shard["keys"].tolist()
            if rows := [row for row, key in enumerate(keys) if key in wanted]:
                vector_of.update(zip([keys[row] for row in rows], shard["vectors"][rows], strict=True))
    return vector_of


def _write_shard(folder: Path, keys: list[bytes], vectors: np.ndarray) -> None:
    """Named after its texts, so that runs can share the folder at the same time."""
    name = hashlib.sha256(b"".join(keys)).hexdigest()[:16]
    with whole_file(folder / f"{name}.npz") as partial, partial.open("wb") as file:
        np.savez(file, keys=np.array(keys), vectors=vectors)
