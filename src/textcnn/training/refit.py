"""The second fit, which takes in the validation rows. Where it can, it goes on from the first."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from textcnn.config.schema import Settings
from textcnn.models.network import Network
from textcnn.runtime.registry import family_of

EPOCH_SHARE = 0.15  # of the first fit's
LR_SHARE = 0.5
VALIDATION_PASSES = 3  # in each epoch, to make up for the epochs that those rows missed


@dataclass(frozen=True)
class WarmStart:
    network: Network
    words: list[str]
    new_rows: np.ndarray  # that the first fit only validated on

    @staticmethod
    def suits(settings: Settings) -> bool:
        """Any other fit starts anew, and runs for as many epochs as the first one kept."""
        has_fixed_shapes = family_of(settings.model.name).starts_warm and settings.embedding.name != "one_hot"
        return settings.keeps_last_epoch and has_fixed_shapes and not settings.optimizer.plugin

    @staticmethod
    def shorten(settings: Settings, epochs: int) -> Settings:
        """The settings of a second fit, after a first of so many epochs."""
        optimizer = replace(settings.optimizer, lr=LR_SHARE * settings.optimizer.lr)
        trainer = replace(settings.trainer, max_epochs=max(round(EPOCH_SHARE * epochs), 1))
        return replace(settings, optimizer=optimizer, trainer=trainer)

    def rows(self, train: np.ndarray) -> np.ndarray:
        return np.concatenate((train, np.tile(self.new_rows, VALIDATION_PASSES - 1)))

    @torch.no_grad()
    def copy_to(self, network: Network, words: list[str]) -> None:
        """A word that is new to the vocabulary keeps its initial vector."""
        old_ids = {word: n for n, word in enumerate(self.words, 1)}
        shared = torch.tensor([(n, old_ids[word]) for n, word in enumerate(words, 1) if word in old_ids]).view(-1, 2)
        for channel, old_channel in zip(network.embedding.channels, self.network.embedding.channels, strict=True):
            channel[shared[:, 0]] = old_channel.cpu()[shared[:, 1]]
        network.load_state_dict(self.network.state_dict() | network.embedding.state_dict(prefix="embedding."))
