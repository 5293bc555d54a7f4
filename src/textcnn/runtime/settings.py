"""The settings that are saved with a model."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from .errors import listing, require
from .plugins import Plugin

Activation = Literal["relu", "tanh", "sigmoid", "softplus", "cube", "tanh_cube", "identity"]

TOKENIZERS = ("word", "char", "pinyin", "alphabet", "kim", "basic_english")


@dataclass(frozen=True)
class TokenizerSettings:
    name: str = "word"
    lowercase: bool = True
    language: str | None = None  # None until the training texts have decided
    length: int | None = None
    reverse: bool = False
    max_characters: int | None = None
    alphabet: Literal["paper", "data"] = "paper"
    tones: Literal["marks", "digits", "none"] = "digits"
    letters: bool = False
    spell_unknown: bool = False
    correct_typos: bool = False
    subwords: bool | None = False  # None until the training texts have decided
    plugin: Plugin | None = field(default=None, hash=False)
    # Of the rules. Those of 1 mask no number with spaces, and lowercase İ as two characters.
    # Those of 1 and 2 may correct a typo by two edits.
    version: int = 3

    def __post_init__(self) -> None:
        require(self.plugin or self.name in TOKENIZERS, f"tokenizer.name must be one of {listing(TOKENIZERS)}")
        for key in ("length", "max_characters"):
            value = getattr(self, key)
            require(value is None or value >= 1, f"tokenizer.{key} must be at least 1, or null")
        for key in ("spell_unknown", "subwords"):
            require(
                not (getattr(self, key) and (self.length or self.reverse)),
                f"tokenizer.{key} changes the number of tokens, so it does not go with a length or with reverse.",
            )
        require(self.name == "word" or not self.subwords, "tokenizer.subwords is for tokenizer=word.")


@dataclass(frozen=True)
class TextCNNSettings:
    name: str = "textcnn"
    widths: tuple[int, ...] = (3, 4, 5)
    maps: int | tuple[int, ...] = 100
    activation: Activation = "relu"
    pooling: str = "max"
    pool_size: int = 5
    pool_length: int = 60
    dropout: float = 0.5
    input_dropout: float = 0.0
    max_norm: float | None = 3.0
    ngrams: bool = False
    padding: Literal["wide", "valid"] = "wide"

    def __post_init__(self) -> None:
        require(min(self.widths, default=0) >= 1, "model.widths must list widths of 1 or more, as in [3,4,5]")
        require(
            isinstance(self.maps, int) or len(self.maps) == len(self.widths),
            "model.maps must be one count, or a count for each of model.widths",
        )
        require(all(count >= 1 for _, count in self.regions), "model.maps must be at least 1")
        require(0 <= self.dropout < 1, "model.dropout must be at least 0 and below 1")
        require(0 <= self.input_dropout < 1, "model.input_dropout must be at least 0 and below 1")
        require(
            self.pooling in ("max", "k_max", "local_max", "average") or "." in self.pooling.strip("."),
            "model.pooling must be max, k_max, local_max, average, or your own module.Class",
        )
        require(min(self.pool_size, self.pool_length) >= 1, "model.pool_size and model.pool_length must be at least 1")
        require(self.max_norm is None or self.max_norm > 0, "model.max_norm must be above 0, or null")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**_with_tuples(values))

    @property
    def regions(self) -> list[tuple[int, int]]:
        """Each filter width, with its number of filters."""
        counts = (self.maps,) * len(self.widths) if isinstance(self.maps, int) else self.maps
        return list(zip(self.widths, counts, strict=True))

    @property
    def zeros(self) -> tuple[int, int]:
        """Zero vectors before and after a text: enough to give the empty text a window of every width."""
        widest = max(self.widths)
        wide = max(widest - 1, 1)
        return (wide, wide) if self.padding == "wide" else (0, widest)

    def windows(self, length: int, width: int) -> int:
        """Under `valid`, only a text that is shorter than the filter is padded, to one window."""
        before, _ = self.zeros
        return max(length + 2 * before - width + 1, 1)


@dataclass(frozen=True)
class Layer:
    """A convolution, ReLU, and max-pooling over windows that do not overlap."""

    features: int
    kernel: int
    pool: int = 1
    stride: int = 1
    padding: Literal["valid", "same"] = "valid"

    def __post_init__(self) -> None:
        require(min(self.features, self.kernel, self.pool, self.stride) >= 1, "model.layers takes numbers from 1")

    @property
    def zeros(self) -> tuple[int, int]:
        """Columns added before and after the input."""
        return ((self.kernel - 1) // 2, self.kernel // 2) if self.padding == "same" else (0, 0)


@dataclass(frozen=True)
class CharCNNSettings:
    name: str
    length: int
    layers: tuple[Layer, ...]
    dense: tuple[int, ...]
    dropout: float = 0.5
    global_max: bool = False
    gaussian_std: float = 0.05

    def __post_init__(self) -> None:
        require(self.layers, "model.layers must list at least one layer")
        require(all(units >= 1 for units in self.dense), "model.dense must list sizes of 1 or more")
        require(0 <= self.dropout < 1, "model.dropout must be at least 0 and below 1")
        require(self.gaussian_std > 0, "model.gaussian_std must be above 0")
        least = 1
        for layer in reversed(self.layers):
            least = (least * layer.pool - 1) * layer.stride + layer.kernel - sum(layer.zeros)
        require(
            self.length >= least, f"A length of {self.length} is too short for these layers: the minimum is {least}."
        )

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        layers = [Layer(**layer) for layer in values["layers"]]
        return cls(**_with_tuples(values | {"layers": layers}))

    @property
    def lengths(self) -> list[int]:
        """Of each layer's output."""
        lengths = [self.length]
        for layer in self.layers:
            windows = (lengths[-1] + sum(layer.zeros) - layer.kernel) // layer.stride + 1
            lengths.append(windows // layer.pool)
        return lengths[1:]

    @property
    def receptive_fields(self) -> list[int]:
        """How many input positions a column of each layer's output sees."""
        fields, jump = [1], 1
        for layer in self.layers:
            fields.append(fields[-1] + (layer.kernel - 1 + (layer.pool - 1) * layer.stride) * jump)
            jump *= layer.stride * layer.pool
        return fields[1:]


@dataclass(frozen=True)
class ModuleSettings:
    """Of a torch module that follows the contract in docs/extending.md."""

    name: str  # of a built-in family, or the import path of the user's class
    plugin: Plugin = field(hash=False)  # A built-in family's has the arguments alone.

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**values)


NetworkSettings = TextCNNSettings | CharCNNSettings | ModuleSettings


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
