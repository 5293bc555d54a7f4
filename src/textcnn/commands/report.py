"""`textcnn report`: an experiment's MLflow runs as tables and plots."""

from argparse import Namespace
from pathlib import Path

from textcnn.config.overrides import slug
from textcnn.studies.report import report_experiment
from textcnn.studies.tables import as_text


def run(arguments: Namespace) -> None:
    output = arguments.output or Path("outputs", f"report-{slug(arguments.experiment)}")
    print(*map(as_text, report_experiment(arguments.experiment, arguments.metric, output)), sep="\n\n")
