"""Saving a model from Python."""

import os
from pathlib import Path

from textcnn.files import whole_folder
from textcnn.runtime.errors import require
from textcnn.runtime.folder import write_model
from textcnn.runtime.model import SavedModel


def check_new_folder(folder: str | os.PathLike[str]) -> Path:
    target = Path(folder).expanduser().resolve()
    require(not target.is_file() and not any(target.glob("*")), f"{folder} exists. Name a new folder.")
    return target


def save_model(model: SavedModel, folder: str | os.PathLike[str]) -> None:
    """Into a new or empty folder, which appears whole or not at all."""
    with whole_folder(check_new_folder(folder)) as fresh:
        write_model(model, fresh)
