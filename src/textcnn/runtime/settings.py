"""The settings that are saved with a model, and how a field of any settings declares its config key."""

# ruff: noqa: RUF009  `key` gives a field.

from dataclasses import MISSING, dataclass, field
from typing import Any, Literal, Self

from .errors import listing, require
from .plugins import Plugin

Activation = Literal["relu", "tanh", "sigmoid", "softplus", "cube", "tanh_cube", "identity"]

TOKENIZERS = ("word", "char", "pinyin", "alphabet", "kim", "basic_english")

Affects = Literal[
    "files",  # which rows are read, and how
    "texts",  # which columns make a text, also of a table in memory
    "weights",  # how much each row of a file counts
    "splits",  # every kind of split
    "holdout",  # only the rows that protocol=holdout sets aside
    "folds",
    "validation",
    "fits",  # how many fits a run makes
    "seed",
    "teacher",
    "model",  # what is learnt, under any Trainer
    "loop",  # what textcnn's own Trainer does
    "refit",
    "logs",  # only what a fit writes on the side
    "command",  # only what the command line does around the fits
]
# Such values are taken as typed, whatever they mean to Hydra. A sweep divides the first three at commas.
Holds = Literal["path", "name", "columns", "text", "mapping"]


def key(default: Any, doc: str, affects: Affects | None = None, holds: Holds | None = None, **bounds: float) -> Any:
    """A field that is a config key. Unless it says otherwise, it affects what its group does.

    The bounds are `gt`, `ge` and `lt`. pydantic checks them when a config becomes settings.
    """
    metadata = {"doc": doc, "affects": affects, "holds": holds, **bounds}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class TokenizerSettings:
    name: str = key("word", "auto: word for TextCNN, alphabet for Zhang's networks, and char for the Chinese one.")
    lowercase: bool = key(True, "Null: true, except that Kim's cleaner keeps the case of a dataset marked `cased`.")
    language: str | None = key(None, "en, zh, ja, tr or other. Null: the training texts decide.")
    length: int | None = key(None, "How many tokens of a text are kept. Null: model.length.")
    reverse: bool = key(False, "Read backwards, and so keep a long text's end. Null: true for a char-CNN.")
    max_characters: int | None = key(None, "Cuts the source text, so that characters and pinyin can get the same text.")
    alphabet: Literal["paper", "data"] = key(
        "paper", "Under tokenizer=alphabet: the paper's characters, or those of the data."
    )
    tones: Literal["marks", "digits", "none"] = key(
        "digits", "How pinyin shows tones: digits (ha3o), marks (hǎo) or none (hao)."
    )
    letters: bool = key(False, "Read pinyin as letters, not as syllables. Null: true for a char-CNN.")
    spell_unknown: bool = key(
        False, "Read an unknown Chinese word as its characters. auto: under tokenizer=word with no length."
    )
    correct_typos: bool = key(
        False, "Read an unknown word as a known one that is one edit away. auto: under tokenizer=word."
    )
    subwords: bool | None = key(
        False, "Cut words into the subwords of the vectors' encoder. Null: true with vectors=any_language."
    )
    plugin: Plugin | None = field(default=None, hash=False)
    # Of the rules. Those of 1 mask no number with spaces, and lowercase İ as two characters.
    # Those of 1 and 2 may correct a typo by two edits.
    version: int = 3

    def __post_init__(self) -> None:
        require(self.plugin or self.name in TOKENIZERS, f"tokenizer.name must be one of {listing(TOKENIZERS)}")
        for name in ("length", "max_characters"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"tokenizer.{name} must be at least 1, or null")
        for name in ("spell_unknown", "subwords"):
            require(
                not (getattr(self, name) and (self.length or self.reverse)),
                f"tokenizer.{name} changes the number of tokens, so it does not go with a length or with reverse.",
            )
        require(self.name == "word" or not self.subwords, "tokenizer.subwords is for tokenizer=word.")


@dataclass(frozen=True)
class TextCNNSettings:
    name: str = key("textcnn", "The family of the network.")
    widths: tuple[int, ...] = key((3, 4, 5), "The widths of the filters (region sizes), in tokens.")
    maps: int | tuple[int, ...] = key(100, "Feature maps: filters of each width. One count for all, or a list.")
    activation: Activation = key("relu", "relu, tanh, sigmoid, softplus, cube, tanh_cube or identity.")
    pooling: str = key("max", "max, k_max, local_max, average, or your own module.Class.")
    pool_size: int = key(5, "The k of k_max, or the windows in a region of local_max.")
    pool_length: int = key(60, "The number of tokens that the regions of local_max cover.")
    dropout: float = key(0.5, "The dropout rate before the output layer, or after each dense layer of a char-CNN.")
    input_dropout: float = key(0.0, "The dropout rate on the sentence matrix.")
    max_norm: float | None = key(3.0, "The cap on the L2 norm of each class's output weights. Null: none.")
    ngrams: bool = key(False, "Add a linear path over words and pairs of words.")
    padding: Literal["wide", "valid"] = key(
        "wide", "wide: zero vectors on both sides of a text. valid: only the n - h + 1 windows within it."
    )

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
    length: int = key(MISSING, "How many tokens the network reads. Null: all.")
    layers: tuple[Layer, ...] = key(
        MISSING,
        "A char-CNN's convolutions, each with features and kernel, and optionally pool, stride and padding "
        "(valid or same).",
    )
    dense: tuple[int, ...] = key(MISSING, "The sizes of a char-CNN's fully connected layers.")
    dropout: float = 0.5
    global_max: bool = key(False, "Keep each feature's maximum, in place of all its columns.")
    gaussian_std: float = key(0.05, "The standard deviation of the weights under trainer.init=gaussian.")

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
