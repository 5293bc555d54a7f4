"""The command line. Each command imports what it needs only when it runs."""

import argparse
import sys
from pathlib import Path

from textcnn import console

_TRAIN_EXAMPLES = """examples:
  textcnn train                                  the shipped sample
  textcnn train reviews.csv output=out           your own file
  textcnn train experiment=kim2014 dataset=trec  a paper's recipe
  textcnn train -m dataset=mr seed=1,2,3         a sweep

config groups: dataset, tokenizer, embedding, vectors, model, augment, protocol, optimizer,
trainer, tracking, experiment. --config prints every key."""


def main() -> None:
    parser, commands = _parser()
    name, *rest = sys.argv[1:] or ["--help"]
    if name not in commands:
        parser.parse_args([name])  # Prints the help or the error, and exits.
    arguments = commands[name].parse_intermixed_args(rest)  # An option may stand between overrides.
    with console.command():
        arguments.run(arguments)


def _parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser("textcnn", description="Convolutional text classifiers for English and Chinese.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    train = commands.add_parser(
        "train",
        help="train and score a model",
        usage="textcnn train [FILE] [OVERRIDE ...] [-m] [--config]",
        epilog=_TRAIN_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    train.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="group=option or group.key=value")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep over values separated by commas")
    train.add_argument("--config", action="store_true", help="print the config, and do not train")
    train.set_defaults(run=_train)

    predict = commands.add_parser("predict", help="label texts with a trained model")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a model folder")
    predict.add_argument("file", nargs="?", metavar="FILE", help="a table, a text a line, or - for standard input")
    predict.add_argument("--text", action="append", metavar="T", help="a text; may be repeated")
    predict.add_argument("-o", "--output", type=Path, metavar="OUT", help="write a .jsonl or .csv file")
    predict.add_argument("--column", metavar="NAME", help="the table's text column")
    predict.add_argument("--encoding", metavar="NAME", help="the input's encoding")
    predict.set_defaults(run=_predict)

    ui = commands.add_parser("ui", help="browse and compare runs in MLflow")
    ui.add_argument("--port", type=int, default=5000, help="if it is taken, a free one is used")
    ui.set_defaults(run=_ui)
    return parser, commands.choices


def _train(arguments: argparse.Namespace) -> None:
    from textcnn.commands.train import train

    train(arguments.overrides, arguments.multirun, arguments.config)


def _predict(arguments: argparse.Namespace) -> None:
    from textcnn.commands.predict import predict

    predict(arguments)


def _ui(arguments: argparse.Namespace) -> None:
    from textcnn.commands.ui import serve

    serve(arguments.port)
