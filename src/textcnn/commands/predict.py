"""`textcnn predict`: streams texts in, and labels out."""

import io
import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from textcnn.commands import answers
from textcnn.commands.answers import Answerer, OtherColumns
from textcnn.commands.options import read_options
from textcnn.commands.workers import default_jobs, map_batches
from textcnn.data.files.table import Record, Table
from textcnn.files import whole_file
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17
LARGE_FROM = 6  # batches. Fewer are done sooner without loading the kernels.

Batch = tuple[list[str], Sequence[Record]]  # Plain lines have no records.


def run(arguments: Namespace) -> None:
    _check(arguments)
    saved = read_model(arguments.model, arguments.trust_code).with_string_labels()
    answerer = Answerer(Predictor(saved), arguments.top_k, arguments.threshold, arguments.explain)
    is_typed = arguments.file == "-" and sys.stdin.isatty()
    uses_torch = not saved.family.numpy_scorer(saved.network)  # which has threads of its own
    jobs = 1 if is_typed or uses_torch else arguments.jobs or default_jobs()
    with _open(arguments, saved.columns) as (table, text_columns):
        batches = _read_batches(table, text_columns, 0 if is_typed else BATCH_CHARACTERS)
        if not is_typed:
            batches = _warm_up_if_large(answerer.model, batches)
        _write(answerer, batches, OtherColumns(table.columns, text_columns, answerer.fields), arguments.output, jobs)


def _check(arguments: Namespace) -> None:
    output, source = arguments.output, arguments.file
    require(bool(arguments.text) != bool(source), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1.")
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
        yield Table.of_lines(iter(lines), "lines"), [0]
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


def _read_batches(table: Table, columns: list[int], characters: int) -> Iterator[Batch]:
    texts: list[str] = []
    records: list[Record] = []
    size = done = 0
    for text in table.lines or _row_texts(table, columns, records):
        if len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"The text on {table.unit} {records[-1].line if records else done + len(texts) + 1}")
        texts.append(text)
        size += len(text) + 16
        if size > characters:
            yield texts, records.copy()
            texts, size, done = [], 0, done + len(texts)
            records.clear()
    if texts:
        yield texts, records


def _row_texts(table: Table, columns: list[int], records: list[Record]) -> Iterator[str]:
    """Each row's text, as its record is added to `records`."""
    width, first = len(table.columns), columns[0]
    for record in table.records:
        if len(record.cells) > width:
            record = record._replace(cells=table.rejoin_text(record, columns[-1], is_safe=width == 2))
        records.append(record)
        yield " ".join([record.cells[n] for n in columns]) if len(columns) > 1 else record.cells[first]


def _warm_up_if_large(model: Predictor, batches: Iterator[Batch]) -> Iterator[Batch]:
    first = list(islice(batches, LARGE_FROM))
    if len(first) == LARGE_FROM:
        with _without_import("scipy.linalg.cython_blas"):  # Numba would spend a third of its start on it, unused.
            model.warm_up(words=0)
    return chain(first, batches)


@contextmanager
def _without_import(module: str) -> Iterator[None]:
    sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[module] is None:
            del sys.modules[module]


def _write(answerer: Answerer, batches: Iterable[Batch], others: OtherColumns, output: Path | None, jobs: int) -> None:
    def rendered(render: Callable[..., Any], keep: Callable[[Sequence[Record]], Any]) -> Iterator[Any]:
        tasks = ((texts, keep(records)) for texts, records in batches)
        cut = unknown = 0
        for result, more_cut, more_unknown in map_batches(partial(_answer, answerer, render), tasks, jobs):
            cut, unknown = cut + more_cut, unknown + more_unknown
            yield result
        answers.log_notices(cut, unknown)

    if output is None and sys.stdout.isatty():
        sys.stdout.writelines(rendered(answers.terminal_lines, others.columns))
    elif output is None:
        sys.stdout.writelines(rendered(answers.json_lines, others.for_json))
    elif output.suffix.lower() == ".csv":
        from textcnn.data.files.spreadsheet import write_csv

        rows = chain.from_iterable(rendered(answers.table_rows, others.columns))
        with whole_file(output) as path:
            write_csv(path, chain([others.names + answerer.fields], rows))
    else:
        with (
            whole_file(output) as path,
            path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            file.writelines(rendered(answers.json_lines, others.for_json))


def _answer(answerer: Answerer, render: Callable[..., Any], task: tuple[list[str], Any]) -> tuple[Any, int, int]:
    """A batch's output, and how many of its texts were cut and how many unknown. Any process may run this."""
    model, (texts, others) = answerer.model, task
    cut, unknown = model.texts_cut, model.texts_unknown
    result = render(answerer(texts), others)
    return result, model.texts_cut - cut, model.texts_unknown - unknown
