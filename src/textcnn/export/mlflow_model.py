"""Writing the MLflow model."""

import tempfile
import warnings
from pathlib import Path, PureWindowsPath

from textcnn.runtime.folder import read_model

_LABEL_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}


def save_pyfunc(model_folder: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types.schema import Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

    from textcnn.export.bundle import copy_source, requirements

    model = read_model(model_folder, trust_code=True)  # The caller has trained it, or trusts it.
    label_type = DataType[_LABEL_TYPES[type(model.classes[0])]]
    answer = ColSpec(label_type if model.task.exclusive else Array(label_type), model.task.answer_key)
    outputs = [answer, ColSpec("double", "probability")]
    if model.policy:
        outputs.append(ColSpec("string", "reason"))
    params = ParamSchema([ParamSpec("threshold", "double", 0.0), ParamSpec("top_k", "long", 0)])
    runtime = "torch" if model.needs_torch else "numba"
    # MLflow asks for an input example, and would then load the model to try it: seconds for every run.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=UserWarning):
        package = copy_source(Path(folder))
        mlflow.pyfunc.save_model(
            str(target),
            loader_module=f"{package.name}.runtime.pyfunc",
            data_path=str(model_folder),
            code_paths=[str(package)],
            pip_requirements=requirements(model, "mlflow-skinny", "pandas", "safetensors", runtime),
            # No input schema: under one, MLflow hands over a table's first column, whatever it is.
            signature=ModelSignature(None, Schema(list(outputs)), params),
        )
    # MLflow joins this path as the machine does, and Linux cannot follow one from Windows.
    description = Model.load(target)
    flavor = description.flavors[mlflow.pyfunc.FLAVOR_NAME]
    flavor["data"] = PureWindowsPath(flavor["data"]).as_posix()
    description.save(str(target / "MLmodel"))
