"""`--help` for the commands that compose a config: their options, and those of each config group."""

from argparse import Namespace
from textwrap import fill

from textcnn.config.folders import group_options, search_folders


def run(arguments: Namespace) -> None:
    print(arguments.parser.format_help())
    print("config groups (choose with group=option):")
    for group, options in group_options(search_folders(arguments.config_dir, arguments.config_path)).items():
        print(fill(f"{group}: {', '.join(options)}", 100, initial_indent="  ", subsequent_indent="      "))
