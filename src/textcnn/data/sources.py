"""The rows of whichever dataset the settings name."""

import logging
from pathlib import Path

from textcnn.data.columns import find_label, find_texts
from textcnn.data.corpora import read_corpus
from textcnn.data.hub import read_hub
from textcnn.data.rows import Row, check_classes, unify_labels
from textcnn.data.table import open_table
from textcnn.errors import listing, require
from textcnn.settings import DatasetSettings, Part

log = logging.getLogger(__name__)

SAMPLE = Path(__file__).with_name("sample.csv")


def local_files(dataset: DatasetSettings) -> dict[Part, Path]:
    """The dataset's files that are not downloads."""
    if dataset.name == "sample":
        return {"train": SAMPLE}
    if dataset.name == "hub":
        return {}
    paths: dict[Part, str | None] = {"train": dataset.path, "test": dataset.test_path}
    files = {part: Path(path).expanduser() for part, path in paths.items() if path}
    for file in files.values():
        require(file.is_file(), f"There is no file {file}")
    return files


def read_dataset(dataset: DatasetSettings) -> list[Row]:
    rows = read_hub(dataset) if dataset.name == "hub" else read_corpus(dataset)
    for part, path in local_files(dataset).items():
        rows += _read_file(path, part, dataset)
    rows = unify_labels(rows)
    check_classes(rows)
    return rows


def _read_file(path: Path, part: Part, dataset: DatasetSettings) -> list[Row]:
    table = open_table(
        path, dataset.encoding, [name for name in (dataset.text, dataset.label) if isinstance(name, str)]
    )
    require(table.sample, f"{path} has a header and no rows.")
    texts = find_texts(table.columns, table.sample, dataset.text, "dataset.text=")
    label = find_label(table.columns, table.sample, dataset.label, "dataset.label=", texts)
    rows, skipped = [], []
    for place, (line, cells, _) in enumerate(table.records):
        if (text := " ".join(cells[column] for column in texts).strip()) and cells[label].strip():
            rows.append(Row(place, text, cells[label].strip(), part))
        else:
            skipped.append(line)
    log.info(
        "%s: %s rows in %s; text in column %r, label in column %r.",
        *(
            path.name,
            f"{len(rows):,}",
            table.encoding,
            " + ".join(table.columns[n] for n in texts),
            table.columns[label],
        ),
    )
    if skipped:
        log.warning("Skipped %d rows that lack a text or a label: lines %s.", len(skipped), listing(skipped))
    require(rows, f"No row of {path} has both a text and a label.")
    return rows
