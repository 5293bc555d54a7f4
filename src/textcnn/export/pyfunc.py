"""The MLflow model: raw texts in, labels and probabilities out."""

import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textcnn.errors import require
from textcnn.inference.folder import read_model
from textcnn.inference.predictor import load
from textcnn.settings import TextCNNSettings

if TYPE_CHECKING:
    import pandas as pd


class ServedModel:
    def __init__(self, folder: str) -> None:
        self.predictor = load(folder)

    def predict(self, texts: Any) -> "pd.DataFrame":
        import pandas as pd

        if isinstance(texts, dict):
            texts = pd.DataFrame({name: np.atleast_1d(column) for name, column in texts.items()})
        if isinstance(texts, list) and texts and isinstance(texts[0], dict):
            texts = pd.DataFrame(texts)
        if isinstance(texts, pd.DataFrame) and texts.shape[1] > 1:
            names = [list(names) for names in (self.predictor.columns, ["text"]) if names and set(names) <= set(texts)]
            require(names, "Send one column of texts, or name it `text`.")
            texts = texts[names[0]].fillna("").astype(str).agg(" ".join, axis=1)
        cells = np.asarray(texts, object)
        require(cells.ndim < 2 or cells.shape[1] == 1, "Send one column of texts.")
        answers, chances = self.predictor.decide(self.predictor.predict_proba(cells.ravel()))
        return pd.DataFrame({"labels" if self.predictor.multilabel else "label": answers, "probability": chances})


_load_pyfunc = ServedModel  # The name that MLflow calls.


def save_pyfunc(model_folder: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types.schema import Array, ColSpec, DataType, Schema

    from textcnn.export.bundle import PREDICTING, copy_source, requirements

    model = read_model(model_folder)
    answer = ColSpec("string", "label") if model.thresholds is None else ColSpec(Array(DataType.string), "labels")
    runtime = "numba" if isinstance(model.network, TextCNNSettings) and model.network.pooling == "max" else "torch"
    # MLflow asks for an input example, and would then load the model to try it: seconds for every run.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=UserWarning):
        package = copy_source(PREDICTING, Path(folder))
        mlflow.pyfunc.save_model(
            str(target),
            loader_module=f"{package.name}.export.pyfunc",
            data_path=str(model_folder),
            code_paths=[str(package)],
            pip_requirements=requirements(model, "mlflow", "pandas", "safetensors", runtime),
            # No input schema: under one, MLflow hands over a table's first column, whatever it is.
            signature=ModelSignature(None, Schema([answer, ColSpec("double", "probability")])),
        )
