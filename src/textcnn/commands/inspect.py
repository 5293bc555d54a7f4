"""`textcnn inspect`: what training would make of a file."""

import json
from argparse import Namespace

from textcnn.config.compose import Loader
from textcnn.curation.inspection import inspect_dataset


def run(arguments: Namespace) -> None:
    loader = Loader(arguments.config_dir, arguments.config_name, arguments.config_path)
    inspection = inspect_dataset(loader.settings(loader.parse([arguments.file, *arguments.overrides])))
    print(json.dumps(inspection.facts, ensure_ascii=False, indent=2) if arguments.json else inspection)
