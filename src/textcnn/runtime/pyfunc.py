"""The MLflow model: raw texts in, labels and probabilities out."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import require
from .inputs import as_texts
from .predictor import load, top_labels

if TYPE_CHECKING:
    import pandas as pd


class ServedModel:
    def __init__(self, folder: str) -> None:
        # Whoever loads an MLflow model already runs the code that it carries.
        self.predictor = load(folder, trust_code=True)
        if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
            server.parse_csv_input = _read_csv_as_text  # type: ignore[attr-defined]

    def predict(self, texts: Any, params: dict[str, Any] | None = None) -> "pd.DataFrame":
        import pandas as pd

        threshold, top_k = _read_params(params or {})
        if isinstance(texts, str | np.ndarray):
            cells = np.asarray(texts, object)
            require(cells.ndim < 2 or cells.shape[1] == 1, "Send one column of texts.")
            texts = cells.ravel()
        answers = self.predictor.classify(as_texts(texts, self.predictor.columns), threshold)
        name = self.predictor.task.answer_key
        # Among strings, pandas would turn None into NaN, which is not JSON.
        labels = pd.Series(answers.labels, dtype=None if answers.answered.all() else object)
        table = pd.DataFrame({name: labels, "probability": answers.confidence})
        if self.predictor.policy or threshold:
            table["reason"] = pd.Series(answers.reasons, dtype=object)
        if top_k:
            table["top"] = top_labels(self.predictor.classes_, answers.probabilities, top_k)
        if isinstance(texts, pd.DataFrame | pd.Series):
            table.index = texts.index  # pandas assigns and joins by index, and not by position.
        return table


def _read_params(params: dict[str, Any]) -> tuple[float, int]:
    """MLflow has checked their types."""
    from mlflow.exceptions import MlflowException

    threshold, top_k = params.get("threshold") or 0, params.get("top_k") or 0
    if not 0 <= threshold <= 1:
        raise MlflowException.invalid_parameter_value("threshold is a probability, from 0 to 1.")
    if top_k < 0:
        raise MlflowException.invalid_parameter_value("top_k must be at least 1, or 0 for no list.")
    return threshold, top_k


def _read_csv_as_text(csv_input: Any, schema: Any = None) -> "pd.DataFrame":
    """In place of the reader of MLflow's server, which turns N/A into a missing value and drops blank rows.

    No signature prevents either, so MLflow is pinned.
    """
    import pandas as pd
    from mlflow.exceptions import MlflowException

    try:
        return pd.read_csv(csv_input, dtype=str, keep_default_na=False, skip_blank_lines=False)
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"The body is not a CSV table: {error}") from error


_load_pyfunc = ServedModel  # The name that MLflow calls.
