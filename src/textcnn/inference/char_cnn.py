"""A trained char-CNN. Its work is dense convolutions, which torch does best."""

import numpy as np
import torch

from textcnn.inference.folder import SavedModel
from textcnn.models import char_shortcut
from textcnn.models.char_cnn import CharCNN
from textcnn.models.embedding import Embedding, one_hot_table
from textcnn.settings import CharCNNSettings
from textcnn.text.packed import Packed

BATCH_TEXTS = 128


def restore_network(model: SavedModel, settings: CharCNNSettings) -> CharCNN:
    weights = {name: torch.from_numpy(array) for name, array in model.weights.items()}
    if "embedding" in weights:
        embedding = Embedding(weights.pop("embedding"), "static")
    else:
        embedding = Embedding(one_hot_table(len(model.words)), "one_hot")
    with torch.random.fork_rng(devices=[]):
        network = CharCNN(embedding, len(model.classes), settings)
    network.load_state_dict(weights, assign=True)
    return network.requires_grad_(False).eval()


class CharCNNScorer:
    def __init__(self, model: SavedModel, settings: CharCNNSettings) -> None:
        self._network = restore_network(model, settings)

    def logits(self, texts: Packed) -> np.ndarray:
        batches = map(texts.take, np.split(np.arange(len(texts)), range(BATCH_TEXTS, len(texts), BATCH_TEXTS)))
        tensors = ((torch.from_numpy(batch.ids), torch.from_numpy(batch.lengths)) for batch in batches)
        return torch.cat([char_shortcut.logits(self._network, *batch) for batch in tensors]).numpy()
