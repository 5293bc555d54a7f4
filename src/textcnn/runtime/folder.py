"""The model folder: `model.json`, `vocabulary.json` and `weights.safetensors`."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .errors import UserError, require
from .settings import CharCNNSettings, Layer, TextCNNSettings, TokenizerSettings

FORMAT_VERSION = 2  # Version 1 lacks only keys that have defaults.
DESCRIPTION, VOCABULARY, WEIGHTS = FILES = ("model.json", "vocabulary.json", "weights.safetensors")


@dataclass(frozen=True)
class SavedModel:
    classes: list[str]
    tokenizer: TokenizerSettings
    words: list[str]  # of the ids from 1, commonest first
    network: TextCNNSettings | CharCNNSettings
    weights: dict[str, np.ndarray]
    thresholds: list[float] | None = None  # A multi-label model has one for each class.
    columns: Sequence[str] = ()  # that the user named for the text, in the training file


def write_model(model: SavedModel, folder: Path) -> None:
    contents = {
        VOCABULARY: json.dumps(model.words, ensure_ascii=False).encode(),
        WEIGHTS: safetensors.numpy.save(model.weights),
    }
    description: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "classes": model.classes,
        "thresholds": model.thresholds,
        "columns": list(model.columns),
        "tokenizer": asdict(model.tokenizer),
        "network": asdict(model.network),
    }
    checksums = {name: zlib.crc32(content) for name, content in contents.items()}
    description["crc32"] = {DESCRIPTION: _checksum(description), **checksums}
    contents[DESCRIPTION] = json.dumps(description, ensure_ascii=False, indent=2).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def read_model(folder: Path) -> SavedModel:
    folder = folder.expanduser()
    if (folder / "model" / DESCRIPTION).is_file():  # A run's folder will do.
        folder /= "model"
    require(folder.is_dir(), f"There is no model folder {folder}")
    require((folder / DESCRIPTION).is_file(), f"{folder} is not a model folder: it has no {DESCRIPTION}.")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version = int(description["format_version"])
        checksums = dict(description.pop("crc32", {}))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(_damaged(folder, DESCRIPTION)) from error
    require(
        version <= FORMAT_VERSION,
        f"The model in {folder} has format version {version}, newer than this textcnn's {FORMAT_VERSION}. "
        "Upgrade textcnn.",
    )
    # The kernels check no bounds, so even the description must be as it was written.
    require(checksums.get(DESCRIPTION) == _checksum(description), _damaged(folder, DESCRIPTION))

    def verified(name: str) -> bytes:
        content = (folder / name).read_bytes() if (folder / name).is_file() else b""
        require(checksums.get(name) == zlib.crc32(content), _damaged(folder, name))
        return content

    return SavedModel(
        description["classes"],
        TokenizerSettings(**description["tokenizer"]),
        json.loads(verified(VOCABULARY)),
        _network(description["network"]),
        safetensors.numpy.load(verified(WEIGHTS)),
        description["thresholds"],
        description["columns"],
    )


def _network(described: dict[str, Any]) -> TextCNNSettings | CharCNNSettings:
    values: dict[str, Any] = {key: tuple(value) if type(value) is list else value for key, value in described.items()}
    if values["name"] == "textcnn":
        return TextCNNSettings(**values)
    values["layers"] = tuple(Layer(**layer) for layer in values["layers"])
    return CharCNNSettings(**values)


def _checksum(description: dict[str, Any]) -> int:
    """Of the values and not the bytes, since git may change a file's line ends."""
    return zlib.crc32(json.dumps(description, sort_keys=True).encode())


def _damaged(folder: Path, name: str) -> str:
    return f"The model in {folder} is damaged: {name} is missing or altered. Copy the folder again."
