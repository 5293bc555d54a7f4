"""A model's weights, in parts. Each part knows its own names in `weights.safetensors`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Tensors = dict[str, np.ndarray]

PAIR_SHIFT = 32  # A pair's key is its first word's id plus 1, shifted by this, plus its second word's id.
LAST_KEY = np.iinfo(np.int64).max


def byte_scales(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """What 1 must stand for, so that these values fit in int8."""
    return np.abs(values).max(axis, initial=1e-12) / 127


def to_bytes(values: np.ndarray) -> np.ndarray:
    rounded = np.rint(values)
    return rounded.clip(-128, 127, out=rounded).astype(np.int8, order="C")


@dataclass(frozen=True)
class WordTable:
    """A vector for each id. One-hot input needs no table.

    The ids after those of `vectors` are product-quantised: each is one row from every codebook, end to end.
    """

    vectors: np.ndarray | None = None  # [ids, dim], as float32 or int8
    scales: np.ndarray | None = None  # [dim]: what 1 stands for in int8, unless the filters allow for that
    codes: np.ndarray | None = None  # uint8 [further ids, groups]
    codebooks: np.ndarray | None = None  # int8 [groups, 256, dim / groups]

    @property
    def size(self) -> int:
        return sum(len(part) for part in (self.vectors, self.codes) if part is not None)

    def take(self, ids: np.ndarray) -> np.ndarray:
        """These ids' vectors, before `scales`."""
        assert self.vectors is not None
        vectors = self.vectors.take(ids, axis=0, mode="clip")
        if self.codes is not None and self.codebooks is not None:
            is_coded = ids >= len(self.vectors)
            codes = self.codes[ids[is_coded] - len(self.vectors)]
            groups, centres, width = self.codebooks.shape
            parts = self.codebooks.reshape(-1, width).take(codes + centres * np.arange(groups), axis=0)
            vectors[is_coded] = parts.reshape(-1, vectors.shape[1])
        return vectors

    def quantised(self) -> "WordTable":
        if self.vectors is None:
            return self
        scales = byte_scales(self.vectors, axis=0)
        return WordTable(to_bytes(self.vectors / scales), scales)

    def to_float(self, words: int) -> np.ndarray:
        if self.vectors is None:
            return np.eye(words + 1, words, -1, np.float32)
        vectors = self.take(np.arange(self.size)).astype(np.float32, copy=False)
        return vectors if self.scales is None else vectors * self.scales

    def to_tensors(self) -> Tensors:
        parts = zip(_TABLE_NAMES, (self.vectors, self.scales, self.codes, self.codebooks), strict=True)
        return {name: tensor for name, tensor in parts if tensor is not None}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self:
        return cls(*(tensors.pop(name, None) for name in _TABLE_NAMES))


_TABLE_NAMES = ("embedding", "embedding.scales", "embedding.codes", "embedding.codebooks")


@dataclass(frozen=True)
class Rounding:
    """Of a compressed TextCNN, whose vectors, filters and biases are int8.

    A word's product with a tap is a whole number below 2**24, which float32 gets exactly in any order of addition.
    So it rounds to the same byte in any batch, on any processor, and in ONNX.
    """

    scales: np.ndarray  # [taps]: from such a product to steps
    step: np.ndarray  # the unit of the rounded products, and of the biases

    def apply(self, products: np.ndarray) -> np.ndarray:
        return to_bytes(products * self.scales)

    def to_tensors(self) -> Tensors:
        return {"rounding.scales": self.scales, "rounding.step": self.step}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self | None:
        if "rounding.step" not in tensors:
            return None
        return cls(tensors.pop("rounding.scales"), tensors.pop("rounding.step"))


@dataclass(frozen=True)
class OutputLayer:
    """The last layer, which also holds the calibration."""

    weight: np.ndarray  # [classes, features]; or [classes], a factor for each of a network's own logits
    bias: np.ndarray

    def shifted(self, shift: np.ndarray | float) -> Self:
        return replace(self, bias=(self.bias + shift).astype(np.float32))

    def scaled(self, scale: float) -> Self:
        return replace(self, weight=np.float32(scale) * self.weight, bias=np.float32(scale) * self.bias)

    def centred(self) -> Self:
        """Without what all classes share. Softmax ignores that, so explanations should not show it."""
        weight = self.weight - self.weight.mean(0) if self.weight.ndim == 2 else self.weight
        return replace(self, weight=weight, bias=self.bias - self.bias.mean())

    def to_tensors(self) -> Tensors:
        return {"output.weight": self.weight, "output.bias": self.bias}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self:
        return cls(tensors.pop("output.weight"), tensors.pop("output.bias"))


@dataclass(frozen=True)
class NGramWeights:
    """The linear path. The last key is above every other and weighs nothing: it stands for any unknown one."""

    keys: np.ndarray  # sorted
    idf: np.ndarray
    weight: np.ndarray  # [classes, keys], times the idf, as float32 or int8
    scale: float = 1.0  # what 1 stands for in `weight`

    def scaled(self, scale: float) -> Self:
        return replace(self, scale=scale * self.scale)

    def centred(self) -> Self:
        return replace(self, weight=self.weight - self.weight.mean(0))

    def quantised(self) -> Self:
        scale = float(byte_scales(self.weight))
        return replace(self.scaled(scale), idf=self.idf.astype(np.float16), weight=to_bytes(self.weight / scale))

    @property
    def halves(self) -> np.ndarray:
        """[2, keys but the last]: the keys' high and low halves, in the smallest type that holds them."""
        halves = np.array(np.divmod(self.keys[:-1], 1 << PAIR_SHIFT))
        return halves.astype(np.min_scalar_type(halves.max(initial=0)))

    def to_tensors(self) -> Tensors:
        tensors = {"halves": self.halves, "idf": self.idf, "weight": self.weight, "scale": np.array(self.scale)}
        return {f"ngrams.{name}": tensor for name, tensor in tensors.items()}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self | None:
        if "ngrams.weight" not in tensors:
            return None
        keys = tensors.pop("ngrams.keys", None)  # Formats 2 and 3 have these whole, and no scale.
        if keys is None:
            high, low = tensors.pop("ngrams.halves").astype(np.int64)
            keys = np.append((high << PAIR_SHIFT) + low, LAST_KEY)
        return cls(keys, tensors.pop("ngrams.idf"), tensors.pop("ngrams.weight"), float(tensors.pop("ngrams.scale", 1)))
