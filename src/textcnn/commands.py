"""Each command checks its options, calls the library and prints. It imports only what it needs, so as to start soon."""

import json
import logging
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from textcnn.runtime.errors import require

if TYPE_CHECKING:
    from textcnn.config.compose import Loader
    from textcnn.data.files.table import ReadOptions
    from textcnn.evaluation.files import LabelledFile
    from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

FAILING_STATUS = {"worse": 3, "too_few_rows": 4}  # 1 is an error, and 2 a mistake in the arguments.


def train(arguments: Namespace) -> None:
    from textcnn.config.saved import store_run_config
    from textcnn.experiments.train import launch

    require(not (arguments.from_run and arguments.config_name), "Give either --from or --config-name, not both.")
    require(arguments.cfg or not (arguments.resolve or arguments.package), "--resolve and --package go with --cfg.")
    require(
        not (arguments.multirun and (arguments.cfg or arguments.info)),
        "--cfg and --info show one config. To see each job of a sweep, use -m with --config.",
    )
    if arguments.from_run:
        arguments.config_name = store_run_config(arguments.from_run)
    flags = [f"--{name}={value}" for name in ("cfg", "package", "info") if (value := getattr(arguments, name))]
    flags += ["--resolve"] * arguments.resolve + ["--hydra-help"] * arguments.hydra_help
    launch(_loader(arguments), arguments.overrides, flags, arguments.multirun, arguments.config, arguments.from_run)


def tune(arguments: Namespace) -> None:
    from textcnn.experiments.tune import tune_and_train

    tune_and_train(_loader(arguments), arguments.overrides)


def help_with_groups(arguments: Namespace) -> None:
    from textcnn.config.folders import group_options, search_folders

    print(arguments.parser.format_help())
    print("config groups (choose with group=option):")
    for group, options in group_options(search_folders(arguments.config_dir, arguments.config_path)).items():
        print(fill(f"{group}: {', '.join(options)}", 100, initial_indent="  ", subsequent_indent="      "))


