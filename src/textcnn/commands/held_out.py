"""What `evaluate` and `calibrate` read: a model, and a labelled file to judge it by."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from textcnn.commands.options import command_flag, read_options
from textcnn.data.files.formats import open_table
from textcnn.data.labelled import Reading, read_table
from textcnn.data.labels import merge_spellings, split_labels
from textcnn.data.rows import Row
from textcnn.downloads.cache import sha256
from textcnn.evaluation.rows import check_labels, rename_labels
from textcnn.runtime.errors import require
from textcnn.runtime.files import read_json
from textcnn.runtime.folder import read_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.seen import SeenTexts, text_hashes


def read_model_for(arguments: Namespace, folder: Path) -> SavedModel:
    model = read_model(folder, arguments.trust_code)
    if model.seen or not _is_training_file(folder, arguments.file):
        return model
    texts = [row.text for row in read_file(arguments, model.columns).rows]
    return replace(model, seen=SeenTexts.of(text_hashes(texts)))


def _is_training_file(model: Path, file: Path) -> bool:
    """Formats 1 to 4 have no record of their texts, but their run's folder has the checksum of its file."""
    for folder in (model.expanduser(), model.expanduser().resolve().parent):
        with suppress(OSError, ValueError, KeyError):
            checksum = read_json(folder / "provenance.json")["checksums"]["dataset.path"]
            return (file.is_file() or file.is_dir()) and checksum == sha256(file)  # A pipe can be read only once.
    return False


def read_file(arguments: Namespace, columns: Sequence[str]) -> Reading:
    options = replace(read_options(arguments, columns), label=arguments.label or ())
    with open_table(arguments.file, options) as table:
        reading = read_table(arguments.file.name, table, options, "test", {"text": list(columns)})
        require(reading.rows, "No row has both a text and a label.")
    return reading


def read_rows(
    arguments: Namespace, model: SavedModel, old_classes: Sequence[str] = (), rename: Mapping[str, str] | None = None
) -> list[Row]:
    """The file's rows, with their labels spelled as the model's classes, or else as an older model's."""
    reading = read_file(arguments, model.columns)
    has_lists = not model.task.exclusive or arguments.label_separator
    if not has_lists:
        reading.skip_empty_lists()
    reading.log()
    rows, known = reading.rows, [*old_classes, *map(str, model.classes)]
    if has_lists:
        rows = split_labels(rows, arguments.label_separator, reading.where, known, command_flag)
    if not arguments.no_merge_labels:
        rows = merge_spellings(rows, known, command_flag)
    rows = rename_labels(rows, rename or {}, model)
    check_labels(rows, model, reading.where)
    return rows
