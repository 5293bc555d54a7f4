"""`textcnn suggest`: the rows of a pool that are most worth labelling, as a file to fill in and train on."""

from argparse import Namespace

from textcnn.commands.options import command_flag, read_options
from textcnn.curation.suggest_sheet import suggest_file
from textcnn.data.files.table import ReadOptions
from textcnn.evaluation.files import LabelledFile
from textcnn.runtime.errors import require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor


def run(arguments: Namespace) -> None:
    require(arguments.rows >= 1, "-n must be at least 1.")
    require(arguments.labelled or not arguments.label, "--label names a column of the --labelled file. Give that too.")
    model = Predictor(read_model(arguments.model, arguments.trust_code))
    labelled_options = ReadOptions(label=arguments.label or (), override=command_flag)
    labelled = arguments.labelled and LabelledFile(arguments.labelled, labelled_options, arguments.label_separator)
    options = read_options(arguments, model.columns)
    suggest_file(model, arguments.pool, options, arguments.rows, arguments.output, labelled, arguments.exclude)