def predict(arguments: Namespace) -> None:
    from textcnn.batch.answers import Answerer
    from textcnn.batch.predict import predict_file

    texts, file = arguments.text, arguments.file
    require(bool(texts) != bool(file), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1.")
    require(0 <= arguments.threshold <= 1, "--threshold is a probability, from 0 to 1.")
    model = _model(arguments)
    answerer = Answerer(model, arguments.top_k, arguments.threshold, arguments.explain)
    options = replace(_read_options(arguments), expected=model.columns)
    predict_file(answerer, texts or Path(file), arguments.output, options, arguments.jobs)


def evaluate(arguments: Namespace) -> None:
    from textcnn.evaluation.files import compare_file, evaluate_file
    from textcnn.runs.output import EVALUATION_FILES, check_output

    require(arguments.against or not arguments.fail_if_worse, "--fail-if-worse needs --against OLD.")
    require(arguments.against or not arguments.rename, "--rename needs --against OLD.")
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    file = _labelled_file(arguments)
    if arguments.against:
        result = compare_file(arguments.model, arguments.against, file, arguments.rename, arguments.trust_code)
    else:
        result = evaluate_file(arguments.model, file, arguments.trust_code)
    result.log()
    if arguments.output:
        result.save(arguments.output)
    print(json.dumps(result.metrics, indent=2))
    if result.gate and arguments.fail_if_worse and result.gate.verdict in FAILING_STATUS:
        sys.exit(FAILING_STATUS[result.gate.verdict])


def calibrate(arguments: Namespace) -> None:
    from textcnn.abstention import calibrate_rows
    from textcnn.curation.sheets import read_texts
    from textcnn.runtime.folder import check_new_folder, save_model

    check_new_folder(arguments.output)
    file = _labelled_file(arguments)
    model = file.read_model(arguments.model, arguments.trust_code)
    rows, off_topic = file.rows(model), []
    if arguments.off_topic:
        off_topic = read_texts(arguments.off_topic, arguments.column or model.columns, _flag)
        require(off_topic, f"--off-topic {arguments.off_topic} has no texts.")
    model, summary = calibrate_rows(model, rows, arguments.precision, off_topic)
    save_model(model, arguments.output)
    print(json.dumps(summary, indent=2))


def inspect(arguments: Namespace) -> None:
    from textcnn.curation.inspection import inspect_dataset

    loader = _loader(arguments)
    inspection = inspect_dataset(loader.settings(loader.parse([arguments.file, *arguments.overrides])))
    print(json.dumps(inspection.facts, ensure_ascii=False, indent=2) if arguments.json else inspection)


def audit(arguments: Namespace) -> None:
    from textcnn.config.parameters import audit_settings
    from textcnn.curation.audit_sheet import audit_file

    audit_file(audit_settings([arguments.file, *arguments.overrides], _loader(arguments)), arguments.output)


def suggest(arguments: Namespace) -> None:
    from textcnn.curation.suggest_sheet import suggest_file
    from textcnn.data.files.table import ReadOptions
    from textcnn.evaluation.files import LabelledFile

    require(arguments.rows >= 1, "-n must be at least 1.")
    require(arguments.labelled or not arguments.label, "--label names a column of the --labelled file. Give that too.")
    model = _model(arguments)
    labelled_options = ReadOptions(label=arguments.label or (), override=_flag)
    labelled = arguments.labelled and LabelledFile(arguments.labelled, labelled_options, arguments.label_separator)
    options = replace(_read_options(arguments), expected=model.columns)
    suggest_file(model, arguments.pool, options, arguments.rows, arguments.output, labelled, arguments.exclude)


def init(arguments: Namespace) -> None:
    from textcnn.stages.project import init_project

    init_project(arguments.folder.expanduser())


def report(arguments: Namespace) -> None:
    from textcnn.config.overrides import slug
    from textcnn.studies.report import report_experiment
    from textcnn.studies.tables import as_text

    output = arguments.output or Path("outputs", f"report-{slug(arguments.experiment)}")
    print(*map(as_text, report_experiment(arguments.experiment, arguments.metric, output)), sep="\n\n")


def export(arguments: Namespace) -> None:
    from textcnn.export.files import export_mlflow, export_onnx

    write = export_mlflow if arguments.mlflow else export_onnx
    print(*write(_model(arguments), arguments.output), sep="\n")


def serve(arguments: Namespace) -> None:
    from textcnn.serving import server

    def announce(address: str) -> None:
        print(address, flush=True)
        log.info("Serving %s. Ctrl-C stops it.", arguments.model)

    require(0 <= arguments.port < 2**16, "--port must be from 0 to 65535.")
    require(arguments.workers >= 1, "--workers must be at least 1.")
    require(0 < arguments.max_body_mb <= 1000, "--max-body-mb must be above 0, and at most 1000.")
    model, limit = _model(arguments).saved, round(arguments.max_body_mb * 1e6)
    server.serve(model, arguments.host, arguments.port, arguments.workers, limit, arguments.allow_host, announce)


def ui(arguments: Namespace) -> None:
    from textcnn.tracking.ui import open_ui

    require(0 <= arguments.port < 2**16, "--port must be from 0 to 65535.")
    open_ui(arguments.port)


def _model(arguments: Namespace) -> "Predictor":
    """Unlike `load`, it leaves the kernels until an input is large enough for them."""
    from textcnn.runtime.folder import read_model
    from textcnn.runtime.predictor import Predictor

    return Predictor(read_model(arguments.model, arguments.trust_code))


def _loader(arguments: Namespace) -> "Loader":
    from textcnn.config.compose import Loader

    return Loader(arguments.config_dir, arguments.config_name, arguments.config_path)


def _read_options(arguments: Namespace) -> "ReadOptions":
    from textcnn.data.files.table import ReadOptions

    given = {
        name: getattr(arguments, name) for name in ("format", "encoding", "separator", "quoting", "header", "sheet")
    }
    return ReadOptions(**given, text=arguments.column or (), override=_flag)


def _labelled_file(arguments: Namespace) -> "LabelledFile":
    from textcnn.evaluation.files import LabelledFile

    options = replace(_read_options(arguments), label=arguments.label or ())
    return LabelledFile(arguments.file, options, arguments.label_separator, not arguments.no_merge_labels)


def _flag(key: str, value: str | bool | list[str]) -> str:
    """The flag that stands for a key of `dataset`, as it is typed in a shell."""
    name = "column" if key == "text" else key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    values = value if isinstance(value, list) else [value]
    return shlex.join(f"--{name}={item}" for item in values)
