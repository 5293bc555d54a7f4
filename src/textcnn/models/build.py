"""The network that the settings describe."""

from ..runtime.settings import CharCNNSettings, TextCNNSettings
from .char_cnn import CharCNN
from .embedding import Embedding
from .textcnn import TextCNN

Network = TextCNN | CharCNN


def build_network(
    embedding: Embedding, classes: int, settings: TextCNNSettings | CharCNNSettings, init: str = "default"
) -> Network:
    if isinstance(settings, TextCNNSettings):
        return TextCNN(embedding, classes, settings)
    return CharCNN(embedding, classes, settings, gaussian=init == "gaussian")
