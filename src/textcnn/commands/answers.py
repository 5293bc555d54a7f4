"""What `textcnn predict` says of each text, as JSON, as a table or to a person."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from textcnn.console import printable
from textcnn.runtime.predictor import Predictor

Input = tuple[str, Sequence[str]]  # a text, and its row's other cells
Result = tuple[dict[str, Any], Sequence[str]]


@dataclass(frozen=True)
class Question:
    model: Predictor
    top_k: int | None
    threshold: float
    explain: bool

    @property
    def fields(self) -> list[str]:
        asked = ["top"] * bool(self.top_k) + ["explanation"] * self.explain
        return ["text", "labels" if self.model.multilabel else "label", "probability", *asked]

    def rename(self, columns: list[str]) -> list[str]:
        """The input's columns, under names that nothing else has."""
        taken = self.fields
        for name in columns:
            while name in taken:
                name = f"input_{name}"
            taken.append(name)
        return taken[len(self.fields) :]

    def __call__(self, inputs: list[Input]) -> Iterator[Result]:
        texts = [text for text, _ in inputs]
        probabilities = self.model.predict_proba(texts)
        answers, chances = self.model.decide(probabilities)
        answers[chances < self.threshold] = None
        columns = [texts, answers, chances.round(6).tolist()]
        if self.top_k:
            columns.append(map(self._top, probabilities))
        if self.explain:
            columns.append(map(self._explanation, texts, answers))
        fields = self.fields
        records = (dict(zip(fields, values, strict=True)) for values in zip(*columns, strict=True))
        return zip(records, (cells for _, cells in inputs), strict=True)

    def _top(self, row: np.ndarray) -> list[dict[str, Any]]:
        best = np.argsort(-row, kind="stable")[: self.top_k]
        return [{"label": self.model.classes_[n], "probability": round(float(row[n]), 6)} for n in best]

    def _explanation(self, text: str, answer: str | list[str] | None) -> list[dict[str, Any]]:
        labels: Sequence[str | None] = answer if isinstance(answer, list) else [answer]
        return [
            asdict(phrase) | {"weight": round(phrase.weight, 4), "label": explanation.label}
            for explanation in (self.model.explain(text, label) for label in labels)
            for phrase in explanation.strongest()
        ]


_encode = json.JSONEncoder(ensure_ascii=False).encode
# Valid within JSON strings, but many readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_lines(results: Iterable[Result], others: list[str]) -> Iterator[str]:
    for record, cells in results:
        if others:
            record |= {name: getattr(cell, "value", cell) for name, cell in zip(others, cells, strict=True)}
        line = _encode(record) + "\n"
        yield line if line.isascii() else line.translate(_LINE_BREAKS)


def table(results: Iterable[Result], others: list[str], fields: list[str]) -> Iterator[list[object]]:
    yield [*others, *fields]
    for record, cells in results:
        yield [*cells, *(_cell(value) if isinstance(value, list) else value for value in record.values())]


def for_people(results: Iterable[Result]) -> Iterator[str]:
    on, off = ("[", "]") if os.environ.get("NO_COLOR") else ("\x1b[1;4m", "\x1b[0m")
    for record, _ in results:
        answer = record.get("labels", record.get("label"))
        label = "(unsure)" if answer is None else (_cell(answer) or "(none)") if isinstance(answer, list) else answer
        marked = {n for phrase in record.get("explanation", ()) for n in range(phrase["start"], phrase["end"])}
        text = "".join(
            on * (n in marked and n - 1 not in marked) + character + off * (n in marked and n + 1 not in marked)
            for n, character in enumerate(printable(record["text"]))
        )
        yield f"{record['probability']:6.1%}  {printable(label)}  {text}\n"
        if "top" in record:
            yield f"        {printable(_cell(record['top']))}\n"


def _cell(items: list[Any]) -> str:
    """Labels, top labels or phrases in one string."""
    return " | ".join(
        item
        if isinstance(item, str)
        else item["text"]
        if "text" in item
        else f"{item['label']} {item['probability']:.1%}"
        for item in items
    )
