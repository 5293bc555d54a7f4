"""Judging a model by a labelled file, as `textcnn evaluate` and `textcnn calibrate` do."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from textcnn.config.schema import Part
from textcnn.console import recorded_warnings
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions
from textcnn.data.labelled import Reading, read_table
from textcnn.data.labels import merge_spellings, split_labels
from textcnn.data.rows import Row
from textcnn.downloads.cache import sha256
from textcnn.evaluation.evaluate import (
    Entry,
    check_labels,
    compare_rows,
    evaluate_rows,
    refuse_one_text_for_both,
    rename_labels,
)
from textcnn.evaluation.report import Report
from textcnn.runtime.errors import require
from textcnn.runtime.files import read_json
from textcnn.runtime.folder import read_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.seen import SeenTexts, text_hashes


@dataclass(frozen=True)
class LabelledFile:
    path: Path
    options: ReadOptions
    label_separator: str | None = None
    merge_labels: bool = True

    def read(self, model: SavedModel, part: Part = "test", keep_records: bool = False) -> Reading:
        """With the text and label columns that the model was trained on, unless the options name others."""
        roles = {"text": list(model.columns), "label": list(model.label_columns)}
        options = replace(self.options, expected=[*model.columns, *model.label_columns])
        with open_table(self.path, options) as table:
            reading = read_table(self.path.name, table, options, part, roles, keep_records, model.classes)
            require(reading.rows, "No row has both a text and a label.")
        return reading

    def split_labels(self, reading: Reading, model: SavedModel, old_classes: Sequence[str] = ()) -> list[Row]:
        """The rows, with their label cells split if the model gives several labels. It logs what was read."""
        is_single_label = model.task.exclusive and not self.label_separator
        if is_single_label:
            reading.skip_empty_lists()
        reading.log()
        separator, known = "none" if is_single_label else self.label_separator, [*old_classes, *map(str, model.classes)]
        return split_labels(reading.rows, separator, reading.where, known, self.options.override)

    def rows(self, model: SavedModel, old_classes: Sequence[str] = (), rename: Mapping[str, str] = {}) -> list[Row]:
        """With their labels spelled as the model's classes, or else as an older model's."""
        reading, known = self.read(model), [*old_classes, *map(str, model.classes)]
        rows = self.split_labels(reading, model, old_classes)
        if self.merge_labels:
            rows = merge_spellings(rows, known, self.options.override)
        rows = rename_labels(rows, rename, model)
        check_labels(rows, model, reading.where)
        return rows

    def read_model(self, folder: Path, trust_code: bool) -> SavedModel:
        """Formats 1 to 4 have no record of their texts, but their run's folder has the checksum of its file."""
        model = read_model(folder, trust_code)
        if model.seen or not self._was_trained_on(folder.expanduser()):
            return model
        return replace(model, seen=SeenTexts.of(text_hashes(row.text for row in self.read(model).rows)))

    def _was_trained_on(self, model: Path) -> bool:
        for folder in (model, model.resolve().parent):
            with suppress(OSError, ValueError, KeyError):
                checksum = read_json(folder / "provenance.json")["checksums"]["dataset.path"]
                is_on_disk = self.path.is_file() or self.path.is_dir()  # A pipe can be read only once.
                return is_on_disk and checksum == sha256(self.path)
        return False


def evaluate_file(folder: Path, file: LabelledFile, trust_code: bool = False) -> Report:
    with recorded_warnings() as warnings:
        model = file.read_model(folder, trust_code)
        report = evaluate_rows(model, file.rows(model), file.path.name)
    return replace(report, data_warnings=warnings)


def compare_file(
    new_folder: Path, old_folder: Path, file: LabelledFile, renames: Sequence[str] = (), trust_code: bool = False
) -> Report:
    """`renames` are written as OLD_CLASS=NEW_CLASS."""
    with recorded_warnings() as warnings:
        new, old = file.read_model(new_folder, trust_code), file.read_model(old_folder, trust_code)
        old_classes = list(map(str, old.classes))
        rename = _parse_renames(renames, old_classes)
        if file.merge_labels:
            rename = _respellings(old_classes, list(map(str, new.classes)), file.options) | rename
        rows = old_rows = file.rows(new, old_classes, rename)
        if old.columns != new.columns:
            texts = {row.place: row.text for row in file.read(replace(new, columns=old.columns)).rows}
            old_rows = [row._replace(text=texts.get(row.place, "")) for row in rows]
            if not file.options.text:
                refuse_one_text_for_both(rows, old_rows, new, old)
        entries = Entry(str(new_folder), new, rows), Entry(str(old_folder), old, old_rows)
        report = compare_rows(*entries, file.path.name, rename)
    return replace(report, data_warnings=warnings)


def _parse_renames(pairs: Sequence[str], old_classes: Sequence[str]) -> dict[str, str]:
    rename: dict[str, str] = {}
    for pair in pairs:
        require("=" in pair, f"--rename {pair}: write OLD_CLASS=NEW_CLASS.")
        # A class's own name may hold an equals sign.
        old = max((name for name in old_classes if pair.startswith(f"{name}=")), key=len, default=pair.split("=")[0])
        new = pair.removeprefix(f"{old}=")
        require(rename.setdefault(old, new) == new, f"--rename gives {old!r} two new names. It can have only one.")
    return rename


def _respellings(old_classes: list[str], new_classes: list[str], options: ReadOptions) -> dict[str, str]:
    """Each model took the commonest spelling of its own training rows."""
    rows = merge_spellings([Row(0, "", (name,)) for name in old_classes], new_classes, options.override)
    return {name: row.labels[0] for name, row in zip(old_classes, rows, strict=True) if row.labels[0] in new_classes}
