"""What `textcnn predict` says about each text: as JSON, as a table or to a person."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from textcnn.console import printable
from textcnn.data.files.table import Record, to_cell
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

Answer = dict[str, Any]
Result = tuple[Answer, Record]  # with the row that it answers


@dataclass(frozen=True)
class Answerer:
    model: Predictor
    top_k: int | None
    threshold: float
    explain: bool

    @property
    def fields(self) -> list[str]:
        asked = ["top"] * bool(self.top_k) + ["explanation"] * self.explain
        return ["text", "labels" if self.model.multilabel else "label", "probability", *asked]

    def __call__(self, texts: list[str]) -> list[Answer]:
        labels, confidence, probabilities, known = self.model.classify(texts)
        labels[confidence * known < self.threshold] = None  # A text with no known token passes no threshold.
        columns = [texts, labels, confidence.round(6).tolist()]
        if self.top_k:
            columns.append(map(self._top, probabilities))
        if self.explain:
            columns.append(map(self._explanation, texts, labels))
        fields = self.fields
        return [dict(zip(fields, values, strict=True)) for values in zip(*columns, strict=True)]

    def _top(self, probabilities: np.ndarray) -> list[dict[str, Any]]:
        best = np.argsort(-probabilities, kind="stable")[: self.top_k]
        pairs = zip(self.model.classes_[best].tolist(), probabilities[best].tolist(), strict=True)
        return [{"label": label, "probability": round(probability, 6)} for label, probability in pairs]

    def _explanation(self, text: str, answer: Any) -> list[dict[str, Any]]:
        labels = answer if isinstance(answer, list) else [answer]
        explanations = [self.model.explain(text, label) for label in labels]
        return [
            asdict(phrase) | {"weight": round(phrase.weight, 4), "label": explanation.label}
            for explanation in explanations
            for phrase in explanation.strongest()
        ]


def log_notices(model: Predictor) -> None:
    """Count the texts so far that the model could not read whole, or at all."""
    if model.texts_cut:
        log.warning("%d texts were longer than the model reads, and were cut as in training.", model.texts_cut)
    if model.texts_unknown:
        log.warning(
            "Texts with no token that the model knows: %d. Their probabilities are the classes' training shares.",
            model.texts_unknown,
        )


class OtherColumns:
    """The input's columns that go back beside each answer, under names that the answer does not use."""

    def __init__(self, columns: list[str], texts: list[int], fields: list[str]) -> None:
        self.numbers = [n for n in range(len(columns)) if [n] != texts]
        self.names = _unique([columns[n] for n in self.numbers], fields)
        self._text = columns[texts[0]] if len(texts) == 1 else None
        # A JSON object goes back whole, not under dotted names.
        keys = list(dict.fromkeys(columns[n].partition(".")[0] for n in self.numbers))
        self._keys = dict(zip(keys, _unique(keys, fields), strict=True))

    def values(self, record: Record) -> dict[str, Any]:
        if record.source is not None:
            return {self._keys.get(key, key): value for key, value in record.source.items() if key != self._text}
        cells = [record.cells[n] for n in self.numbers]
        return {name: getattr(cell, "value", cell) for name, cell in zip(self.names, cells, strict=True)}

    def cells(self, record: Record) -> list[object]:
        values = [getattr(record.cells[n], "value", record.cells[n]) for n in self.numbers]
        return [_to_json(value) if isinstance(value, list | dict | bool) else value for value in values]


def _unique(names: list[str], fields: list[str]) -> list[str]:
    """A name that is taken gets the prefix `input_`."""
    taken, unique = {*fields, *names}, []
    for name in names:
        if name in fields or name in unique:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        unique.append(name)
    return unique


_to_json = json.JSONEncoder(ensure_ascii=False, default=lambda value: str(to_cell(value))).encode
# Valid within JSON strings, but many readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_lines(results: Iterable[Result], others: OtherColumns) -> Iterator[str]:
    for answer, record in results:
        if others.numbers:
            answer |= others.values(record)
        line = _to_json(answer) + "\n"
        yield line if line.isascii() else line.translate(_LINE_BREAKS)


def table_rows(results: Iterable[Result], others: OtherColumns, fields: list[str]) -> Iterator[Sequence[object]]:
    yield others.names + fields
    for answer, record in results:
        cells = [_join(value) if isinstance(value, list) else value for value in answer.values()]
        yield others.cells(record) + cells


def terminal_lines(results: Iterable[Result]) -> Iterator[str]:
    for answer, _ in results:
        label = answer.get("labels", answer.get("label"))
        if label is None:
            label = "(unsure)"
        elif isinstance(label, list):
            label = _join(label) or "(none)"
        text = _highlight(printable(answer["text"]), answer.get("explanation", []))
        yield f"{answer['probability']:6.1%}  {printable(str(label))}  {text}\n"
        if "top" in answer:
            yield f"        {printable(_join(answer['top']))}\n"


def _highlight(text: str, phrases: list[dict[str, Any]]) -> str:
    on, off = ("[", "]") if os.environ.get("NO_COLOR") else ("\x1b[1;4m", "\x1b[0m")
    marked = {n for phrase in phrases for n in range(phrase["start"], phrase["end"])}
    characters = list(text)
    for n in marked:
        if n - 1 not in marked:
            characters[n] = on + characters[n]
        if n + 1 not in marked:
            characters[n] += off
    return "".join(characters)


def _join(items: list[Any]) -> str:
    """Labels, top labels or phrases in one string."""
    return " | ".join(map(_describe, items))


def _describe(item: Any) -> str:
    if not isinstance(item, dict):
        return str(item)
    return item["text"] if "text" in item else f"{item['label']} {item['probability']:.1%}"
