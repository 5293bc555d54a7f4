"""What `textcnn predict` says about each text: as JSON, as a table or to a person."""

import io
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from json.encoder import encode_basestring
from typing import Any

from textcnn.console import printable
from textcnn.data.files.spreadsheet import write_rows
from textcnn.data.files.table import Record, to_cell
from textcnn.runtime.inputs import join_cells, trim
from textcnn.runtime.predictor import Predictor, top_labels

Columns = dict[str, list[Any]]  # A batch is handled a column at a time, which is several times faster than by rows.
Objects = list[dict[str, Any]]


@dataclass(frozen=True)
class Answerer:
    """A model, and what is asked of it. It takes each row's `given_text`."""

    model: Predictor
    top_k: int | None = None
    threshold: float = 0
    explain: bool = False

    @property
    def fields(self) -> list[str]:
        may_abstain = bool(self.model.policy or self.threshold)
        asked = ["reason"] * may_abstain + ["top"] * bool(self.top_k) + ["explanation"] * self.explain
        return ["text", self.model.task.answer_key, "probability", *asked]

    def __call__(self, texts: list[str]) -> Columns:
        answers = self.model.classify(list(map(trim, texts)), self.threshold)
        labels = answers.labels.tolist()
        columns = [texts, labels, answers.confidence.round(6).tolist()]
        if "reason" in self.fields:
            columns.append(answers.reasons.tolist())
        if self.top_k:
            columns.append(top_labels(self.model.classes_, answers.probabilities, self.top_k))
        if self.explain:
            columns.append(list(map(self._explanation, texts, labels)))
        return dict(zip(self.fields, columns, strict=True))

    def _explanation(self, text: str, answer: Any) -> Objects:
        labels = answer if isinstance(answer, list) else [answer]
        read = trim(text)
        shift = text.index(read)  # The spans are of the text that goes back.
        return [
            vars(phrase)
            | {"start": phrase.start + shift, "end": phrase.end + shift}
            | {"weight": round(phrase.weight, 4), "label": explanation.label}
            for explanation in (self.model.explain(read, label) for label in labels)
            for phrase in explanation.strongest()
        ]


def given_text(cells: Sequence[str]) -> str:
    """An answer's `text`: a single cell as it was given, and several as the model reads them."""
    return str(cells[0]) if len(cells) == 1 else join_cells(cells)


class OtherColumns:
    """The input's columns that go back beside each answer, under names that the answer does not use."""

    def __init__(self, columns: list[str], texts: list[int], fields: list[str]) -> None:
        self.numbers = [n for n in range(len(columns)) if [n] != texts]
        self.names = unique_names([columns[n] for n in self.numbers], fields)
        self._text = columns[texts[0]] if len(texts) == 1 else None
        # A JSON object goes back whole, not under dotted names.
        keys = list(dict.fromkeys(name.partition(".")[0] for name in columns))
        self._keys = dict(zip(keys, unique_names(keys, fields), strict=True))

    def columns(self, records: Sequence[Record]) -> Columns:
        cells = ([record.cells[n] for record in records] for n in self.numbers)
        values = ([getattr(cell, "value", cell) for cell in column] for column in cells)
        return dict(zip(self.names, values, strict=True))

    def of_object(self, row: dict[str, Any]) -> dict[str, Any]:
        return {self._keys.get(key, key): value for key, value in row.items() if key != self._text}


def unique_names(names: list[str], fields: list[str]) -> list[str]:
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
_LINE_BREAKS = "\x85\u2028\u2029"  # valid within JSON strings, but many readers end a line at them


def json_lines(answers: Columns, others: Columns | Objects) -> str:
    columns = answers if isinstance(others, list) else answers | others
    parts: list[Iterable[str]] = []
    for name, column in columns.items():
        parts += repeat(f"{', ' if parts else '{'}{encode_basestring(name)}: "), _json_values(column)
    if isinstance(others, list):
        parts.append(f", {_to_json(row)[1:-1]}" if row else "" for row in others)
    lines = "".join(chain.from_iterable(zip(*parts, repeat("}\n"))))
    for character in _LINE_BREAKS:
        lines = lines.replace(character, f"\\u{ord(character):04x}")
    return lines


def _json_values(column: list[Any]) -> Iterable[str]:
    kinds = set(map(type, column))
    if kinds == {str}:
        return map(encode_basestring, column)
    if kinds <= {int, float} and column:
        return _to_json(column)[1:-1].split(", ")
    return map(_to_json, column)


def csv_lines(answers: Columns, others: Columns) -> str:
    kept = [[_to_json(v) if isinstance(v, list | dict | bool) else v for v in column] for column in others.values()]
    added = [[_join(v) if isinstance(v, list) else v for v in column] for column in answers.values()]
    lines = io.StringIO()
    write_rows(lines, zip(*kept, *added, strict=True))
    return lines.getvalue()


def terminal_lines(answers: Columns, _: Columns) -> str:
    lines = []
    for values in zip(*answers.values(), strict=True):
        answer = dict(zip(answers, values, strict=True))
        label = answer.get("labels", answer.get("label"))
        if label is None:
            label = f"({answer['reason'].replace('_', ' ')})"
        elif isinstance(label, list):
            label = _join(label) or "(none)"
        text = _highlight(printable(answer["text"]), answer.get("explanation", []))
        lines.append(f"{answer['probability']:6.1%}  {printable(str(label))}  {text}\n")
        if "top" in answer:
            lines.append(f"        {printable(_join(answer['top']))}\n")
    return "".join(lines)


def _highlight(text: str, phrases: Objects) -> str:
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
