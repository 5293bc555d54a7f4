"""`textcnn evaluate`: scores a model on a labelled file, alone or against an older model."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from textcnn.commands.held_out import read_file, read_model_for, read_rows
from textcnn.commands.options import command_flag
from textcnn.data.labels import merge_spellings
from textcnn.data.rows import Row
from textcnn.evaluation.evaluate import Entry, compare_rows, evaluate_rows
from textcnn.evaluation.report import Report
from textcnn.notices import recorded_warnings
from textcnn.runs.output import EVALUATION_FILES, check_output, publish, work_folder
from textcnn.runtime.errors import require
from textcnn.runtime.model import SavedModel

FAILING_STATUS = {"worse": 3, "too_few_rows": 4}  # 1 is an error, and 2 a mistake in the arguments.


def run(arguments: Namespace) -> None:
    require(arguments.against or not arguments.fail_if_worse, "--fail-if-worse needs --against OLD.")
    require(arguments.against or not arguments.rename, "--rename needs --against OLD.")
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    with recorded_warnings() as warnings:
        report = _compare(arguments) if arguments.against else _evaluate(arguments)
    report = replace(report, data_warnings=warnings)
    report.log()
    if arguments.output:
        with work_folder(str(arguments.output), "evaluate") as work:
            (work / "results").mkdir(exist_ok=True)
            report.write(work / "results")
            publish(work / "results", str(arguments.output), files=EVALUATION_FILES)
    print(json.dumps(report.metrics, indent=2))
    if report.gate and arguments.fail_if_worse and report.gate.verdict in FAILING_STATUS:
        sys.exit(FAILING_STATUS[report.gate.verdict])


def _evaluate(arguments: Namespace) -> Report:
    model = read_model_for(arguments, arguments.model)
    return evaluate_rows(model, read_rows(arguments, model), arguments.file.name)


def _compare(arguments: Namespace) -> Report:
    new, old = read_model_for(arguments, arguments.model), read_model_for(arguments, arguments.against)
    old_classes = list(map(str, old.classes))
    rename = _parse_renames(arguments.rename, old_classes)
    if not arguments.no_merge_labels:
        rename = _respellings(old, new) | rename
    rows = old_rows = read_rows(arguments, new, old_classes, rename)
    if old.columns != new.columns:
        texts = {row.place: row.text for row in read_file(arguments, old.columns).rows}
        old_rows = [row._replace(text=texts.get(row.place, "")) for row in rows]
    entries = Entry(str(arguments.model), new, rows), Entry(str(arguments.against), old, old_rows)
    return compare_rows(*entries, arguments.file.name, rename)


def _parse_renames(pairs: Sequence[str], old_classes: Sequence[str]) -> dict[str, str]:
    rename: dict[str, str] = {}
    for pair in pairs:
        require("=" in pair, f"--rename {pair}: write OLD_CLASS=NEW_CLASS.")
        # A class's own name may hold an equals sign.
        old = max((name for name in old_classes if pair.startswith(f"{name}=")), key=len, default=pair.split("=")[0])
        new = pair.removeprefix(f"{old}=")
        require(rename.setdefault(old, new) == new, f"--rename gives {old!r} two new names. It can have only one.")
    return rename


def _respellings(old: SavedModel, new: SavedModel) -> dict[str, str]:
    """Each model took the commonest spelling of its own training rows."""
    names, new_names = (list(map(str, model.classes)) for model in (old, new))
    rows = merge_spellings([Row(0, "", (name,)) for name in names], new_names, command_flag)
    return {name: row.labels[0] for name, row in zip(names, rows, strict=True) if row.labels[0] in set(new_names)}
