"""Any Hugging Face dataset, by name or from a local folder."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from textcnn.config.schema import DatasetSettings, Part
from textcnn.data.files.binary import arrow_table
from textcnn.data.files.table import Table
from textcnn.downloads.cache import TIMEOUT_SECONDS
from textcnn.downloads.hub_repo import configure_hub_client
from textcnn.downloads.retry import with_retries
from textcnn.runtime.errors import UserError, require, root_cause

if TYPE_CHECKING:
    import datasets


def hub_checksums(dataset: DatasetSettings) -> dict[str, str]:
    """Of each split's rows."""
    digests = {}
    for name, split in _load(dataset).items():
        digests[name] = digest = hashlib.sha256()
        for batch in split.iter(10_000):
            digest.update(repr(batch).encode())
    return {name: digest.hexdigest() for name, digest in digests.items()}


def hub_tables(dataset: DatasetSettings) -> dict[Part, Table]:
    splits = _load(dataset)
    require("train" in splits, f"{dataset.path} has no split named train, only {', '.join(map(str, splits))}.")
    parts = {part: splits[part].with_format("arrow") for part in get_args(Part) if part in splits}
    return {part: arrow_table(split.features.arrow_schema, [split[:]], "Hugging Face") for part, split in parts.items()}


def _load(dataset: DatasetSettings) -> "datasets.DatasetDict":
    import datasets
    from huggingface_hub import constants, dataset_info

    configure_hub_client()
    datasets.config.USE_PARQUET_EXPORT = False  # It would ask the dataset viewer, which is another host.
    path = str(dataset.path)
    options: dict[str, Any] = {"path": path, "name": dataset.subset, "revision": dataset.revision}
    is_local = Path(path).expanduser().is_dir()
    try:
        if is_local:
            options["path"] = str(Path(path).expanduser().resolve())
            if Path(options["path"], "dataset_dict.json").exists():
                return datasets.DatasetDict.load_from_disk(options["path"])
            options["download_mode"] = "force_redownload"  # The cache goes by time stamps, and can be stale.
        elif not constants.HF_HUB_OFFLINE:  # Loading would retry for minutes.
            with_retries(lambda: dataset_info(path, revision=dataset.revision, timeout=TIMEOUT_SECONDS))
        if datasets.load_dataset_builder(**options).name == "csv":
            # Left to guess, the loader makes 007 a number, and NA a missing value.
            first = next(iter(next(iter(datasets.load_dataset(**options, streaming=True).values()))))
            options |= {
                "features": datasets.Features(dict.fromkeys(first, datasets.Value("string"))),
                "keep_default_na": False,
            }
        return with_retries(lambda: datasets.load_dataset(**options))
    except Exception as error:  # Errors of many libraries come through.
        where = "" if is_local else f" from {constants.ENDPOINT}/datasets/{path}"
        advice = "" if is_local else " Check the name, set HF_ENDPOINT to a mirror of the hub, or name a local folder."
        raise UserError(f"Could not load {path}{where} ({root_cause(error)}).{advice}") from error
