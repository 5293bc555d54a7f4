"""A trained model, as it is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from .policy import Policy
from .scope import Scope
from .seen import SeenTexts
from .settings import NetworkSettings, TokenizerSettings
from .weights import NGramWeights, OutputLayer, Rounding, Tensors, WordTable

if TYPE_CHECKING:
    from ..models.registry import Family

Label = str | int | float | bool


@dataclass(frozen=True)
class SavedModel:
    classes: Sequence[Label]
    tokenizer: TokenizerSettings
    words: list[str]  # of the ids from 1, commonest first
    network: NetworkSettings
    table: WordTable
    layers: Tensors  # between the table and the output layer, under their names in torch
    output: OutputLayer
    ngrams: NGramWeights | None = None
    thresholds: list[float] | None = None  # A multi-label model has one for each class.
    priors: list[float] | None = None  # each class's share of the training rows
    columns: Sequence[str] = ()  # that held the text in the training file
    rounding: Rounding | None = None
    scope: Scope | None = None
    policy: Policy | None = None
    seen: SeenTexts | None = None  # Formats 1 to 4 have none,
    notice: str = ""  # and no notice of what they derive from.

    @property
    def multilabel(self) -> bool:
        return self.thresholds is not None

    @property
    def family(self) -> "Family":
        return family_of(self.network.name)

    def with_string_labels(self) -> Self:
        """Files hold labels as text, whatever type the estimator was given."""
        return replace(self, classes=[str(label) for label in self.classes])

    def to_tensors(self) -> Tensors:
        tensors = self.table.to_tensors() | self.layers | self.output.to_tensors()
        for part in (self.rounding, self.ngrams, self.scope, self.seen):
            tensors |= part.to_tensors() if part else {}
        return tensors


def family_of(name: str) -> "Family":
    from ..models import registry

    return registry.family_of(name)
