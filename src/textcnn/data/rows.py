"""Labelled texts, and the classes that their labels name."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from textcnn.config.schema import Part
from textcnn.runtime.errors import listing, require
from textcnn.runtime.limits import MAX_CLASSES

log = logging.getLogger(__name__)

RARE_BELOW = 5


class Row(NamedTuple):
    place: int  # among the rows of its source, from 0
    text: str
    labels: tuple[str, ...]
    part: Part = "train"
    group: str = ""
    time: str = ""


def is_multilabel(rows: Sequence[Row]) -> bool:
    return any(len(row.labels) != 1 for row in rows)


def unify_labels(rows: list[Row], known: Sequence[str] = ()) -> list[Row]:
    """Give labels that differ only in case, width, spacing or a final .0 one spelling: known, else the commonest."""
    counts = Counter(label for row in rows if row.part != "test" for label in row.labels)
    counts.update({label: 0 for row in rows for label in row.labels})  # Test rows have no vote.
    spellings = {_key(label): label for label in known}
    names = {
        label: label if label in known else spellings.setdefault(_key(label), label)
        for label, _ in counts.most_common()
    }
    if merged := [f"{label!r} as {name!r}" for label, name in names.items() if label != name]:
        log.warning("Reading the label %s.", listing(merged))
        return [row._replace(labels=tuple(dict.fromkeys(map(names.__getitem__, row.labels)))) for row in rows]
    return rows


def check_classes(rows: list[Row]) -> None:
    counts = Counter(label for row in rows if row.part == "train" for label in row.labels)
    require(counts, "There are no labelled training rows.")
    require(len(counts) > 1, f"Every training row has the label {next(iter(counts))!r}: two classes are needed.")
    require(
        len(counts) <= MAX_CLASSES,
        f"There are {len(counts):,} different labels, past the limit of {MAX_CLASSES:,}. "
        "Is dataset.label the right column?",
    )
    require(
        len(counts) < 50 or max(counts.values()) > 1,
        "No two rows have the same label. Is dataset.label the right column?",
    )
    unseen = sorted({label for row in rows for label in row.labels} - counts.keys())
    require(
        not unseen,
        f"No training row has the label {listing(map(repr, unseen))}, which test or validation rows have. "
        "Add training rows for it, or remove those rows.",
    )
    if rare := [f"{label!r} ({count})" for label, count in counts.items() if count < RARE_BELOW]:
        log.warning("Too few rows to learn or score well: %s.", listing(rare))


def _key(label: str) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(unicodedata.normalize("NFKC", label).casefold().split()))
