"""Any Hugging Face dataset, by name or from a local folder."""

import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textcnn.data.columns import find_label, find_texts
from textcnn.data.download import TIMEOUT_SECONDS
from textcnn.data.rows import Row
from textcnn.errors import UserError, require, root_cause
from textcnn.settings import DatasetSettings, Part

if TYPE_CHECKING:
    import datasets

log = logging.getLogger(__name__)

_PARTS: dict[str, Part] = {"train": "train", "validation": "validation", "test": "test"}


def hub_checksums(dataset: DatasetSettings) -> dict[str, str]:
    """Of each split's rows."""
    digests = {}
    for name, split in _load(dataset).items():
        digests[name] = digest = hashlib.sha256()
        for batch in split.iter(10_000):
            digest.update(repr(batch).encode())
    return {name: digest.hexdigest() for name, digest in digests.items()}


def read_hub(dataset: DatasetSettings) -> list[Row]:
    splits, rows = _load(dataset), []
    require("train" in splits, f"{dataset.path} has no split named train, only {', '.join(map(str, splits))}.")
    columns = splits["train"].column_names
    sample = [[_cell(value) for value in row.values()] for row in splits["train"].take(min(2000, len(splits["train"])))]
    texts = find_texts(columns, sample, dataset.text, "dataset.text=")
    label = columns[find_label(columns, sample, dataset.label, "dataset.label=", texts)]
    for name in _PARTS.keys() & splits.keys():
        split = splits[name]
        names = getattr(split.features[label], "names", None)  # A ClassLabel marks an unlabelled row with -1.
        labels = [(names[v] if v is not None and v >= 0 else "") if names else _cell(v) for v in split[label][:]]
        joined = (
            " ".join(map(_cell, cells)).strip() for cells in zip(*(split[columns[n]][:] for n in texts), strict=True)
        )
        kept = [
            Row(place, *pair, _PARTS[name]) for place, pair in enumerate(zip(joined, labels, strict=True)) if all(pair)
        ]
        if len(kept) < len(split):
            log.warning("Skipped %d rows of the %s split that lack a text or a label.", len(split) - len(kept), name)
        rows += kept
    return sorted(rows, key=lambda row: list(_PARTS).index(row.part))


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip()


def _load(dataset: DatasetSettings) -> "datasets.DatasetDict":
    import datasets
    import huggingface_hub as hub

    path = str(dataset.path)
    options: dict[str, Any] = {"path": path, "name": dataset.subset, "revision": dataset.revision}
    is_local = Path(path).expanduser().is_dir()
    try:
        if is_local:
            options["path"] = str(Path(path).expanduser().resolve())
            if Path(options["path"], "dataset_dict.json").exists():
                return datasets.DatasetDict.load_from_disk(options["path"])
            options["download_mode"] = "force_redownload"  # The cache goes by time stamps, and can be stale.
        elif not hub.constants.HF_HUB_OFFLINE:  # Loading would retry for minutes.
            hub.dataset_info(path, revision=dataset.revision, timeout=TIMEOUT_SECONDS)
        if datasets.load_dataset_builder(**options).name == "csv":
            # Left to guess, the loader makes 007 a number, and NA a missing value.
            first = next(iter(next(iter(datasets.load_dataset(**options, streaming=True).values()))))
            options |= {
                "features": datasets.Features(dict.fromkeys(first, datasets.Value("string"))),
                "keep_default_na": False,
            }
        return datasets.load_dataset(**options)
    except Exception as error:  # Errors of many libraries come through.
        where = "" if is_local else f" from {hub.constants.ENDPOINT}/datasets/{path}"
        mend = "" if is_local else " Check the name, set HF_ENDPOINT to a mirror of the hub, or name a local folder."
        raise UserError(f"Could not load {path}{where} ({root_cause(error)}).{mend}") from error
