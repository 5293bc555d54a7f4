"""Where config files are looked for. It imports no library, so that `--help` is quick."""

import hashlib
import logging
import os
import re
from collections import defaultdict
from pathlib import Path

from textcnn.runtime.errors import require

log = logging.getLogger(__name__)

Folder = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parents[1]
PROJECT_MARKER = Path("conf/.textcnn")  # Tells a textcnn project's conf/ from another program's.


def shipped(name: str) -> Path:
    """A file or folder of the checkout's root. A wheel holds a copy; an editable install reads the checkout's."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parents[1] / name


def conf_folder() -> Path:
    return shipped("conf")


def shipped_checksums() -> dict[str, str]:
    """Of textcnn's own config files, by their paths within `conf/`."""
    files = sorted(conf_folder().rglob("*.yaml"))
    return {file.relative_to(conf_folder()).as_posix(): checksum(file) for file in files}


def copied_checksums() -> dict[str, str]:
    """Of the same files when `textcnn init` last copied them. A checkout's own marker has none."""
    marker = PROJECT_MARKER.read_text("utf-8") if PROJECT_MARKER.exists() else ""
    return {name: digest for digest, name in re.findall(r"^(\w+)  (.+)$", marker, re.MULTILINE)}


def checksum(file: Path) -> str:
    """Whatever line ends git has given the file."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def warn_if_copy_is_outdated() -> None:
    copied = copied_checksums()
    if copied and copied != shipped_checksums():
        log.warning(
            "conf/ has the defaults of another version of textcnn, and they stay in force. "
            "`textcnn init` updates the files that you have not edited."
        )


def search_folders(config_dir: Folder | None = None, config_path: Folder | None = None) -> dict[str, Path]:
    """In the order that they are searched, under the names that `--info searchpath` shows for all but the first."""
    project = PROJECT_MARKER.parent if PROJECT_MARKER.exists() else None
    named = {"project": config_path or project, "textcnn": conf_folder(), "command-line": config_dir}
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
