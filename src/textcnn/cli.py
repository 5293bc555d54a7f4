"""The command line's arguments. `commands.py` acts on them."""

import argparse
import os
import re
import sys
from pathlib import Path

from textcnn import commands, console
from textcnn.runtime.errors import naming_the_install

_TRAIN_EXAMPLES = """examples:
  textcnn train                                  the shipped sample
  textcnn train reviews.csv output=out           your own file
  textcnn train experiment=kim2014 dataset=trec  a paper's recipe
  textcnn train -m dataset=mr seed=1,2,3         a sweep
  textcnn train --from out seed=1                a finished run, with another seed"""
_DATA_ARGUMENT = re.compile(r"(dataset\.(?:\w*path|unlabelled)=)?(.*)", re.DOTALL)
_HELP_LISTS_GROUPS = ("train", "tune")
_INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def build_parser() -> argparse.ArgumentParser:
    return _parsers()[0]


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """That of the program, and that of each command."""
    parser = argparse.ArgumentParser("textcnn", description="Convolutional text classifiers for any language.")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, (summary, add_arguments) in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        add_help = name not in _HELP_LISTS_GROUPS
        add_arguments(subparsers.add_parser(name, help=summary, description=description, add_help=add_help))
    return parser, subparsers.choices


def main() -> None:
    parser, by_name = _parsers()
    name, *rest = sys.argv[1:] or ["--help"]
    if name not in by_name:
        parser.parse_args([name])  # Prints the help or the error, and exits.
    arguments = by_name[name].parse_intermixed_args(rest)  # An option may stand between overrides.
    if getattr(arguments, "help", False):
        name = "help_with_groups"
    if name in ("predict", "serve"):  # They run a process on each core. NumPy reads this on import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with console.command(), naming_the_install():
        if name in ("train", "tune", "inspect", "audit"):
            _save_pipes(arguments)
        getattr(commands, name)(arguments)


def _save_pipes(arguments: argparse.Namespace) -> None:
    """A run hashes its files before it reads them, and may do so in several processes. So they get a pipe's copy."""
    from textcnn.data.files.formats import is_pipe, on_disk

    def saved(argument: str) -> str:
        key, path = _DATA_ARGUMENT.fullmatch(argument).groups("")  # type: ignore[union-attr]
        if "=" in path or not is_pipe(Path(path)):
            return argument
        copy = f"{key}{on_disk(Path(path))}"
        sys.argv[:] = [copy if word == argument else word for word in sys.argv]  # Lightning starts its ranks with it.
        return copy

    arguments.overrides = list(map(saved, arguments.overrides))
    if "file" in arguments:
        arguments.file = saved(arguments.file)


def _train(parser: argparse.ArgumentParser) -> None:
    parser.usage = "textcnn train [FILE] [OVERRIDE ...] [options]"
    parser.epilog, parser.formatter_class = _TRAIN_EXAMPLES, argparse.RawDescriptionHelpFormatter
    _help_with_groups(parser)
    parser.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="group=option, key=value, +key=value or ~key")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values separated by commas")
    parser.add_argument("--from", dest="from_run", type=Path, metavar="RUN", help="start from a finished run's config")
    parser.add_argument("--config", action="store_true", help="print the checked settings, and do not train")
    hydra = _config_options(parser)
    hydra.add_argument("-c", "--cfg", choices=("job", "hydra", "all"), help="print the config as Hydra composed it")
    hydra.add_argument("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    hydra.add_argument("-p", "--package", metavar="KEY", help="with --cfg: print only this part")
    hydra.add_argument(
        "-i", "--info", nargs="?", const="all", choices=_INFO_TOPICS, metavar="TOPIC", help=", ".join(_INFO_TOPICS)
    )
    hydra.add_argument("--hydra-help", action="store_true", help="list Hydra's own groups, such as its launchers")


def _predict(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("file", nargs="?", metavar="FILE", help="a table, a text a line, a folder, or - for stdin")
    parser.add_argument("--text", action="append", metavar="T", help="a text; may be repeated")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a .jsonl, .csv or .parquet file; .gz or .zst compresses"
    )
    parser.add_argument("--explain", action="store_true", help="show the phrases that drove each prediction")
    parser.add_argument("--top-k", type=int, metavar="K", help="also list the K likeliest labels")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes for a large input; by default, one a core")
    parser.add_argument("--threshold", type=float, default=0, metavar="P", help="give no label below this probability")
    parser.add_argument("--column", action="append", metavar="NAME", help="the text column; repeat to join several")
    _file_options(parser)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="labelled texts")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="also write predictions and a report")
    parser.add_argument("--against", type=Path, metavar="OLD", help="compare with an older model, row by row")
    parser.add_argument(
        "--rename", action="append", default=[], metavar="OLD=NEW", help="a class's two names; may be repeated"
    )
    parser.add_argument("--fail-if-worse", action="store_true", help="exit with 3 if worse, and 4 on too few rows")
    _labelled_file_options(parser)


