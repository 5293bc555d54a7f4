"""What annotation tools write in place of a plain label."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from textcnn.data.files.table import Record
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.inputs import normalise

_OTHER_FORMATS = {
    "a Weka ARFF file": re.compile(r"\A(%.*\n)*@relation\s.*\n(%.*\n)*@attribute\s", re.IGNORECASE),
    "Rasa's NLU training data, in YAML": re.compile(r"^nlu:\n(#.*\n)*- (intent|synonym|regex|lookup):", re.MULTILINE),
}


def refuse_other_formats(head: Sequence[str]) -> None:
    """Those that would pass for CSV."""
    text = "".join(f"{line.strip()}\n" for line in head if line.strip())
    for name, pattern in _OTHER_FORMATS.items():
        if pattern.search(text):
            raise UserError(f"It is {name}, which textcnn does not read. Save its texts and labels as CSV.")


def refuse_nested_labels(columns: list[str]) -> None:
    """Of these exports, any column that could be inferred would be the wrong one."""
    is_label_studio = "annotations" in columns and any(name.startswith("data.") for name in columns)
    require(not is_label_studio, "It is Label Studio's full JSON, which textcnn does not read. Export CSV or JSON-MIN.")
    require(
        columns != ["messages"],
        "It holds chats, which textcnn does not read. Save a column of texts and a column of labels.",
    )


def choices(value: Any) -> list[Any] | None:
    """Label Studio writes one choice as it is, and several as `{"choices": [...]}`, in a CSV cell too."""
    if isinstance(value, str) and value.startswith('{"choices"'):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    is_choices = isinstance(value, dict) and len(value) == 1 and isinstance(value.get("choices"), list)
    return value["choices"] if is_choices else None


def is_span(item: Any) -> bool:
    """A marked part of a text, as doccano, Prodigy and Label Studio write one."""
    if isinstance(item, list):
        return list(map(type, item)) == [int, int, str]
    return isinstance(item, dict) and {"start", "end"} <= item.keys()


def prodigy_answer(columns: list[str]) -> int | None:
    """The column in which Prodigy says whether the annotator accepted the row's label."""
    is_prodigy = "answer" in columns and not {"_input_hash", "_task_hash"}.isdisjoint(columns)
    return columns.index("answer") if is_prodigy else None


def add_negative_class(records: list[Record], label: int, answer: int) -> None:
    """Where one label was offered for every text, to reject it is to choose the other class."""
    offered = {normalise(unicodedata.normalize("NFKC", record.cells[label])) for record in records} - {""}
    if len(offered) == 1:
        for record in records:
            if record.cells[answer] == "reject" and record.cells[label]:
                record.cells[label], record.cells[answer] = f"not {record.cells[label]}", "accept"
