"""`textcnn evaluate`: scores a model on a labelled file, alone or against an older model."""

import json
import sys
from argparse import Namespace

from textcnn.commands.options import labelled_file
from textcnn.evaluation.files import compare_file, evaluate_file
from textcnn.runs.output import EVALUATION_FILES, check_output
from textcnn.runtime.errors import require

FAILING_STATUS = {"worse": 3, "too_few_rows": 4}  # 1 is an error, and 2 a mistake in the arguments.


def run(arguments: Namespace) -> None:
    require(arguments.against or not arguments.fail_if_worse, "--fail-if-worse needs --against OLD.")
    require(arguments.against or not arguments.rename, "--rename needs --against OLD.")
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    file = labelled_file(arguments)
    if arguments.against:
        report = compare_file(arguments.model, arguments.against, file, arguments.rename, arguments.trust_code)
    else:
        report = evaluate_file(arguments.model, file, arguments.trust_code)
    report.log()
    if arguments.output:
        report.save(arguments.output)
    print(json.dumps(report.metrics, indent=2))
    if report.gate and arguments.fail_if_worse and report.gate.verdict in FAILING_STATUS:
        sys.exit(FAILING_STATUS[report.gate.verdict])
