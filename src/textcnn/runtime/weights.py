"""A model's weights, in parts. Each part knows its own names in `weights.safetensors`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class WordTable:
    """A vector for each id. One-hot input needs no table."""

    vectors: np.ndarray | None = None  # [ids, dim], as float32 or int8
    scales: np.ndarray | None = None  # [dim]: what 1 stands for in int8

    def quantised(self) -> "WordTable":
        if self.vectors is None:
            return self
        scales = np.maximum(np.abs(self.vectors).max(0), 1e-30) / 127
        return WordTable(np.rint(self.vectors / scales).astype(np.int8), scales)

    def to_float(self, words: int) -> np.ndarray:
        if self.vectors is None:
            return np.eye(words + 1, words, -1, np.float32)
        vectors = self.vectors.astype(np.float32, copy=False)
        return vectors if self.scales is None else vectors * self.scales

    def to_tensors(self) -> Tensors:
        tensors = {"embedding": self.vectors, "embedding.scales": self.scales}
        return {name: tensor for name, tensor in tensors.items() if tensor is not None}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self:
        return cls(tensors.pop("embedding", None), tensors.pop("embedding.scales", None))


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
    weight: np.ndarray  # [classes, keys], times the idf

    def scaled(self, scale: float) -> Self:
        return replace(self, weight=np.float32(scale) * self.weight)

    def centred(self) -> Self:
        return replace(self, weight=self.weight - self.weight.mean(0))

    def to_tensors(self) -> Tensors:
        return {"ngrams.keys": self.keys, "ngrams.idf": self.idf, "ngrams.weight": self.weight}

    @classmethod
    def pop_from(cls, tensors: Tensors) -> Self | None:
        if "ngrams.keys" not in tensors:
            return None
        return cls(tensors.pop("ngrams.keys"), tensors.pop("ngrams.idf"), tensors.pop("ngrams.weight"))
