"""What a predictor asks of a network, whether NumPy runs it or torch."""

import pkgutil
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .errors import naming_the_install
from .model import SavedModel
from .ngrams import NGramScorer, Windows
from .text.packed import Packed

Shortcut = Callable[[list[str]], np.ndarray | None]  # from a few raw texts to their logits, unless one is unusual


class Scorer(Protocol):
    """Only `logits` is required. A scorer that cannot do one of the other things gives None for it."""

    def logits(self, texts: Packed) -> np.ndarray:
        """[texts, classes]"""

    def features(self, texts: Packed) -> np.ndarray | None:
        """[texts, features]: the input of the output layer."""
        return None

    def windows(self, text: Packed, label: int) -> Windows | None:
        """The label's logit, less its bias, as a sum over windows of one text."""
        return None

    def shortcut(self, chunks: Any, blank: int, ngrams: NGramScorer | None) -> Shortcut | None:
        """One kernel for all of a prediction, given the encoder's compiled table and the id of the space."""
        return None

    def warm_up(self, words: int = 0) -> None:
        """Load the kernels, and fill the caches for so many of the commonest words."""
        return


def build_scorer(model: SavedModel) -> Scorer:
    with naming_the_install():
        return pkgutil.resolve_name(model.family.scorer(model.network))(model)
