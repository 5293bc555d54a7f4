"""The families of networks. It names their classes, so that it imports no torch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .errors import listing, require
from .plugins import TARGET
from .settings import CharCNNSettings, ModuleSettings, NetworkSettings, TextCNNSettings

_MODELS = f"{__package__.rpartition('.')[0]}.models"


@dataclass(frozen=True)
class Family:
    """The defaults suit a module that follows the contract in docs/extending.md."""

    network: str | None = None  # The class, within models/. The user's own is in its settings.
    settings: type[NetworkSettings] = ModuleSettings
    needs_torch: Callable[[Any], bool] = lambda settings: True  # to predict. Otherwise NumPy or Numba does.
    onnx: str | None = None  # the function in export/graph.py that writes its layers
    has_paper_options: bool = False  # optimizer.l2 and trainer.init=gaussian
    reads_characters: bool = False
    starts_warm: bool = False  # A refit can take over its weights, since their shapes do not depend on the rows.

    # What the config's keys mean where they are null or auto.
    tokenizer: str = "word"
    length: int | None = 2000  # tokens. A batch is padded to its longest text.
    embedding: str = "rand"
    dim: int = 300
    lr: float = 0.001
    patience: int = 5
    min_epoch_steps: int = 10  # A deep network learns nothing in the few steps of a pass over a small file.

    def plugin(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A module's arguments, with the class that takes them."""
        return arguments | {TARGET: f"{_MODELS}.{self.network}"} if self.network else arguments

    def scorer(self, settings: NetworkSettings) -> str:
        """The import path of the class that predicts."""
        if self.needs_torch(settings):
            return f"{_MODELS}.scorer:TorchScorer"
        return f"{__package__}.textcnn:TextCNNScorer"


_TEXTCNN = Family(
    "textcnn.TextCNN",
    TextCNNSettings,
    needs_torch=lambda settings: settings.pooling != "max",
    onnx="textcnn",
    starts_warm=True,
    length=None,
    min_epoch_steps=1,
)
_HUANG = Family(
    "char_cnn.CharCNN",
    CharCNNSettings,
    onnx="char_cnn",
    has_paper_options=True,
    reads_characters=True,
    tokenizer="char",
    dim=50,
)
_ZHANG = replace(_HUANG, tokenizer="alphabet", embedding="one_hot", lr=0.0005, patience=3)

FAMILIES = {
    "textcnn": _TEXTCNN,
    "char_cnn_small": _ZHANG,
    "char_cnn_large": _ZHANG,
    "char_cnn_chinese": _HUANG,
    "dpcnn": Family("dpcnn.DPCNN"),
}


def family_of(name: str) -> Family:
    """By `model.name`, which for the user's own network is its import path."""
    if "." in name:
        return Family()
    require(name in FAMILIES, f"There is no network {name!r}. This textcnn has {listing(FAMILIES)}.")
    return FAMILIES[name]


def takes_recipe(option: str) -> bool:
    """Whether `model=OPTION` goes with the recommended recipe, which is made for words."""
    return option not in FAMILIES or not FAMILIES[option].reads_characters
