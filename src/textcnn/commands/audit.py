"""`textcnn audit`: a file's rows, with those whose label is likeliest wrong first."""

import logging
import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from textcnn.config.compose import Loader
from textcnn.config.parameters import audit_settings
from textcnn.curation.sheets import cell_text, check_sheet, free_name, name_columns, write_sheet
from textcnn.data.files.table import config_override, errors_in
from textcnn.data.labelled import Reading
from textcnn.data.pool import Pool
from textcnn.data.sources import Dataset, check_classes, name_classes, read_tables
from textcnn.runtime.task import Task
from textcnn.training.prepare import LabelledTexts

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    check_sheet(arguments.output, [Path(arguments.file).expanduser()])
    loader = Loader(arguments.config_dir, arguments.config_name, arguments.config_path)
    settings = audit_settings([arguments.file, *arguments.overrides], loader)
    reading, *_ = read_tables(settings.dataset, keep_records=True)
    reading.log()
    rows = [row._replace(part="train") for row in name_classes([reading], settings.dataset)]
    with errors_in(reading.name):
        check_classes(rows)

    from textcnn.curation.audit import audit

    data = LabelledTexts.from_dataset(Dataset(rows, (), Pool()))
    result = audit(data, settings)
    likelier = data.task.decode(result.likelier)
    suspicion = 1 - np.exp(result.log_probability)
    verdicts = {rows[n].place: (" | ".join(likelier[n]), round(suspicion[n], 6)) for n in result.ranking}
    write_sheet(arguments.output, _table(reading, verdicts, data.task))
    disputed = sum(set(row.labels) != set(labels) for row, labels in zip(rows, likelier, strict=True))
    log.info("Another answer is likelier for %s of the %s rows.", f"{disputed:,}", f"{len(rows):,}")
    command = _train_command(arguments.output, reading)
    log.info("Wrote %s. Read it from the top, correct the wrong labels, and then: %s", arguments.output, command)


def _train_command(output: Path, reading: Reading) -> str:
    """It names the columns, since one that the audit adds could pass for the label."""
    new_names = dict(zip(reading.header, name_columns(reading.header, reading.columns), strict=True))
    words = ["textcnn", "train", shlex.quote(str(output))]
    for role, columns in reading.columns.items():
        names = [new_names[column] for column in columns]
        words.append(config_override(role, names if len(names) > 1 else names[0]))
    return " ".join(words)


def _table(reading: Reading, verdicts: dict[int, tuple[str, float]], task: Task) -> Iterator[Sequence[object]]:
    """The rows that were skipped come last, so that the file can take the input's place."""
    header = name_columns(reading.header, reading.columns)
    has_splits = any(record.split for record in reading.records.values())
    added = ["likelier_label", "suspicion", reading.unit]
    if has_splits:
        added.append("split")
    has_lines = reading.unit == "line"
    if has_lines:  # A spreadsheet shows a text of several lines as one row.
        added.append("row")
    yield [*header, *(free_name(name, header, "audit_") for name in added)]
    label_column = reading.header.index(reading.columns["label"][0]) if task.exclusive else None
    for place in dict.fromkeys([*verdicts, *reading.records]):
        record = reading.records[place]
        cells = [str(cell) if n == label_column else cell_text(cell) for n, cell in enumerate(record.cells)]
        row = [*cells, *verdicts.get(place, ("", "")), record.line]
        yield [*row, *[record.split] * has_splits, *[record.number] * has_lines]
