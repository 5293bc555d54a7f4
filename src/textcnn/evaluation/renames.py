"""Classes that have other names in a new model. Unless the gate is told, the old model seems to miss all their rows."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping

from textcnn.evaluation.gate import Candidate
from textcnn.runtime.errors import UserError, listing, require

MIN_ROWS, MIN_FRACTION = 3, 0.25  # of the new name's rows, that the old model calls by the old name


def check_renames(rename: Mapping[str, str], old_classes: Collection[str], new_classes: Collection[str]) -> None:
    for old, new in rename.items():
        require(old in old_classes, f"The old model has no class {old!r} to rename. It has {listing(old_classes)}.")
        require(new in (old, *new_classes), f"The new model has no class {new!r}. It has {listing(new_classes)}.")


def refuse_unstated_renames(old: Candidate, new: Candidate, stated: Collection[str]) -> None:
    guesses = {name: _new_name(name, old, new) for name in sorted(set(old.classes) - {*new.classes, *stated})}
    if renames := {name: guess for name, guess in guesses.items() if guess is not None}:
        pairs = listing(f"{name!r} to {guess!r}" for name, guess in renames.items())
        first = next(iter(renames))
        raise UserError(
            f"Classes seem to have been renamed: {pairs}. "
            f"Add {_flags(renames)}, or in Python rename={renames!r}. "
            f"If a class is really gone, rename it to itself, as in {_flags({first: first})}."
        )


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
