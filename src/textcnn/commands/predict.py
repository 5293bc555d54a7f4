"""`textcnn predict`: streams texts in, and labels out."""

import io
import sys
from argparse import Namespace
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
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

LARGE_FROM = 6  # batches. Fewer are done sooner without loading the kernels.
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".tsv", ".zip", ".tar", ".tgz", ".7z", ".lz4", ".lzma", ".br", ".snappy")


def run(arguments: Namespace) -> None:
    _check(arguments)
    saved = read_model(arguments.model, arguments.trust_code)
    answerer = Answerer(Predictor(saved), arguments.top_k, arguments.threshold, arguments.explain)
    rows = Input(arguments, saved.columns, answerer.fields)
    uses_torch = saved.needs_torch  # which has threads of its own
    jobs = 1 if rows.is_typed or uses_torch else arguments.jobs or default_jobs()

    def rendered(render: Callable[..., Any], batches: Iterator[Batch]) -> Iterator[Any]:
        if not rows.is_typed:
            batches = _warm_up_if_large(answerer.model, batches)
        cut = unknown = 0
        for result, more_cut, more_unknown in map_batches(partial(_answer, answerer, render), batches, jobs):
            cut, unknown = cut + more_cut, unknown + more_unknown
            yield result
        answers.log_notices(cut, unknown)

    _write(rows, answerer, rendered, arguments.output)


def _check(arguments: Namespace) -> None:
    output, source = arguments.output, arguments.file
    require(bool(arguments.text) != bool(source), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1.")
    require(0 <= arguments.threshold <= 1, "--threshold is a probability, from 0 to 1.")
    if output:
        require(not source or Path(source).resolve() != output.resolve(), f"-o {output} would overwrite the input.")
        require(not output.is_dir(), f"-o {output} is a folder. Name a file.")
        is_compressed_parquet = _format(output) == ".parquet" != output.suffix.lower()
        require(
            _format(output) not in _OTHER_SUFFIXES and not is_compressed_parquet,
            "-o writes .parquet, .csv or else JSON Lines. The last two may be compressed as .gz, .bz2, .xz or .zst.",
        )


def _format(output: Path) -> str:
    return without_compression(output).suffix.lower()


def _warm_up_if_large(model: Predictor, batches: Iterator[Batch]) -> Iterator[Batch]:
    first = list(islice(batches, LARGE_FROM))
    characters = sum(len(text) + ROW_CHARACTERS for texts, _ in first for text in texts)
    if len(first) == LARGE_FROM and characters > BATCH_CHARACTERS:  # A folder's files may be tiny.
        model.warm_up(words=0)
    return chain(first, batches)


def _write(rows: Input, answerer: Answerer, rendered: Callable[..., Iterator[Any]], output: Path | None) -> None:
    fields = answerer.fields
    if output is None:
        render = answers.terminal_lines if sys.stdout.isatty() else answers.json_lines
        sys.stdout.writelines(rendered(render, rows.read(Source.for_json)))
    elif _format(output) == ".csv":
        batches = rows.in_equal_columns()
        first = _, others = next(batches)
        with _text_file(output, "utf-8-sig", "replace") as table:  # Excel needs the byte-order mark.
            write_rows(table, [[*others, *fields]])
            table.writelines(rendered(answers.csv_lines, chain([first], batches)))
    elif _format(output) == ".parquet":
        from textcnn.batch import arrow_tables
        from textcnn.data.files.parquet_writer import write_parquet

        with_answers = partial(arrow_tables.with_answers, arrow_tables.answer_types(answerer.model.classes_))
        with whole_file(output) as path:
            write_parquet(path, rendered(with_answers, rows.read(arrow_tables.batches)), last=fields)
    else:
        with _text_file(output, "utf-8", "backslashreplace") as file:
            file.writelines(rendered(answers.json_lines, rows.read(Source.for_json)))


@contextmanager
def _text_file(output: Path, encoding: str, errors: str) -> Iterator[TextIO]:
    with (
        whole_file(output) as path,
        open_compressed(path, output.suffix) as stream,
        io.TextIOWrapper(stream, encoding, errors, newline="") as file,
    ):
        yield file


def _answer(answerer: Answerer, render: Callable[..., Any], batch: Batch) -> tuple[Any, int, int]:
    """A batch's output, and how many of its texts were cut and how many unknown. Any process may run this."""
    model, (texts, others) = answerer.model, batch
    cut, unknown = model.texts_cut, model.texts_unknown
    result = render(answerer(texts), others)
    return result, model.texts_cut - cut, model.texts_unknown - unknown
