"""Prediction with any saved network, in torch."""

import numpy as np
import torch

from ..runtime.model import SavedModel
from ..runtime.scorer import Scorer
from ..runtime.text.packed import Packed
from .build import build_network
from .devices import avoid_inherited_threads, seeded
from .embedding import Embedding

BATCH_TOKENS = 2**14


class TorchScorer(Scorer):
    def __init__(self, model: SavedModel) -> None:
        avoid_inherited_threads()
        table = torch.from_numpy(model.table.to_float(len(model.words)))
        embedding = Embedding(table, "one_hot" if model.table.vectors is None else "static")
        with seeded(0):
            network = build_network(embedding, len(model.classes), model.network)
        weights = model.layers | model.output.to_tensors()
        network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        self._network = network.eval()

    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def logits(self, texts: Packed) -> np.ndarray:
        avoid_inherited_threads()
        logits = []
        for rows in texts.batches(BATCH_TOKENS, min_tokens=32):
            batch = texts.take(rows)
            logits.append(self._network.forward_on_cpu(torch.from_numpy(batch.ids), torch.from_numpy(batch.lengths)))
        return torch.cat(logits).double().numpy()
