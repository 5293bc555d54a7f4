"""A model as ONNX, with all that it takes to start from raw text, or as an MLflow model."""

import logging
import os
import shutil
import tempfile
from dataclasses import asdict
from itertools import count
from pathlib import Path
from string import Template
from typing import Any

from textcnn.export.bundle import PACKAGE, copy_source, requirements
from textcnn.export.graph import to_onnx
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.runs.edits import is_edited, record
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file, whole_folder, write_json
from textcnn.runtime.folder import check_new_folder
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import as_predictor

log = logging.getLogger(__name__)


def export_mlflow(model: Any, folder: str | os.PathLike[str]) -> list[Path]:
    # From a copy, since a run's folder also holds texts.
    with whole_folder(check_new_folder(folder)) as fresh, tempfile.TemporaryDirectory() as temporary:
        as_predictor(model).save(Path(temporary, "model"))
        save_pyfunc(Path(temporary, "model"), fresh)
    return [Path(folder)]


def export_onnx(model: Any, path: str | os.PathLike[str]) -> list[Path]:
    """Write a model as ONNX, with its vocabulary, labels, tokenizer and an example script beside it.

    Args:
        model: A model's folder, a loaded model or a fitted estimator. It must be a TextCNN or a char-CNN.
        path: A file name that ends in `.onnx`.

    Returns:
        The files that were written.
    """
    saved, output = as_predictor(model).saved, Path(path).expanduser()
    is_onnx = output.suffix.lower() == ".onnx" and not output.is_dir()
    require(is_onnx, f"The output must be a file name that ends in .onnx, not {output}")
    example = output.with_name(f"{output.stem}_example.py")
    with tempfile.TemporaryDirectory() as temporary:
        _write_files(saved, Path(temporary, output.name), example.name)
        _back_up_if_edited(example)
        files = sorted(filter(Path.is_file, Path(temporary).iterdir()))
        for file in files:
            with whole_file(output.with_name(file.name)) as partial:
                shutil.copyfile(file, partial)
    record(example)
    return [output.with_name(file.name) for file in files]


def _write_files(model: SavedModel, graph_file: Path, example_name: str) -> None:
    folder, stem = graph_file.parent, graph_file.stem
    graph = to_onnx(model)
    graph.doc_string = model.notice  # The graph often travels alone.
    graph_file.write_bytes(graph.SerializeToString())
    if model.notice:
        (folder / f"{stem}.NOTICE").write_bytes(model.notice.encode())
    vocabulary = {"tokenizer": asdict(model.tokenizer), "ids": dict(zip(model.words, count(1)))}
    write_json(folder / f"{stem}.vocabulary.json", vocabulary)
    labels = {"classes": model.classes, "thresholds": model.thresholds, "priors": model.priors}
    write_json(folder / f"{stem}.labels.json", labels | {"policy": model.policy and asdict(model.policy)})

    package = copy_source(folder / "source")
    shutil.make_archive(str(folder / f"{stem}.tokenizer"), "zip", package.parent)
    example = Template((PACKAGE / "export/example.py.txt").read_text("utf-8"))
    code = example.substitute(
        package=package.name, stem=repr(stem), model=repr(graph_file.name), requirements=" ".join(requirements(model))
    )
    (folder / example_name).write_bytes(code.encode())


def _back_up_if_edited(example: Path) -> None:
    """The example must match the new files, but the earlier one may have grown into someone's program."""
    if not is_edited(example):
        return
    backups = (example.with_suffix(f".{number}.py") for number in count(1))
    backup = next(path for path in backups if not path.exists())
    example.rename(backup)
    log.warning("The earlier %s may have been edited, and is kept as %s.", example.name, backup)
