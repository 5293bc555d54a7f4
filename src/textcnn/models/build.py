"""The network that the settings describe."""

from textcnn.models.char_cnn import CharCNN
from textcnn.models.embedding import Embedding
from textcnn.models.textcnn import TextCNN
from textcnn.settings import CharCNNSettings, TextCNNSettings

Network = TextCNN | CharCNN


def build_network(
    embedding: Embedding, classes: int, settings: TextCNNSettings | CharCNNSettings, init: str = "default"
) -> Network:
    if isinstance(settings, TextCNNSettings):
        return TextCNN(embedding, classes, settings)
    return CharCNN(embedding, classes, settings, gaussian=init == "gaussian")
