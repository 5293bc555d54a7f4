"""A file's rows, with those whose label is likeliest wrong first."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from textcnn.config.schema import Settings
from textcnn.curation.sheets import cell_text, check_sheet, free_name, name_columns, write_sheet
from textcnn.data.files.table import config_override, errors_in
from textcnn.data.labelled import Reading
from textcnn.data.sources import check_classes, local_files, name_classes, read_tables
from textcnn.runtime.task import Task, label_sets

log = logging.getLogger(__name__)


def audit_file(settings: Settings, output: Path) -> None:
    check_sheet(output, local_files(settings.dataset).values())
    reading, *_ = read_tables(settings.dataset, keep_records=True)
    reading.log()
    rows = [row._replace(part="train") for row in name_classes([reading], settings.dataset) if row.weight]
    with errors_in(reading.name):
        check_classes(rows)

    from textcnn.curation.audit import audit_rows  # It brings torch, so a faulty file is reported first.

    result = audit_rows(rows, settings)
    likelier = result.task.decode(result.likelier)
    verdicts = {rows[n].place: (" | ".join(likelier[n]), round(result.suspicion[n], 6)) for n in result.ranking}
    write_sheet(output, _table(reading, verdicts, result.task))
    disputed = np.count_nonzero(label_sets(likelier) != label_sets(row.labels for row in rows))
    log.info("Another answer is likelier for %s of the %s rows.", f"{disputed:,}", f"{len(rows):,}")
    command = _train_command(output, reading)
    log.info("Wrote %s. Read it from the top, correct the wrong labels, and then: %s", output, command)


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
