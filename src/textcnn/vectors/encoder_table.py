"""Word vectors from an encoder's input embeddings, without running the encoder."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch.nn import functional

from textcnn.data.common_words import words_by_frequency
from textcnn.downloads.cache import sha256
from textcnn.runtime.errors import require
from textcnn.vectors.cache import cached_array
from textcnn.vectors.encoder import encoder_errors, load_tokenizer, split_words, subwords
from textcnn.vectors.encoder_files import TABLE_NAMES, EncoderFiles
from textcnn.vectors.pca import PCA
from textcnn.vectors.source import ExtraWords, WordVectors


class EncoderTable(WordVectors):
    """A word's vector is the mean of its subwords' input embeddings, reduced by PCA."""

    def __init__(self, files: EncoderFiles, extra: ExtraWords, dim: int) -> None:
        self.dim = dim
        self._extra = extra
        self._tokenizer = load_tokenizer(files)
        self._table = torch.from_numpy(reduced_table(files, dim))
        check_entries(files, self._tokenizer.get_vocab_size(with_added_tokens=False), len(self._table))
        self._vectors: dict[str, np.ndarray] = {}

    @cached_property
    def common_words(self) -> list[str]:
        language = self._extra.language
        return self._extra.choose(words_by_frequency(language) if language else self._whole_words())

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        new = [word for word in words if word not in self._vectors]
        split = zip(new, split_words(self._tokenizer, new, add_special_tokens=False), strict=True)
        ids_of = {word: ids for word, ids in split if ids and max(ids) < len(self._table)}
        ids = torch.tensor(list(chain.from_iterable(ids_of.values())), dtype=torch.long)
        offsets = torch.tensor([0, *accumulate(map(len, ids_of.values()))])
        means = functional.embedding_bag(ids, self._table, offsets, mode="mean", include_last_offset=True)
        self._vectors.update(zip(ids_of, means.numpy(), strict=True))
        return self._vectors

    def _whole_words(self) -> Iterator[str]:
        """The subwords that are words by themselves, in the encoder's order."""
        entries = subwords(self._tokenizer)
        for index, ids in enumerate(split_words(self._tokenizer, entries, add_special_tokens=False)):
            if ids == [index]:
                yield entries[index]


def reduced_table(files: EncoderFiles, dim: int) -> np.ndarray:
    """The input embeddings: [subwords, dim]."""

    def reduce() -> np.ndarray:
        with encoder_errors(files):
            table = _read_table(files.weights[0])
        return PCA(table, dim).transform(table)

    return cached_array(("table", sha256(files.weights[0]), dim), reduce)


def check_entries(files: EncoderFiles, entries: int, rows: int) -> None:
    with encoder_errors(files):
        require(entries <= rows, f"its tokenizer has {entries:,} entries, and its table only {rows:,}")


def _read_table(weights: Path) -> np.ndarray:
    # Through torch, since NumPy has no bfloat16.
    if weights.suffix == ".safetensors":
        with safetensors.safe_open(weights, "pt") as file:
            tables = [file.get_tensor(name) for name in file.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
    else:
        tensors = torch.load(weights, map_location="cpu", weights_only=True)
        tables = [tensors[name] for name in sorted(tensors) if name.endswith(TABLE_NAMES)]
    require(tables, "its weights hold no table of input embeddings. Try vectors.run=true.")
    return tables[0].detach().float().contiguous().numpy()
