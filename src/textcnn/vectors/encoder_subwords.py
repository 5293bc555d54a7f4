"""Vectors for an encoder's own subwords, where those are the model's tokens."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from textcnn.downloads.cache import sha256
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import Tokenizer
from textcnn.vectors.cache import cached_array
from textcnn.vectors.encoder import load_tokenizer, subwords
from textcnn.vectors.encoder_files import EncoderFiles
from textcnn.vectors.encoder_table import check_entries, reduced_table
from textcnn.vectors.source import WordVectors


class EncoderSubwords(WordVectors):
    """Entries that differ only in case, or in whether they start a word, become one subword, with their mean."""

    def __init__(self, files: EncoderFiles, tokenizer: Tokenizer, dim: int) -> None:
        self.dim = dim
        self._table = reduced_table(files, dim)
        spellings = _spellings(files, tokenizer)
        check_entries(files, len(spellings), len(self._table))
        rows = defaultdict(list)
        for row, spelling in enumerate(spellings):
            rows[spelling].append(row)
        rows.pop("", None)
        self._rows = dict(rows)

    @property
    def common_words(self) -> list[str]:
        """Of every script. The vocabulary takes those of its own."""
        return list(self._rows)

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        found = [word for word in words if word in self._rows]
        rows = Packed.join([self._rows[word] for word in found])
        shares = np.repeat(1 / rows.lengths, rows.lengths).astype(np.float32)
        means = sparse.csr_array((shares, rows.ids, rows.offsets), (len(found), len(self._table))) @ self._table
        return dict(zip(found, means, strict=True))


def _spellings(files: EncoderFiles, tokenizer: Tokenizer) -> list[str]:
    """Each entry as the model's tokenizer spells it. Cached, since a multilingual encoder has 250,000."""

    def spell() -> np.ndarray:
        entries = [entry.removeprefix("##") for entry in subwords(load_tokenizer(files))]
        spellings = [tokenizer.normalise(entry).strip() for entry in entries]
        return np.frombuffer(json.dumps(spellings).encode(), np.uint8)

    settings = tokenizer.settings
    key = "subwords", sha256(files.vocabulary), settings.language, settings.lowercase, settings.version
    return json.loads(cached_array(key, spell).tobytes())
