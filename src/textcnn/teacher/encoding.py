"""Encoding the texts, shard by shard.

The vectors are made from the user's texts, so they never go to the machine's cache.
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from textcnn.config.schema import Settings, TeacherSettings
from textcnn.data.splits import Split
from textcnn.downloads.cache import sha256
from textcnn.models.threads import avoid_inherited_threads
from textcnn.runtime.files import whole_file
from textcnn.teacher.encoder import SentenceEncoder, progress_bar
from textcnn.teacher.files import teacher_files
from textcnn.training.hardware import choose_accelerator, claim_gpu

log = logging.getLogger(__name__)

VERSION = 1  # Raise it when a change to the code changes the vectors.
SHARD_TEXTS = 512


def encode_rows(
    texts: Sequence[str], pool: Sequence[str], splits: Sequence[Split], settings: Settings, cache: Path | None = None
) -> np.ndarray:
    """[texts and then pool, 2, width]. A labelled row that is in no split is left as zeros.

    `teacher.cache` takes the place of `cache`. A text that either holds is not encoded again.
    """
    teacher = settings.teacher
    assert teacher
    parts = [rows for split in splits for rows in (split.train, split.validation, split.test)]
    in_splits = np.unique(np.concatenate(parts))
    wanted = [*(texts[row] for row in in_splits), *pool]
    cache = Path(teacher.cache).expanduser() if teacher.cache else cache
    encoded = _encode(wanted, teacher, choose_device(settings), cache)
    vectors = np.zeros((len(texts) + len(pool), *encoded.shape[1:]), np.float32)
    vectors[np.r_[in_splits, len(texts) : len(vectors)]] = encoded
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
