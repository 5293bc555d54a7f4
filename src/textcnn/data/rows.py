"""Labelled texts, and the classes that their labels name."""

import logging
import unicodedata
from collections import Counter
from typing import NamedTuple

from textcnn.errors import listing, require
from textcnn.settings import Part

log = logging.getLogger(__name__)

RARE_BELOW = 5


class Row(NamedTuple):
    place: int  # among the rows of its source, from 0
    text: str
    label: str
    part: Part = "train"


def unify_labels(rows: list[Row]) -> list[Row]:
    """Give labels that differ only in case, width or spacing their commonest spelling."""
    counts = Counter(row.label for row in rows if row.part != "test")
    counts.update(dict.fromkeys((row.label for row in rows), 0))  # Test rows have no vote.
    spellings: dict[str, str] = {}
    names = {label: spellings.setdefault(_key(label), label.strip()) for label, _ in counts.most_common()}
    if merged := [f"{label!r} as {name!r}" for label, name in names.items() if label != name]:
        log.warning("Reading the label %s.", listing(merged))
        return [row._replace(label=names[row.label]) for row in rows]
    return rows


def check_classes(rows: list[Row]) -> None:
    counts = Counter(row.label for row in rows if row.part == "train")
    require(counts, "There are no training rows.")
    require(len(counts) > 1, f"Every training row has the label {next(iter(counts))!r}: two classes are needed.")
    unseen = sorted({row.label for row in rows} - counts.keys())
    require(
        not unseen,
        f"No training row has the label {listing(map(repr, unseen))}, which test or validation rows have. "
        "Add training rows for it, or remove those rows.",
    )
    if rare := [f"{label!r} ({count})" for label, count in counts.items() if count < RARE_BELOW]:
        log.warning("Too few rows to learn or score well: %s.", listing(rare))


def _key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())
