"""From a file of texts to a file of answers, a batch at a time."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from textcnn.batch import answers
from textcnn.batch.answers import Answerer
from textcnn.batch.sources import BATCH_CHARACTERS, ROW_CHARACTERS, Batch, Input, Source
from textcnn.batch.workers import default_jobs, map_batches
from textcnn.data.files.compression import open_compressed, without_compression
from textcnn.data.files.spreadsheet import write_rows
from textcnn.data.files.table import ReadOptions
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file

log = logging.getLogger(__name__)

LARGE_FROM = 6  # batches. Fewer are done sooner without loading the kernels.
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".tsv", ".zip", ".tar", ".tgz", ".7z", ".lz4", ".lzma", ".br", ".snappy")


def predict_file(
    answerer: Answerer,
    source: Path | list[str],
    output: Path | None = None,
    options: ReadOptions | None = None,
    jobs: int | None = None,
) -> None:
    """Answer each row of a file, of a folder, of standard input (`-`) or of a list of texts.

    The suffix of `output` names its format, and None stands for standard output. A large input gets `jobs` processes.
    """
    if output:
        _check_output(output, source)
    rows = Input(source, options or ReadOptions(expected=answerer.model.columns), answerer.fields, output)
    if rows.is_typed or answerer.model.saved.needs_torch:  # Torch has threads of its own.
        jobs = 1
    answered, fields = partial(_answer_all, answerer, jobs or default_jobs(), rows.is_typed), answerer.fields
    if output is None:
        render = answers.terminal_lines if sys.stdout.isatty() else answers.json_lines
        sys.stdout.writelines(answered(render, rows.read(Source.for_json)))
    elif _format(output) == ".csv":
        batches = rows.in_equal_columns()
        first = _, others = next(batches)
        with _text_file(output, "utf-8-sig", "replace") as table:  # Excel needs the byte-order mark.
            write_rows(table, [[*others, *fields]])
            table.writelines(answered(answers.csv_lines, chain([first], batches)))
    elif _format(output) == ".parquet":
        from textcnn.batch import arrow_tables
        from textcnn.data.files.parquet_writer import write_parquet

        with_answers = partial(arrow_tables.with_answers, arrow_tables.answer_types(answerer.model.classes_))
        with whole_file(output) as path:
            write_parquet(path, answered(with_answers, rows.read(arrow_tables.batches)), last=fields)
    else:
        with _text_file(output, "utf-8", "backslashreplace") as file:
            file.writelines(answered(answers.json_lines, rows.read(Source.for_json)))


def _check_output(output: Path, source: Path | list[str]) -> None:
    require(isinstance(source, list) or source.resolve() != output.resolve(), f"-o {output} would overwrite the input.")
    require(not output.is_dir(), f"-o {output} is a folder. Name a file.")
    is_compressed_parquet = _format(output) == ".parquet" != output.suffix.lower()
    require(
        _format(output) not in _OTHER_SUFFIXES and not is_compressed_parquet,
        "-o writes .parquet, .csv or else JSON Lines. The last two may be compressed as .gz, .bz2, .xz or .zst.",
    )


def _format(output: Path) -> str:
    return without_compression(output).suffix.lower()


@contextmanager
def _text_file(output: Path, encoding: str, errors: str) -> Iterator[TextIO]:
    with (
        whole_file(output) as path,
        open_compressed(path, output.suffix) as stream,
        io.TextIOWrapper(stream, encoding, errors, newline="") as file,
    ):
        yield file


def _answer_all(
    answerer: Answerer, jobs: int, is_typed: bool, render: Callable[..., Any], batches: Iterator[Batch]
) -> Iterator[Any]:
    first = [] if is_typed else list(islice(batches, LARGE_FROM))
    characters = sum(len(text) + ROW_CHARACTERS for texts, _ in first for text in texts)
    if len(first) == LARGE_FROM and characters > BATCH_CHARACTERS:  # A folder's files may be tiny.
        answerer.model.warm_up(words=0)
    cut = unknown = 0
    for result, more_cut, more_unknown in map_batches(partial(_answer, answerer, render), chain(first, batches), jobs):
        cut, unknown = cut + more_cut, unknown + more_unknown
        yield result
    if cut:
        log.warning("%d texts were longer than the model reads, and were cut as in training.", cut)
    if unknown:
        outcome = "Their probabilities are the classes' training shares."
        log.warning("Texts with no token that the model knows: %d. %s", unknown, outcome)


def _answer(answerer: Answerer, render: Callable[..., Any], batch: Batch) -> tuple[Any, int, int]:
    """A batch's output, and how many of its texts were cut and how many unknown. Any process may run this."""
    model, (texts, others) = answerer.model, batch
    cut, unknown = model.texts_cut, model.texts_unknown
    result = render(answerer(texts), others)
    return result, model.texts_cut - cut, model.texts_unknown - unknown
