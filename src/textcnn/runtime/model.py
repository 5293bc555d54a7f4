"""A trained model, as it is saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .registry import Family, family_of
from .scope import Scope
from .seen import SeenTexts
from .settings import NetworkSettings, TokenizerSettings
from .task import Label, MultiLabel, SingleLabel, Task
from .weights import NGramWeights, OutputLayer, Rounding, Tensors, WordTable


@dataclass(frozen=True)
class Policy:
    """What `textcnn calibrate` chose. A text is answered if it has a known token and reaches both thresholds."""

    precision: float  # the target that it was chosen for
    min_probability: float
    min_scope: float  # of `in_scope`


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
    priors: list[float] | None = None  # the fraction of the training rows in each class
    columns: Sequence[str] = ()  # that held the text in the training file
    label_columns: Sequence[str] = ()  # and the labels
    rounding: Rounding | None = None
    scope: Scope | None = None
    policy: Policy | None = None
    seen: SeenTexts | None = None  # Formats 1 to 4 have none,
    notice: str = ""  # and no notice of what they derive from.
    seen_pool: SeenTexts | None = None  # the unlabelled texts that a student learnt from

    @cached_property
    def task(self) -> Task:
        return SingleLabel(self.classes) if self.thresholds is None else MultiLabel(self.classes, self.thresholds)

    @property
    def family(self) -> Family:
        return family_of(self.network.name)

    @property
    def needs_torch(self) -> bool:
        return self.family.needs_torch(self.network)

    def to_tensors(self) -> Tensors:
        tensors = self.table.to_tensors() | self.layers | self.output.to_tensors()
        for part in (self.rounding, self.ngrams, self.scope, self.seen):
            tensors |= part.to_tensors() if part else {}
        return tensors | (self.seen_pool.to_tensors("seen_pool") if self.seen_pool else {})
