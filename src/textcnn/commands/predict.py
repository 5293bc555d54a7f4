"""`textcnn predict`: streams texts in, and labels out."""

import io
import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from textcnn.errors import UserError, require
from textcnn.files import whole_file
from textcnn.inference.folder import read_model
from textcnn.inference.predictor import Predictor

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17
TABLE_SUFFIXES = (".csv", ".tsv")

Prediction = tuple[str, str, float]


def predict(arguments: Namespace) -> None:
    require(
        bool(arguments.text) != bool(arguments.file),
        "Give the texts in one way: a FILE, - for standard input, or --text.",
    )
    model = Predictor(read_model(arguments.model))  # Not warmed up: a few texts would be done sooner.
    texts = arguments.text or _read(arguments.file, arguments.column, arguments.encoding)
    typing = arguments.file == "-" and sys.stdin.isatty()
    predictions = chain.from_iterable(
        _label(model, batch) for batch in _batches(texts, 0 if typing else BATCH_CHARACTERS)
    )
    if arguments.output:
        _write(predictions, arguments.output, arguments.file)
    else:
        sys.stdout.writelines(map(_for_people if sys.stdout.isatty() else _json_line, predictions))
    if model.texts_cut:
        log.warning("%d texts were longer than the model reads, and were cut as in training.", model.texts_cut)


def _read(source: str, column: str | None, encoding: str | None) -> Iterator[str]:
    from textcnn.data.columns import find_texts
    from textcnn.data.table import open_table
    from textcnn.data.textfile import detect_encoding, read_lines

    path = Path(source)
    if source == "-":
        try:
            lines = io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig")
            yield from (line.removesuffix("\n") for line in lines)
        except (UnicodeError, LookupError) as error:
            raise UserError(f"Cannot read standard input ({error}). Name its encoding with --encoding.") from error
    elif column or path.suffix.lower() in TABLE_SUFFIXES:
        table = open_table(path, encoding, [column] if column else [])
        [text] = find_texts(table.columns, table.sample, column, "--column ")
        yield from (record.cells[text] for record in table.records)
    else:
        yield from (line.removesuffix("\n") for line in read_lines(path, encoding or detect_encoding(path)))


def _batches(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) + 16
        if size > characters:
            yield batch
            batch, size = [], 0
    yield batch


def _label(model: Predictor, texts: list[str]) -> Iterator[Prediction]:
    probabilities = model.predict_proba(texts)
    return zip(texts, model.classes_[probabilities.argmax(1)], probabilities.max(1).round(6).tolist(), strict=True)


def _write(predictions: Iterator[Prediction], output: Path, source: str | None) -> None:
    from textcnn.data.spreadsheet import write_csv

    require(not source or Path(source).resolve() != output.resolve(), f"-o {output} would overwrite the input.")
    with whole_file(output) as path:
        if output.suffix.lower() == ".csv":
            write_csv(path, chain([("text", "label", "probability")], predictions))
        else:
            with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                file.writelines(map(_json_line, predictions))


_quote = json.JSONEncoder(ensure_ascii=False).encode
# Valid within JSON strings, but many readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _json_line(prediction: Prediction) -> str:
    text, label, probability = prediction
    line = f'{{"text": {_quote(text)}, "label": {_quote(label)}, "probability": {probability}}}\n'
    return line if line.isascii() else line.translate(_LINE_BREAKS)


def _for_people(prediction: Prediction) -> str:
    text, label, probability = prediction
    line = f"{probability:6.1%}  {label}  {text}"
    return "".join(character if character.isprintable() else " " for character in line) + "\n"
