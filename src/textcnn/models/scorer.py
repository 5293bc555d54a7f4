"""A trained char-CNN, whose work is dense convolutions, or a TextCNN with other pooling than 1-max."""

import numpy as np
import torch

from ..runtime.folder import SavedModel
from ..runtime.text.packed import Packed
from . import char_shortcut
from .build import build_network
from .char_cnn import CharCNN
from .embedding import Embedding, one_hot_table

BATCH_TOKENS = 2**14


class TorchScorer:
    def __init__(self, model: SavedModel) -> None:
        weights = {
            name: torch.from_numpy(array).float()
            for name, array in model.weights.items()
            if not name.startswith("ngrams.")
        }
        if "embedding" in weights:
            embedding = Embedding(weights.pop("embedding"), "static")
        else:
            embedding = Embedding(one_hot_table(len(model.words)), "one_hot")
        with torch.random.fork_rng(devices=[]):
            network = build_network(embedding, len(model.classes), model.network)
        network.load_state_dict(weights, assign=True)
        self._network = network.requires_grad_(False).eval()

    def logits(self, texts: Packed) -> np.ndarray:
        cuts = np.flatnonzero(np.diff(np.cumsum(texts.lengths + 32) // BATCH_TOKENS)) + 1
        return torch.cat([self._logits(texts.take(rows)) for rows in np.split(np.arange(len(texts)), cuts)]).numpy()

    def _logits(self, texts: Packed) -> torch.Tensor:
        batch = torch.from_numpy(texts.ids), torch.from_numpy(texts.lengths)
        return (
            char_shortcut.logits(self._network, *batch) if isinstance(self._network, CharCNN) else self._network(*batch)
        )
