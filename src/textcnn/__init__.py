"""Convolutional text classifiers for any language."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textcnn import spinning  # noqa: F401 (before any library with a thread pool)
from textcnn.runtime import forks  # noqa: F401 (It must see every fork from now on.)
from textcnn.runtime.errors import UserError, naming_the_install

if TYPE_CHECKING:
    from textcnn.abstention import calibrate
    from textcnn.curation.audit import audit
    from textcnn.curation.inspection import Inspection, inspect
    from textcnn.curation.suggest import suggest
    from textcnn.estimator import TextClassifier
    from textcnn.evaluation.api import Comparison, Evaluation, compare, evaluate
    from textcnn.export.files import export_onnx
    from textcnn.runtime.predictor import Predictor, load

__all__ = [
    "Comparison",
    "Evaluation",
    "Inspection",
    "Predictor",
    "TextClassifier",
    "UserError",
    "audit",
    "calibrate",
    "compare",
    "evaluate",
    "export_onnx",
    "inspect",
    "load",
    "suggest",
]

_MODULES = {
    "abstention": ["calibrate"],
    "curation.audit": ["audit"],
    "curation.inspection": ["Inspection", "inspect"],
    "curation.suggest": ["suggest"],
    "estimator": ["TextClassifier"],
    "evaluation.api": ["Comparison", "Evaluation", "compare", "evaluate"],
    "export.files": ["export_onnx"],
    "runtime.predictor": ["Predictor", "load"],
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `textcnn --help` starts at once.
    for module, names in _MODULES.items():
        if name in names:
            with naming_the_install():
                return getattr(import_module(f"textcnn.{module}"), name)
    raise AttributeError(f"module 'textcnn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
