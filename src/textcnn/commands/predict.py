"""`textcnn predict`: streams texts in, and labels out."""

import io
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from textcnn.commands import answers
from textcnn.commands.answers import Input
from textcnn.files import whole_file
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17


def run(arguments: Namespace) -> None:
    output, source = arguments.output, arguments.file
    require(bool(arguments.text) != bool(source), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(0 <= arguments.threshold <= 1, "--threshold is a probability, from 0 to 1.")
    if output:
        require(not source or Path(source).resolve() != output.resolve(), f"-o {output} would overwrite the input.")
        require(
            output.suffix.lower() not in (".xlsx", ".xls", ".parquet", ".tsv"), "-o writes .csv, or else JSON Lines."
        )
    model = Predictor(read_model(arguments.model))  # Not warmed up: a few texts are done sooner without.
    ask = answers.Question(model, arguments.top_k, arguments.threshold, arguments.explain)

    with _read(arguments, model.columns) as (others, inputs):
        is_typed = source == "-" and sys.stdin.isatty()
        results = chain.from_iterable(map(ask, _batches(inputs, 0 if is_typed else BATCH_CHARACTERS)))
        names = ask.rename(others)
        if output is None:
            sys.stdout.writelines(
                answers.for_people(results) if sys.stdout.isatty() else answers.json_lines(results, names)
            )
        elif output.suffix.lower() == ".csv":
            from textcnn.data.files.spreadsheet import write_csv

            with whole_file(output) as path:
                write_csv(path, answers.table(results, names, ask.fields))
        else:
            with (
                whole_file(output) as path,
                path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
            ):
                file.writelines(answers.json_lines(results, names))
    if model.texts_cut:
        log.warning("%d texts were longer than the model reads, and were cut as in training.", model.texts_cut)


@contextmanager
def _read(arguments: Namespace, trained_on: Sequence[str]) -> Iterator[tuple[list[str], Iterable[Input]]]:
    """The names of the other columns, and each text with its cells in them."""
    if arguments.file in (None, "-"):
        yield [], ((text, ()) for text in arguments.text or _standard_input(arguments.encoding))
        return
    from textcnn.data.files.columns import find_texts, remembered
    from textcnn.data.files.delimited import rejoin
    from textcnn.data.files.formats import open_table
    from textcnn.data.files.table import Hints

    named = arguments.column or ()
    hints = Hints(
        arguments.encoding, arguments.separator, arguments.header, arguments.sheet, named or trained_on, not named
    )
    with open_table(Path(arguments.file), hints) as table:
        columns = table.columns
        texts = (
            find_texts(columns, table.sample(), named or remembered(columns, trained_on), "--column=")
            if columns
            else []
        )
        if len(columns) > 1:
            log.info("Text in column %r.", " + ".join(columns[n] for n in texts))
        others = [n for n in range(len(columns)) if [n] != texts]
        rows = (
            r.cells if len(r.cells) == len(columns) else rejoin(r, table, texts[-1], len(columns) == 2)
            for r in table.records
        )
        inputs = ((" ".join([cells[n] for n in texts]), [cells[n] for n in others]) for cells in rows)
        yield [columns[n] for n in others], inputs


def _standard_input(encoding: str | None) -> Iterator[str]:
    try:
        lines = io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig", newline="\n")
        yield from (line.removesuffix("\n").removesuffix("\r") for line in lines)
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot read standard input ({error}). Name its encoding with --encoding.") from error


def _batches(inputs: Iterable[Input], characters: int) -> Iterator[list[Input]]:
    batch, size = [], 0
    for item in inputs:
        batch.append(item)
        size += len(item[0]) + 16
        if size > characters:
            yield batch
            batch, size = [], 0
    yield batch
