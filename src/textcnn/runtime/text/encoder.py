"""From raw texts to token ids."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..kernels.loading import LazyKernels
from .packed import Packed
from .tokenizers import ChunkCache, Tokenizer
from .vocabulary import Vocabulary

CHARACTERS_PER_TOKEN = 5


class Encoder:
    """A chunk's ids always come from the tokenizer and the vocabulary. All else here is a cache of those."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        # Ids are cached as bytes, which join several times faster than lists.
        self._cache = ChunkCache(lambda chunk: vocabulary.ids(tokenizer.split(chunk)).tobytes())
        self._cuts_at_whitespace = type(tokenizer).chunks is Tokenizer.chunks and not tokenizer.can_cut
        self._kernels = LazyKernels("chunks")
        self.table: Any = None  # the compiled cache, once the kernels are loaded

    def __call__(self, texts: Sequence[str]) -> Packed:
        if self.tokenizer.can_cut:
            return _pack([self.tokenizer.within_limits(text, self._ids).tobytes() for text in texts])
        if self._cuts_at_whitespace and not self.table:
            kernels = self._kernels.after(sum(map(len, texts)) // CHARACTERS_PER_TOKEN)
            self.table = kernels and kernels.ChunkTable(self.tokenizer.mask, self._encode_stretches)
        return self.table(texts) if self.table else _pack(list(map(self._as_bytes, texts)))

    def warm_up(self, words: int = 0) -> None:
        """Load the kernels, and cache the commonest words."""
        if self._cuts_at_whitespace:
            self._kernels.load()
            self([" ".join(self.vocabulary.words[:words])])
        if words:
            self.vocabulary.warm_up()

    def _encode_stretches(self, stretches: Iterable[str]) -> "array[int]":
        return self.vocabulary.ids(self.tokenizer.split_all(stretches))

    def _as_bytes(self, text: str) -> bytes:
        return b"".join(map(self._cache.__getitem__, self.tokenizer.chunks(text)))

    def _ids(self, text: str) -> "array[int]":
        return array("i", self._as_bytes(text))


def _pack(encoded: list[bytes]) -> Packed:
    offsets = [end // 4 for end in accumulate(map(len, encoded), initial=0)]
    ids = bytearray().join(encoded)  # Numba would compile every kernel a second time for a read-only array.
    return Packed(np.frombuffer(ids, np.int32), np.array(offsets, np.int64))
