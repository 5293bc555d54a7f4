"""From raw texts to token ids."""

from array import array
from collections.abc import Iterable

import numpy as np

from .packed import Packed
from .tokenizers import ChunkCache, Tokenizer
from .vocabulary import Vocabulary


class Encoder:
    """Raw texts to token ids."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        # Ids are cached as bytes, which join several times faster than lists.
        self._cache = ChunkCache(lambda chunk: vocabulary.ids(tokenizer.split(chunk)).tobytes())

    def __call__(self, texts: Iterable[str]) -> Packed:
        join, cached = b"".join, self._cache.__getitem__
        if self.tokenizer.can_cut:
            encoded = [self.tokenizer.within_limits(text, self._ids).tobytes() for text in texts]
        else:
            encoded = [join(map(cached, chunks)) for chunks in map(self.tokenizer.chunks, texts)]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded)) // 4
        return Packed.from_lengths(np.frombuffer(join(encoded), np.int32), lengths)

    def warm_up(self) -> None:
        """Cache the ids of the vocabulary's own words."""
        for word in self.vocabulary.words:
            self._cache[word]

    def _ids(self, text: str) -> "array[int]":
        return array("i", b"".join(map(self._cache.__getitem__, self.tokenizer.chunks(text))))
