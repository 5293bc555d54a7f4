"""Convolutional text classifiers for English and Chinese."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textcnn.estimator import TextClassifier
    from textcnn.runtime.errors import UserError
    from textcnn.runtime.predictor import Predictor, load

__all__ = ["Predictor", "TextClassifier", "UserError", "load"]

_HOMES = {
    "TextClassifier": "estimator",
    "Predictor": "runtime.predictor",
    "load": "runtime.predictor",
    "UserError": "runtime.errors",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `textcnn --help` starts at once.
    if name not in _HOMES:
        raise AttributeError(f"module 'textcnn' has no attribute {name!r}")
    return getattr(import_module(f"textcnn.{_HOMES[name]}"), name)
