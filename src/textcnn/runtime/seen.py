"""A record of a model's training texts that can tell a file of them, and cannot tell one text.

It is a Bloom filter with one hash function, and half of its bits are set. So every training text matches it, and so
does half of all other texts.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .weights import Tensors

MIN_BYTES = 64
_NOT_A_WORD = re.compile(r"\W+")


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """Texts with the same letters and digits have the same hash. Stored models depend on this very function."""
    return np.frombuffer(b"".join(map(_digest, texts)), "<u8")


def _digest(text: str) -> bytes:
    folded = unicodedata.normalize("NFKC", text).casefold()
    key = _NOT_A_WORD.sub("", folded) or folded.strip()  # A text may be all emoji.
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest()


@dataclass(frozen=True)
class SeenTexts:
    bits: np.ndarray  # uint8, eight to a byte

    @classmethod
    def of(cls, hashes: np.ndarray) -> Self:
        hashes = np.unique(hashes)
        size = 8 * max(len(hashes) // 4 + 1, MIN_BYTES)
        bits = np.zeros(size, bool)
        bits[hashes % size] = True
        # The seed depends on every text, so nobody can work out which bits are the padding.
        rng = np.random.default_rng(int(hashes.sum()))
        padding = rng.choice(np.flatnonzero(~bits), size // 2 - bits.sum(), replace=False)
        bits[padding] = True
        return cls(np.packbits(bits))

    def matches(self, hashes: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self.bits).astype(bool)
        return bits[hashes % len(bits)]

    def to_tensors(self, name: str = "seen") -> Tensors:
        return {f"{name}.bits": self.bits}

    @classmethod
    def pop_from(cls, tensors: Tensors, name: str = "seen") -> Self | None:
        return cls(tensors.pop(f"{name}.bits")) if f"{name}.bits" in tensors else None
