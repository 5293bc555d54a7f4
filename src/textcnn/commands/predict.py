"""`textcnn predict`: streams texts in, and labels out."""

import io
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from textcnn.commands import answers
from textcnn.commands.answers import Answerer, OtherColumns, Result
from textcnn.commands.options import read_options
from textcnn.data.files.table import Record, Table
from textcnn.files import whole_file
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17


def run(arguments: Namespace) -> None:
    _check(arguments)
    saved = read_model(arguments.model, arguments.trust_code).with_string_labels()
    model = Predictor(saved)  # Not warmed up: a few texts are done sooner without.
    answerer = Answerer(model, arguments.top_k, arguments.threshold, arguments.explain)
    is_typed = arguments.file == "-" and sys.stdin.isatty()
    with _open(arguments, model.columns) as (table, texts):
        results = _answer_rows(table, texts, answerer, 0 if is_typed else BATCH_CHARACTERS)
        _write(results, OtherColumns(table.columns, texts, answerer.fields), answerer.fields, arguments.output)
    answers.log_notices(model)


def _check(arguments: Namespace) -> None:
    output, source = arguments.output, arguments.file
    require(bool(arguments.text) != bool(source), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(0 <= arguments.threshold <= 1, "--threshold is a probability, from 0 to 1.")
    if output:
        require(not source or Path(source).resolve() != output.resolve(), f"-o {output} would overwrite the input.")
        is_other_table = output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv")
        require(not is_other_table, "-o writes .csv, or else JSON Lines.")


@contextmanager
def _open(arguments: Namespace, trained_on: Sequence[str]) -> Iterator[tuple[Table, list[int]]]:
    """The input as a table, and its text columns."""
    if arguments.file in (None, "-"):
        lines = arguments.text or _standard_input(arguments.encoding)
        yield Table(["text"], (Record(number, [line]) for number, line in enumerate(lines, 1)), "lines"), [0]
        return
    from textcnn.data.files.columns import Columns
    from textcnn.data.files.formats import open_table

    options = replace(read_options(arguments, trained_on), plain_lines=not arguments.column)
    with open_table(Path(arguments.file), options) as table:
        texts = Columns(table, options).texts(trained_on)
        names = " + ".join(table.columns[n] for n in texts)
        log.info("%s (%s): text in column %r.", arguments.file, table.format, names)
        yield table, texts


def _standard_input(encoding: str | None) -> Iterator[str]:
    try:
        lines = io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig", newline="\n")
        yield from (line.removesuffix("\n").removesuffix("\r") for line in lines)
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot read standard input ({error}). Name its encoding with --encoding.") from error


def _answer_rows(table: Table, columns: list[int], answerer: Answerer, batch_characters: int) -> Iterator[Result]:
    width, first = len(table.columns), columns[0]
    texts, records, size = [], [], 0
    for record in table.records:
        if len(record.cells) > width:
            record = record._replace(cells=table.rejoin_text(record, columns[-1], is_safe=width == 2))
        text = " ".join([record.cells[n] for n in columns]) if len(columns) > 1 else record.cells[first]
        if len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"The text on {table.unit} {record.line}")
        texts.append(text)
        records.append(record)
        size += len(text) + 16
        if size > batch_characters:
            yield from zip(answerer(texts), records, strict=True)
            texts, records, size = [], [], 0
    yield from zip(answerer(texts), records, strict=True)


def _write(results: Iterator[Result], others: OtherColumns, fields: list[str], output: Path | None) -> None:
    if output is None:
        lines = answers.terminal_lines(results) if sys.stdout.isatty() else answers.json_lines(results, others)
        sys.stdout.writelines(lines)
    elif output.suffix.lower() == ".csv":
        from textcnn.data.files.spreadsheet import write_csv

        with whole_file(output) as path:
            write_csv(path, answers.table_rows(results, others, fields))
    else:
        with (
            whole_file(output) as path,
            path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            file.writelines(answers.json_lines(results, others))
