"""What `textcnn tune` varies."""

from collections.abc import Callable, Container
from functools import partial
from math import ceil

from optuna import Trial

from textcnn.config.convert import flatten, to_dict
from textcnn.config.schema import Settings
from textcnn.runtime.settings import TextCNNSettings

WIDTHS = ("[1,2]", "[1,2,3]", "[2,3,4]", "[1,3,5]", "[3,4,5]")


def suggest(trial: Trial, given: Settings, epochs: int, fixed: Container[str]) -> dict[str, object]:
    """A value for each key that applies to these settings and is not fixed."""
    lr = given.optimizer.lr
    space: dict[str, Callable[[str], object]] = {
        "optimizer.lr": partial(trial.suggest_float, low=lr / 4, high=lr * 4, log=True),
        "model.dropout": partial(trial.suggest_float, low=0.1, high=0.7),
        "trainer.word_dropout": partial(trial.suggest_float, low=0, high=0.3),
    }
    if given.keeps_last_epoch:  # Otherwise early stopping sets the number of epochs.
        space["trainer.max_epochs"] = partial(trial.suggest_int, low=ceil(epochs / 2), high=2 * epochs, log=True)
    if given.embedding.name not in ("static", "one_hot"):
        space["embedding.lr_scale"] = partial(trial.suggest_float, low=0.03, high=2, log=True)
        space["trainer.adversarial"] = partial(trial.suggest_float, low=0, high=0.15)
    if isinstance(given.model, TextCNNSettings) and isinstance(given.model.maps, int):
        space["model.widths"] = partial(trial.suggest_categorical, choices=WIDTHS)
        space["model.maps"] = partial(trial.suggest_int, low=100, high=400, step=100)
    keys = flatten(to_dict(given))  # The user's own network or optimizer may lack some.
    return {key: draw(key) for key, draw in space.items() if key in keys and key not in fixed}