def _labelled_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--column", action="append", metavar="NAME", help="the text column; repeat to join several")
    parser.add_argument(
        "--label", action="append", metavar="NAME", help="the label column; repeat for columns of 0 and 1"
    )
    parser.add_argument("--label-separator", metavar="S", help="the separator between labels")
    parser.add_argument("--no-merge-labels", action="store_true", help="keep apart labels that differ only in case")
    _file_options(parser)


def _calibrate(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help="labelled texts that the model was not trained on")
    parser.add_argument(
        "--precision", type=float, required=True, metavar="P", help="the share of answers that must be right, as 0.98"
    )
    parser.add_argument("--off-topic", type=Path, metavar="FILE", help="texts that belong to no class")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NEW_MODEL", help="a new folder")
    _labelled_file_options(parser)


def _inspect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="labelled texts")
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="OVERRIDE", help="as for train: dataset.test_path=..."
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    _config_options(parser)


def _audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="labelled texts")
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="OVERRIDE", help="as for train, and protocol.folds=N"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="the ranked rows")
    _config_options(parser)


def _suggest(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("pool", type=Path, metavar="POOL", help="texts without labels: a table, or a text a line")
    parser.add_argument("-n", "--rows", type=int, default=100, metavar="N", help="how many to pick; by default, 100")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="the rows to label")
    parser.add_argument(
        "--labelled", type=Path, metavar="FILE", help="your training rows: not picked again, and added below the picks"
    )
    parser.add_argument(
        "--label", action="append", metavar="NAME", help="that file's label column; repeat for columns of 0 and 1"
    )
    parser.add_argument("--label-separator", metavar="S", help="the separator between that file's labels")
    parser.add_argument(
        "--exclude", action="append", type=Path, default=[], metavar="FILE", help="texts not to pick, such as test rows"
    )
    parser.add_argument("--column", action="append", metavar="NAME", help="the text column; repeat to join several")
    _file_options(parser)


def _tune(parser: argparse.ArgumentParser) -> None:
    parser.usage = "textcnn tune [FILE] [OVERRIDE ...] [options]"
    _help_with_groups(parser)
    parser.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="as for train, and tune.minutes=N")
    _config_options(parser)


def _init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="by default, this folder")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="what the runs had as tracking.experiment")
    parser.add_argument(
        "--metric", default="accuracy", metavar="NAME", help="a key of metrics.json: macro_f1, validation_accuracy, ..."
    )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="by default, under outputs/")


def _export(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument(
        "output", type=Path, metavar="OUT.onnx", help="the vocabulary, labels and an example go beside it"
    )
    parser.add_argument("--mlflow", action="store_true", help="write an MLflow model instead; OUT is then a new folder")


def _serve(parser: argparse.ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("--host", default="127.0.0.1", help="by default, only this machine can connect")
    parser.add_argument("--port", type=int, default=8000, help="by default 8000; 0 takes any free one")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes, each with the whole model")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a DNS name that clients use; may be repeated"
    )
    parser.add_argument("--max-body-mb", type=float, default=4, metavar="MB", help="a request's limit; by default 4")


def _ui(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="if it is taken, a free one is used")


def _help_with_groups(parser: argparse.ArgumentParser) -> None:
    """It waits until all the arguments are parsed, since --config-dir adds options to the groups."""
    parser.add_argument("-h", "--help", action="store_true", help="show this help, and each config group's options")
    parser.set_defaults(parser=parser)


def _config_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    hydra = parser.add_argument_group("Hydra's options")
    hydra.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of further config files")
    hydra.add_argument("-cp", "--config-path", metavar="DIR", help="a folder that is searched before textcnn's own")
    hydra.add_argument("-cn", "--config-name", metavar="NAME", help="the primary config, in place of config.yaml")
    return hydra


def _model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model folder")
    parser.add_argument("--trust-code", action="store_true", help="import the classes of your own that the model names")


def _file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("lines", "jsonl", "csv"), help="the input's format, as of a table on standard input"
    )
    parser.add_argument("--encoding", metavar="NAME", help="the input's encoding")
    parser.add_argument("--separator", metavar="C", help="the character between cells")
    parser.add_argument("--quoting", action=argparse.BooleanOptionalAction, help="whether quote marks enclose cells")
    parser.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns"
    )
    parser.add_argument("--sheet", metavar="NAME", help="a workbook's sheet")


_COMMANDS = {
    "train": ("train and score a model", _train),
    "predict": ("label texts with a trained model", _predict),
    "evaluate": ("score a model on a labelled file", _evaluate),
    "calibrate": ("make a model abstain, so that its answers reach a precision", _calibrate),
    "inspect": ("show what training would make of a file", _inspect),
    "audit": ("rank a file's rows by how likely their label is wrong", _audit),
    "suggest": ("pick the texts that are most worth labelling", _suggest),
    "tune": ("search for better settings, and train with them", _tune),
    "init": ("set up a DVC pipeline and its config in your own repository", _init),
    "report": ("compare the settings of an experiment", _report),
    "export": ("write a model for onnxruntime or MLflow", _export),
    "serve": ("answer requests over HTTP, with a page to try the model on", _serve),
    "ui": ("browse and compare runs", _ui),
}
