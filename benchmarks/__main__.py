"""Prints a Markdown table for each benchmark named, or for all of them."""

import argparse
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from textcnn.runtime.cores import usable_cores

WITH_MODELS = ("prediction", "interfaces", "commands", "serving")
BENCHMARKS = (*WITH_MODELS, "training", "kim_epoch", "char_cnn", "scale", "recipe", "pool")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument(
        "--models", type=Path, metavar="DIR", help="keep the models that prediction needs, and reuse them"
    )
    arguments = parser.parse_args()
    names = arguments.names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}")
    print(f"{platform.system()} {platform.machine()}, {usable_cores()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as temporary:
        models = (arguments.models or Path(temporary)).resolve()
        for name in names:
            measure = import_module(f"benchmarks.{name}").measure
            header, *rows = measure(models) if name in WITH_MODELS else measure()
            print(f"\n## {name}\n")
            for row in (header, ["---"] * len(header), *rows):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
