"""Where config files are looked for. It imports no library, so that `--help` is quick."""

import os
from collections import defaultdict
from pathlib import Path

from textcnn.runtime.errors import require

Folder = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parents[1]
PROJECT_MARKER = Path("conf/.textcnn")  # Tells a textcnn project's conf/ from another program's.


def shipped(name: str) -> Path:
    """A file or folder of the checkout's root. A wheel holds a copy; an editable install reads the checkout's."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parents[1] / name


def conf_folder() -> Path:
    return shipped("conf")


def search_folders(config_dir: Folder | None = None, config_path: Folder | None = None) -> dict[str, Path]:
    """In the order that they are searched, under the names that `--info searchpath` shows."""
    project = PROJECT_MARKER.parent if PROJECT_MARKER.exists() else None
    named = {"project": config_path or project, "main": conf_folder(), "command-line": config_dir}
    folders = {name: Path(folder).expanduser().resolve() for name, folder in named.items() if folder}
    for folder in folders.values():
        require(folder.is_dir(), f"There is no config folder {folder}")
    return folders


def group_options(folders: dict[str, Path]) -> dict[str, list[str]]:
    options = defaultdict(set)
    for folder in folders.values():
        for file in folder.glob("*/*.yaml"):
            options[file.parent.name].add(file.stem)
    return {group: sorted(options[group]) for group in sorted(options)}
