"""Telling whether earlier work is of this very run."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import textcnn
from textcnn.config.schema import Settings, TrackingSettings, TuneSettings
from textcnn.data.download import sha256
from textcnn.data.sources import local_files
from textcnn.files import whole_folder
from textcnn.vectors.tables import vector_files


def identity(settings: Settings, inputs: Iterable[Path]) -> str:
    """A digest of all that decides the weights: the config, the data and the code."""
    sources = sorted(Path(textcnn.__file__).parent.rglob("*.py"))
    config = replace(settings, output=None, tracking=TrackingSettings(), tune=TuneSettings())
    return hashlib.sha256(repr((config, [sha256(path) for path in (*inputs, *sources)])).encode()).hexdigest()


def keep_only_if_same(folder: Path, digest: str) -> None:
    """Empty the folder, unless it was made for this digest."""
    marker = folder / "identity"
    if not (marker.exists() and marker.read_bytes() == digest.encode()):
        with whole_folder(folder) as fresh:
            (fresh / marker.name).write_bytes(digest.encode())


def local_inputs(settings: Settings) -> list[Path]:
    """The files and folders that the config names, and that no checksum in it pins."""
    paths = list(local_files(settings.dataset).values())
    if settings.dataset.name == "hub" and (folder := Path(str(settings.dataset.path)).expanduser()).is_dir():
        paths.append(folder)
    tables = settings.vectors.tables if settings.vectors else ()
    return paths + [path for table in tables if table.path for path in vector_files(table)]
