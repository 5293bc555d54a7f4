"""The rows of whichever dataset the settings name."""

from pathlib import Path
from typing import NamedTuple

from textcnn.config.schema import DatasetSettings, Part
from textcnn.data.corpora import read_corpus
from textcnn.data.files.labelled import read_file, split_labels
from textcnn.data.hub import read_hub
from textcnn.data.rows import Row, check_classes, unify_labels
from textcnn.runtime.errors import require

SAMPLE = Path(__file__).with_name("sample.csv")


class Dataset(NamedTuple):
    rows: list[Row]
    text_columns: tuple[str, ...]  # that a model remembers


def local_files(dataset: DatasetSettings) -> dict[Part, Path]:
    """The dataset's files and folders that are not downloads."""
    if dataset.name == "sample":
        return {"train": SAMPLE}
    if dataset.name == "hub":
        return {}
    paths: dict[Part, str | None] = {
        "train": dataset.path,
        "validation": dataset.validation_path,
        "test": dataset.test_path,
    }
    files = {part: Path(path).expanduser() for part, path in paths.items() if path}
    for file in files.values():
        require(file.is_file() or file.is_dir(), f"There is no file {file}")
    return files


def read_dataset(dataset: DatasetSettings) -> Dataset:
    rows = read_hub(dataset) if dataset.name == "hub" else read_corpus(dataset)
    for part, path in local_files(dataset).items():
        reading = read_file(path, part, dataset)
        reading.log(path.name)
        rows += reading.rows
    rows = unify_labels(rows if dataset.files else split_labels(rows, dataset.label_separator))
    check_classes(rows)
    return Dataset(rows, dataset.text_columns)
