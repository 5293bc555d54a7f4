"""Convolutional text classifiers for any language."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textcnn import spinning  # noqa: F401 (before any library with a thread pool)
from textcnn.runtime import forks  # noqa: F401 (It must see every fork from now on.)
from textcnn.runtime.errors import UserError, naming_the_install

if TYPE_CHECKING:
    from textcnn.estimator import TextClassifier
    from textcnn.evaluation.api import compare, evaluate
    from textcnn.runtime.predictor import Predictor, load

__all__ = ["Predictor", "TextClassifier", "UserError", "compare", "evaluate", "load"]

_MODULES = {
    "TextClassifier": "estimator",
    "Predictor": "runtime.predictor",
    "compare": "evaluation.api",
    "evaluate": "evaluation.api",
    "load": "runtime.predictor",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `textcnn --help` starts at once.
    if name not in _MODULES:
        raise AttributeError(f"module 'textcnn' has no attribute {name!r}")
    with naming_the_install():
        return getattr(import_module(f"textcnn.{_MODULES[name]}"), name)
