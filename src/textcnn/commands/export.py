"""`textcnn export`: ONNX, with all that it takes to start from raw text, or an MLflow model."""

import logging
import shutil
import tempfile
from argparse import Namespace
from dataclasses import asdict
from itertools import count
from pathlib import Path
from string import Template

from textcnn.export.bundle import PACKAGE, copy_source, requirements
from textcnn.export.graph import to_onnx
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file, whole_folder, write_json
from textcnn.runtime.folder import check_new_folder, read_model, write_model
from textcnn.runtime.model import SavedModel

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    model = read_model(arguments.model, arguments.trust_code)
    (_export_mlflow if arguments.mlflow else _export_onnx)(model, arguments.output)


def _export_mlflow(model: SavedModel, output: Path) -> None:
    # From a copy, since a run's folder also holds texts.
    with whole_folder(check_new_folder(output)) as fresh, tempfile.TemporaryDirectory() as temporary:
        write_model(model, Path(temporary, "model"))
        save_pyfunc(Path(temporary, "model"), fresh)
    print(output)


def _export_onnx(model: SavedModel, output: Path) -> None:
    require(
        output.suffix.lower() == ".onnx" and not output.is_dir(),
        f"OUT must be a file name that ends in .onnx, not {output}",
    )
    stem = output.stem
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        graph = to_onnx(model)
        graph.doc_string = model.notice  # The graph often travels alone.
        (folder / output.name).write_bytes(graph.SerializeToString())
        vocabulary = {"tokenizer": asdict(model.tokenizer), "ids": dict(zip(model.words, count(1)))}
        write_json(folder / f"{stem}.vocabulary.json", vocabulary)
        labels: dict[str, object] = {"classes": model.classes, "thresholds": model.thresholds, "priors": model.priors}
        labels["policy"] = model.policy and asdict(model.policy)
        write_json(folder / f"{stem}.labels.json", labels)
        if model.notice:
            (folder / f"{stem}.NOTICE").write_bytes(model.notice.encode())
        package = copy_source(folder / "source")
        shutil.make_archive(str(folder / f"{stem}.tokenizer"), "zip", package.parent)
        example = Template((PACKAGE / "export/example.py.txt").read_text("utf-8"))
        code = example.substitute(
            package=package.name, stem=repr(stem), model=repr(output.name), requirements=" ".join(requirements(model))
        )
        example_name = f"{stem}_example.py"
        (folder / example_name).write_bytes(code.encode())
        _back_up_if_different(output.with_name(example_name), code.encode())
        for file in sorted(filter(Path.is_file, folder.iterdir())):
            with whole_file(output.with_name(file.name)) as partial:
                shutil.copyfile(file, partial)
            print(output.with_name(file.name))


def _back_up_if_different(example: Path, code: bytes) -> None:
    """The example must match the new files, but the earlier one may have grown into someone's program."""
    if not example.is_file() or example.read_bytes() == code:
        return
    backups = (example.with_suffix(f".{number}.py") for number in count(1))
    backup = next(path for path in backups if not path.exists())
    example.rename(backup)
    log.warning("The earlier %s differs from the new one, and is kept as %s.", example.name, backup)
