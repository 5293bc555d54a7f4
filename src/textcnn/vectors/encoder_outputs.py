"""Word vectors from running an encoder on each word by itself."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from math import ceil

import numpy as np
import torch
from tqdm import tqdm

from textcnn.data.common_words import words_by_frequency
from textcnn.downloads.cache import sha256
from textcnn.runtime.errors import require
from textcnn.vectors.cache import cached_array
from textcnn.vectors.encoder import encoder_errors, load_model, load_tokenizer, split_words, subwords
from textcnn.vectors.encoder_files import EncoderFiles
from textcnn.vectors.pca import PCA
from textcnn.vectors.source import ExtraWords, WordVectors

log = logging.getLogger(__name__)

MAX_SUBWORDS = 12  # of a word, with the special tokens around it
BATCH_WORDS = 256
PCA_WORDS = 10_000


class EncoderOutputs(WordVectors):
    """A word's vector is the mean of the encoder's last hidden states for it, reduced by PCA."""

    def __init__(self, files: EncoderFiles, extra: ExtraWords, dim: int, layers: int | None = None) -> None:
        self.dim = dim
        self._files, self._extra, self._layers = files, extra, layers
        self._checksums = [sha256(path) for path in files.paths]
        self._tokenizer = load_tokenizer(files)
        self._tokenizer.enable_truncation(MAX_SUBWORDS)

        # The PCA is fitted on words that do not depend on the texts, the model's tokenizer or `extra_words`.
        self._public_words = list(islice(self._candidates(), max(PCA_WORDS, extra.limit)))
        fitted, further = self._public_words[:PCA_WORDS], self._public_words[PCA_WORDS:]
        require(len(fitted) > 1, "The encoder has no words of this script. Set vectors.chinese_only=false.")
        outputs = self._encode_cached(fitted)
        self._pca = PCA(outputs.astype(np.float64), dim)  # In float32, rounding errors of 1e-6 grow to 1e-4.
        self._vectors: dict[str, np.ndarray] = {}
        self._add(fitted, outputs)
        if further:
            self._add(further, self._encode_cached(further))

    @cached_property
    def common_words(self) -> list[str]:
        return self._extra.choose(self._public_words)

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        if new := [word for word in words if word not in self._vectors]:
            self._add(new, self._encode(new))  # These come from the user's texts, so they stay in memory.
        return self._vectors

    def _candidates(self) -> Iterable[str]:
        language = self._extra.language
        entries = words_by_frequency(language) if language else dict.fromkeys(subwords(self._tokenizer))
        return (entry for entry in entries if entry.isalpha() and self._extra.is_of_script(entry))

    def _add(self, words: Sequence[str], outputs: np.ndarray) -> None:
        self._vectors.update(zip(words, self._pca.transform(outputs), strict=True))

    def _encode_cached(self, public_words: list[str]) -> np.ndarray:
        def encode() -> np.ndarray:
            log.info("Running the encoder on %s common words, once on this machine.", f"{len(public_words):,}")
            return self._encode(public_words)

        return cached_array((self._checksums, self._layers, public_words), encode)

    @cached_property
    def _model(self) -> torch.nn.Module:
        return load_model(self._files, self._layers)

    def _encode(self, words: Sequence[str]) -> np.ndarray:
        """[words, the encoder's width]"""
        model = self._model
        ids = split_words(self._tokenizer, words, add_special_tokens=True)
        batches = _batches_of_equal_length(ids)
        means = []
        hide_progress = None if log.isEnabledFor(logging.INFO) else True  # None shows it only on a terminal.
        with encoder_errors(self._files), torch.inference_mode():
            for rows in tqdm(batches, "encoding words", leave=False, disable=hide_progress):
                batch = torch.tensor([ids[row] for row in rows])
                states = model(input_ids=batch, attention_mask=torch.ones_like(batch), return_dict=True)
                means.append(states.last_hidden_state.mean(1))
        outputs = np.empty((len(words), means[0].shape[1]), np.float32)
        outputs[np.concatenate(batches)] = torch.cat(means).numpy()
        return outputs


def _batches_of_equal_length(sequences: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """The row numbers of each batch. No batch needs padding."""
    lengths = np.array(list(map(len, sequences)))
    batches = []
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, ceil(len(rows) / BATCH_WORDS))
    return batches
