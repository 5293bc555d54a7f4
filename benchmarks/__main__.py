"""Prints a Markdown table for each benchmark named, or for all of them."""

import argparse
import os
import platform
from importlib import import_module

BENCHMARKS = ("training", "kim_epoch", "char_cnn", "prediction", "startup", "scale", "recipe")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        header, *rows = import_module(f"benchmarks.{name}").measure()
        print(f"\n## {name}\n")
        for row in (header, ["---"] * len(header), *rows):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
