"""`textcnn calibrate`: writes a copy of a model that answers only where it is precise enough."""

import json
from argparse import Namespace

from textcnn.abstention import calibrate_rows
from textcnn.commands.options import command_flag, labelled_file
from textcnn.curation.sheets import read_texts
from textcnn.runtime.errors import require
from textcnn.runtime.folder import check_new_folder, save_model


def run(arguments: Namespace) -> None:
    check_new_folder(arguments.output)
    file = labelled_file(arguments)
    model = file.read_model(arguments.model, arguments.trust_code)
    rows, off_topic = file.rows(model), []
    if arguments.off_topic:
        off_topic = read_texts(arguments.off_topic, arguments.column or model.columns, command_flag)
        require(off_topic, f"--off-topic {arguments.off_topic} has no texts.")
    model, summary = calibrate_rows(model, rows, arguments.precision, off_topic)
    save_model(model, arguments.output)
    print(json.dumps(summary, indent=2))
