"""Classes that have other names in a new model. Unless the gate is told, the old model seems to miss all their rows."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from textcnn.evaluation.gate import Candidate
from textcnn.evaluation.predictions import Predictions
from textcnn.runtime.errors import UserError, listing, require

MIN_ROWS, MIN_FRACTION = 3, 0.25  # of the new name's rows, that the old model calls by the old name
MIN_GAIN_ROWS, MIN_GAIN_FRACTION = 10, 0.2  # of the old model's right answers, that other names would bring
MIN_MATCHED = 0.5  # of the new model's right answers, that the old one then has


def check_renames(rename: Mapping[str, str], old_classes: Collection[str], new_classes: Collection[str]) -> None:
    for old, new in rename.items():
        require(old in old_classes, f"The old model has no class {old!r} to rename. It has {listing(old_classes)}.")
        require(new in (old, *new_classes), f"The new model has no class {new!r}. It has {listing(new_classes)}.")


def refuse_unstated_renames(old: Candidate, new: Candidate, answers: Predictions, stated: Collection[str]) -> None:
    """`answers` are the old model's, under its own names."""
    guesses = {name: _new_name(name, old, new) for name in sorted(set(old.classes) - {*new.classes, *stated})}
    renames = {name: guess for name, guess in guesses.items() if guess is not None}
    if set(shifted := _shifted_names(answers, old, new)) - set(stated):
        renames |= shifted
    if renames:
        pairs = listing(f"{name!r} to {guess!r}" for name, guess in renames.items())
        first = next(iter(renames))
        raise UserError(
            f"Classes seem to have been renamed: {pairs}. "
            f"Add {_flags(renames)}, or in Python rename={renames!r}. "
            f"If a class is really gone, rename it to itself, as in {_flags({first: first})}."
        )


def _shifted_names(answers: Predictions, old: Candidate, new: Candidate) -> dict[str, str]:
    """Names that both models have, for other classes, as when 1 to 4 became 0 to 3."""
    from scipy.optimize import linear_sum_assignment  # It is slow to import, and only the gate needs it.

    if not (answers.task.exclusive and new.predictions.task.exclusive):
        return {}
    old_names, before = np.unique([name for (name,) in answers.predicted], return_inverse=True)
    new_names, now = np.unique([name for (name,) in answers.labels], return_inverse=True)
    counts = np.zeros((len(old_names), len(new_names)), int)
    np.add.at(counts, (before, now), 1)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    right = counts[rows, columns].sum()
    gain = right - old.predictions.is_right.sum()
    # A model that is merely bad gains by any matching, but stays bad.
    is_good = right >= MIN_MATCHED * new.predictions.is_right.sum()
    if not is_good or gain < max(MIN_GAIN_ROWS, MIN_GAIN_FRACTION * right):
        return {}
    pairs = zip(old_names[rows].tolist(), new_names[columns].tolist(), counts[rows, columns], strict=True)
    return {name: guess for name, guess, count in pairs if name != guess and count and guess in new.classes}


def _new_name(name: str, old: Candidate, new: Candidate) -> str | None:
    """What the rows are now called that the old model gives this name."""
    names_now = new.predictions.labels
    choices = set(new.classes)  # The class may have been merged into another.
    if any(name in labels for labels in names_now):  # The rows have the old name, so only the new model knows better.
        names_now = new.predictions.predicted
        choices -= set(old.classes)
    counts: Counter[str] = Counter()
    for before, now in zip(old.predictions.predicted, names_now, strict=True):
        if name in before:
            counts.update(choices.intersection(now).difference(before))
    for guess, rows in counts.most_common(1):
        if rows >= max(MIN_ROWS, MIN_FRACTION * sum(guess in now for now in names_now)):
            return guess
    return None


def _flags(renames: Mapping[str, str]) -> str:
    return shlex.join(word for old, new in renames.items() for word in ("--rename", f"{old}={new}"))
