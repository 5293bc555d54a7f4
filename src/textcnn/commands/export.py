"""`textcnn export`: ONNX, with all that it takes to start from raw text, or an MLflow model."""

from argparse import Namespace

from textcnn.export.files import export_mlflow, export_onnx
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor


def run(arguments: Namespace) -> None:
    model = Predictor(read_model(arguments.model, arguments.trust_code))
    export = export_mlflow if arguments.mlflow else export_onnx
    print(*export(model, arguments.output), sep="\n")
