"""The model folder: `model.json`, `vocabulary.json`, `weights.safetensors` and `NOTICE`."""

import json
import os
import tempfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy

from .errors import UserError, require
from .files import whole_folder
from .model import Policy, SavedModel
from .plugins import check_trust
from .registry import family_of
from .scope import Scope
from .seen import SeenTexts
from .settings import TokenizerSettings
from .weights import NGramWeights, OutputLayer, Rounding, WordTable

FORMAT_VERSION = 5
DESCRIPTION, VOCABULARY, WEIGHTS, NOTICE = FILES = ("model.json", "vocabulary.json", "weights.safetensors", "NOTICE")


def write_model(model: SavedModel, folder: Path) -> None:
    contents = {
        VOCABULARY: json.dumps(model.words, ensure_ascii=False).encode(),
        WEIGHTS: safetensors.numpy.save(model.to_tensors()),
    }
    description: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "classes": list(model.classes),
        "thresholds": model.thresholds,
        "priors": model.priors,
        "policy": model.policy and asdict(model.policy),
        "columns": list(model.columns),
        "label_columns": list(model.label_columns),
        "tokenizer": asdict(model.tokenizer),
        "network": asdict(model.network),
    }
    description = json.loads(json.dumps(description))  # The checksum is of the values as they will be read.
    checksums = {name: zlib.crc32(content) for name, content in contents.items()}
    description["crc32"] = {DESCRIPTION: _checksum(description), **checksums}
    contents[DESCRIPTION] = json.dumps(description, ensure_ascii=False, indent=2).encode()
    if model.notice:  # It has no checksum, so that people can add their own credits.
        contents[NOTICE] = model.notice.encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def save_model(model: SavedModel, folder: str | os.PathLike[str]) -> None:
    """To a new or empty folder, or in place of a model. No other file is touched, and a failure changes nothing."""
    target = Path(folder).expanduser().resolve()
    if not target.exists():
        with whole_folder(target) as fresh:
            write_model(model, fresh)
        return
    holds_model = all((target / name).is_file() for name in (DESCRIPTION, VOCABULARY, WEIGHTS))
    is_empty = target.is_dir() and not any(target.glob("[!.]*"))
    require(holds_model or is_empty, f"{folder} exists, and is not a model folder. Name a new folder.")
    with tempfile.TemporaryDirectory(prefix=".", dir=target) as temporary:
        write_model(model, Path(temporary))
        (target / NOTICE).unlink(missing_ok=True)  # The new model may have none.
        for path in Path(temporary).iterdir():
            path.replace(target / path.name)


def check_new_folder(folder: str | os.PathLike[str]) -> Path:
    target = Path(folder).expanduser().resolve()
    require(not target.is_file() and not any(target.glob("*")), f"{folder} exists. Name a new folder.")
    return target


def read_model(folder: Path, trust_code: bool = False) -> SavedModel:
    """From a model folder, or a run's folder. One that names the user's own code needs `trust_code`."""
    folder = folder.expanduser()
    if (folder / "model" / DESCRIPTION).is_file():
        folder /= "model"
    description, checksums = _read_description(folder)
    check_trust(description, f"The model in {folder}", trust_code)

    def verified(name: str) -> bytes:
        path = folder / name
        content = path.read_bytes() if path.is_file() else b""
        require(checksums.get(name) == zlib.crc32(content), _damaged(folder, name))
        return content

    network = description["network"]
    tensors = safetensors.numpy.load(verified(WEIGHTS))
    notice = folder / NOTICE
    return SavedModel(
        classes=description["classes"],
        tokenizer=TokenizerSettings(**description["tokenizer"]),
        words=json.loads(verified(VOCABULARY)),
        network=family_of(network["name"]).settings.from_json(network),
        table=WordTable.pop_from(tensors),
        output=OutputLayer.pop_from(tensors),
        ngrams=NGramWeights.pop_from(tensors),
        rounding=Rounding.pop_from(tensors),
        scope=Scope.pop_from(tensors),
        seen=SeenTexts.pop_from(tensors),
        seen_pool=SeenTexts.pop_from(tensors, "seen_pool"),
        layers=tensors,
        thresholds=description["thresholds"],
        priors=description["priors"],
        columns=description["columns"],
        label_columns=description.get("label_columns", ()),
        policy=Policy(**policy) if (policy := description.get("policy")) else None,
        notice=notice.read_text("utf-8", "replace") if notice.is_file() else "",
    )


def _read_description(folder: Path) -> tuple[dict[str, Any], dict[str, int]]:
    """In today's format, with the checksums of the files."""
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
    require(checksums.get(DESCRIPTION) == _checksum(description), _damaged(folder, DESCRIPTION))
    if version < 3:  # Version 1 differs from 2 only in lacking keys that have defaults.
        description["tokenizer"]["version"] = 1
        description["priors"] = None
    return description, checksums


def _checksum(description: dict[str, Any]) -> int:
    """Of the values and not the bytes, since git may change a file's line ends."""
    return zlib.crc32(json.dumps(description, sort_keys=True).encode())


def _damaged(folder: Path, name: str) -> str:
    return f"The model in {folder} is damaged: {name} is missing or altered. Copy the folder again."
