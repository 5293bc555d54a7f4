"""Stage 2: read, tokenise and split the rows."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from textcnn.config.schema import Settings
from textcnn.console import recorded_warnings
from textcnn.runtime.files import whole_folder, write_json
from textcnn.stages.store import write_columns, write_splits
from textcnn.training.prepare import LabelledTexts, preprocess, read_weighted


def run(settings: Settings, work: Path) -> Settings:
    """The settings as resolved for these rows, which is how the later stages take them."""
    with whole_folder(work / "preprocess") as folder, recorded_warnings() as warnings:
        settings = _write_rows(settings, folder)
        write_json(folder / "warnings.json", warnings)
    return settings


def _write_rows(settings: Settings, folder: Path) -> Settings:
    dataset = read_weighted(settings.dataset)
    data = LabelledTexts.from_dataset(dataset)
    labels = [row.labels for row in dataset.rows]
    places = [row.place for row in dataset.rows]
    if settings.protocol.name == "cv" and (data.parts != "train").any():  # The files are pooled, and counted through.
        places = list(range(len(places)))
    numbers = [row.number or place + 1 for row, place in zip(dataset.rows, places, strict=True)]
    del dataset
    settings, rows = preprocess(data, settings)
    tokens, count = list(rows.tokens), len(labels)
    labelled: dict[str, Any] = {
        "text": data.texts,
        "labels": labels,
        "tokens": tokens[:count],
        "text_id": rows.text_ids,
    }
    write_columns(folder / "rows", row=places, number=numbers, weight=rows.weights, **labelled)
    if len(tokens) > count:
        write_columns(folder / "pool", text=rows.texts[count:], tokens=tokens[count:])
    write_splits(folder / "splits", rows.splits)
    write_json(folder / "profile.json", asdict(rows.profile))
    return settings
