"""The MLflow model: raw texts in, labels and probabilities out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import require
from .predictor import load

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
