"""The record of a fit."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Epoch:
    epoch: int  # from 1
    train_loss: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None

    @property
    def score(self) -> tuple[float, float]:
        """Validation accuracy, as in Kim's code. The loss settles ties, which few validation rows make common."""
        return self.validation_accuracy or 0, -(self.validation_loss or 0)

    def describe(self) -> str:
        text = f"train loss {self.train_loss:.3f}"
        if self.validation_accuracy is not None:
            return f"{text}, validation accuracy {self.validation_accuracy:.3f}"
        if self.validation_loss is not None:
            return f"{text}, validation loss {self.validation_loss:.3f}"
        return text


@dataclass(frozen=True)
class FitSummary:
    rows: dict[str, int]
    history: list[Epoch]
    best_epoch: int
    train_seconds: float
    world_size: int
    precision: str
    refit: bool = False
    scores: dict[str, float] = field(default_factory=dict)  # on the validation rows, of the model before any refit
