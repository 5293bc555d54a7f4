"""Whether a model was trained on the rows that are to judge it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from textcnn.runtime.errors import UserError
from textcnn.runtime.model import SavedModel
from textcnn.runtime.seen import SeenTexts, text_hashes

MAX_FRACTION = 0.1  # Short texts recur by themselves, so most test sets share a few with the training rows.
ALPHA = 0.001


class Overlap(NamedTuple):
    fraction: float  # an estimate, of the different texts
    p_value: float  # of so many matches, if none was trained on
    trained_on: bool

    def describe(self, name: str = "The model") -> str:
        return f"{name} was trained on about {round(self.fraction, 1):.0%} of these texts"


def measure_overlap(seen: SeenTexts | None, texts: Iterable[str]) -> Overlap | None:
    """None for a model that has no such record."""
    if not seen:
        return None
    matches = seen.matches(np.unique(text_hashes(texts)))
    fraction = max(2 * float(matches.mean()) - 1, 0.0)  # Half of the other texts match too.
    p_value = float(special.bdtr(np.count_nonzero(~matches), len(matches), 0.5))
    return Overlap(fraction, p_value, fraction > MAX_FRACTION and p_value <= ALPHA)


def refuse_training_rows(model: SavedModel, texts: Iterable[str], name: str = "The model") -> None:
    overlap = measure_overlap(model.seen, texts)
    if overlap and overlap.trained_on:
        raise UserError(
            f"{overlap.describe(name)}, so it seems better on them than it is. "
            "Use rows that were held out, such as the predictions.csv of a run that was not cross-validated."
        )


def overlap_warnings(model: SavedModel, texts: Iterable[str], name: str = "The model") -> list[str]:
    """What is no reason to refuse the rows, but may flatter the model."""
    if not model.seen:
        return [f"{name} is of a format with no record of its training texts. Make sure that these are others."]
    overlap = measure_overlap(model.seen_pool, texts)
    if overlap and overlap.trained_on:
        return [f"{overlap.describe(name)}, as its teacher labelled them. It will do less well on new ones."]
    return []
