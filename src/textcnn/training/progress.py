"""How far a fit has come, and how well it did."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Epoch:
    epoch: int  # from 1
    train_loss: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None

    @property
    def score(self) -> tuple[float, float]:
        """Accuracy, as in Kim's code. The loss settles ties, which few validation rows make common."""
        if self.validation_loss is None:
            return self.epoch, 0
        return self.validation_accuracy or 0, -self.validation_loss


@dataclass
class Progress:
    history: list[Epoch] = field(default_factory=list)
    step: int = 0  # within the epoch
    keeps_last: bool = False  # Under a decaying rate the last epoch is the best, whatever a few rows say.

    @property
    def epoch(self) -> int:
        """How many are complete."""
        return len(self.history)

    @property
    def best_epoch(self) -> int:
        return self.epoch if self.keeps_last else max(self.history, key=lambda epoch: epoch.score).epoch


@dataclass(frozen=True)
class FitSummary:
    rows: dict[str, int]
    history: list[Epoch]
    best_epoch: int
    train_seconds: float
    world_size: int
    precision: str
    refit: bool = False
