"""Convolutional text classifiers for English and Chinese."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textcnn.errors import UserError
    from textcnn.estimator import TextClassifier
    from textcnn.inference.predictor import Predictor, load

__all__ = ["Predictor", "TextClassifier", "UserError", "load"]

_HOMES = {
    "TextClassifier": "estimator",
    "Predictor": "inference.predictor",
    "load": "inference.predictor",
    "UserError": "errors",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `textcnn --help` starts at once.
    if name not in _HOMES:
        raise AttributeError(f"module 'textcnn' has no attribute {name!r}")
    return getattr(import_module(f"textcnn.{_HOMES[name]}"), name)
