"""Texts, with and without labels."""

from typing import NamedTuple

from textcnn.config.schema import Part


class Row(NamedTuple):
    place: int  # among the rows of its source, from 0
    text: str
    labels: tuple[str, ...]
    part: Part = "train"
    group: str = ""
    time: str = ""
    number: int = 0  # from 1, as a spreadsheet shows it; in JSON Lines and plain text, its line
    weight: float = 1.0  # in the training loss


class UnlabelledRow(NamedTuple):
    text: str
    group: str = ""
    time: str = ""
