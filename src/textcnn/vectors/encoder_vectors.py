"""Word vectors from an encoder: from its table of input embeddings, or from running it on each word."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice
from math import ceil

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional
from tqdm import tqdm

from textcnn.console import hides_progress
from textcnn.data.language import words_by_frequency
from textcnn.downloads.cache import cache_folder, sha256
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import Tokenizer
from textcnn.vectors.encoder import encoder_errors, load_model, load_table, load_tokenizer, split_words, subwords
from textcnn.vectors.encoder_files import EncoderFiles
from textcnn.vectors.source import ExtraWords

log = logging.getLogger(__name__)

MAX_SUBWORDS = 12  # of a word, with the special tokens around it
BATCH_WORDS = 256
PCA_WORDS = 10_000
CACHE_VERSION = 2  # Raise it when a change to the code changes a cached array.


class EncoderTable:
    """A word's vector is the mean of its subwords' input embeddings, reduced by PCA."""

    def __init__(self, files: EncoderFiles, extra: ExtraWords, dim: int) -> None:
        self.dim = dim
        self._extra = extra
        self._tokenizer = load_tokenizer(files)
        entries = self._tokenizer.get_vocab_size(with_added_tokens=False)
        self._table = torch.from_numpy(_reduced_table(files, dim, entries))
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


class EncoderSubwords:
    """Entries that differ only in case, or in whether they start a word, become one subword, with their mean."""

    def __init__(self, files: EncoderFiles, tokenizer: Tokenizer, dim: int) -> None:
        self.dim = dim
        spellings = _spellings(files, tokenizer)
        self._table = _reduced_table(files, dim, len(spellings))
        rows = defaultdict(list)
        for row, spelling in enumerate(spellings):
            rows[spelling].append(row)
        rows.pop("", None)
        self._rows = dict(rows)
        self.common_words = list(rows)  # Of every script. The vocabulary takes those of its own.

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        found = [word for word in words if word in self._rows]
        rows = Packed.join([self._rows[word] for word in found])
        weights = np.repeat(1 / rows.lengths, rows.lengths).astype(np.float32)
        means = sparse.csr_array((weights, rows.ids, rows.offsets), (len(found), len(self._table))) @ self._table
        return dict(zip(found, means, strict=True))


class EncoderOutputs:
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
        self._vectors = dict(zip(fitted, self._pca.transform(outputs), strict=True))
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

        return _cached_array((self._checksums, self._layers, public_words), encode)

    @cached_property
    def _model(self) -> torch.nn.Module:
        return load_model(self._files, self._layers)

    def _encode(self, words: Sequence[str]) -> np.ndarray:
        """[words, the encoder's width]"""
        model = self._model
        ids = split_words(self._tokenizer, words, add_special_tokens=True)
        batches = _batches_of_equal_length(ids)
        means = []
        with encoder_errors(self._files), torch.inference_mode():
            for rows in tqdm(batches, "encoding words", leave=False, disable=hides_progress()):
                batch = torch.tensor([ids[row] for row in rows])
                states = model(input_ids=batch, attention_mask=torch.ones_like(batch), return_dict=True)
                means.append(states.last_hidden_state.mean(1))
        outputs = np.empty((len(words), means[0].shape[1]), np.float32)
        outputs[np.concatenate(batches)] = torch.cat(means).numpy()
        return outputs


class PCA:
    """Principal component analysis, with signs that are the same on every machine."""

    def __init__(self, vectors: np.ndarray, dim: int) -> None:
        width = vectors.shape[1]
        require(dim <= width, f"This encoder has {width} dimensions: set embedding.dim to at most that.")
        mean = vectors.mean(0)
        centred = vectors - mean
        _, eigenvectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        axes = eigenvectors[:, ::-1][:, :dim]  # [width, dim], by falling variance
        # An eigenvector's sign varies with the LAPACK build, so make its largest component positive.
        largest = axes[np.abs(axes).argmax(0), np.arange(dim)]
        self._axes = (axes * np.sign(largest)).astype(np.float32)
        self._mean = mean.astype(np.float32)

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self._mean) @ self._axes


def _reduced_table(files: EncoderFiles, dim: int, entries: int) -> np.ndarray:
    """The input embeddings, which must cover the tokenizer's entries: [subwords, dim]."""

    def reduce() -> np.ndarray:
        table = load_table(files)
        return PCA(table, dim).transform(table)

    table = _cached_array(("table", sha256(files.weights[0]), dim), reduce)
    with encoder_errors(files):
        require(entries <= len(table), f"its tokenizer has {entries:,} entries, and its table only {len(table):,}")
    return table


def _spellings(files: EncoderFiles, tokenizer: Tokenizer) -> list[str]:
    """Each entry as the model's tokenizer spells it. Cached, since a multilingual encoder has 250,000."""

    def spell() -> np.ndarray:
        entries = [entry.removeprefix("##") for entry in subwords(load_tokenizer(files))]
        spellings = [tokenizer.normalise(entry).strip() for entry in entries]
        return np.frombuffer(json.dumps(spellings).encode(), np.uint8)

    settings = tokenizer.settings
    key = "subwords", sha256(files.vocabulary), settings.language, settings.lowercase, settings.version
    return json.loads(_cached_array(key, spell).tobytes())


def _batches_of_equal_length(sequences: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """The row numbers of each batch. No batch needs padding."""
    lengths = np.array(list(map(len, sequences)))
    batches = []
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, ceil(len(rows) / BATCH_WORDS))
    return batches


def _cached_array(key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Computed once on a machine, so never from a user's texts. The repr of `key` must cover all that it depends on."""
    digest = hashlib.sha256(repr((CACHE_VERSION, key)).encode()).hexdigest()
    path = cache_folder() / "encoded" / f"{digest[:16]}.npy"
    if path.is_file():
        return np.load(path)
    array = compute()
    try:
        with whole_file(path) as partial, partial.open("wb") as file:
            np.save(file, array)
    except OSError as error:
        log.warning("Could not cache the vectors (%s). Set TEXTCNN_CACHE to a folder that can be written.", error)
    return array
