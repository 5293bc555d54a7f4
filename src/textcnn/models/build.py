"""From a network's settings to its module."""

import pkgutil

from ..runtime.registry import family_of
from ..runtime.settings import ModuleSettings, NetworkSettings
from .embedding import Embedding
from .network import Network
from .padded import PaddedNetwork


def build_network(embedding: Embedding, classes: int, settings: NetworkSettings) -> Network:
    family = family_of(settings.name)
    if isinstance(settings, ModuleSettings):
        return PaddedNetwork(embedding, classes, family.plugin(settings.plugin))
    return pkgutil.resolve_name(f"{__package__}.{family.network}")(embedding, classes, settings)
