"""Stage 2: read, tokenise and split the rows."""

from dataclasses import asdict
from pathlib import Path

from textcnn.config.schema import Settings
from textcnn.console import recorded_warnings
from textcnn.data.sources import read_dataset
from textcnn.runtime.files import whole_folder, write_json
from textcnn.stages.store import write_columns, write_splits
from textcnn.training.prepare import LabelledTexts, preprocess


def run(settings: Settings, work: Path) -> None:
    with whole_folder(work / "preprocess") as folder, recorded_warnings() as warnings:
        _write_rows(settings, folder)
        write_json(folder / "warnings.json", warnings)


def _write_rows(settings: Settings, folder: Path) -> None:
    dataset = read_dataset(settings.dataset)
    data = LabelledTexts.from_dataset(dataset)
    labels = [row.labels for row in dataset.rows]
    places = [row.place for row in dataset.rows]
    if settings.protocol.name == "cv" and (data.parts != "train").any():  # The files are pooled, and counted through.
        places = list(range(len(places)))
    numbers = [row.number or place + 1 for row, place in zip(dataset.rows, places, strict=True)]
    del dataset
    tokens, text_ids, splits, profile, pool = preprocess(data, settings)
    write_columns(
        folder / "rows", row=places, number=numbers, text=data.texts, labels=labels, tokens=tokens, text_id=text_ids
    )
    if pool.texts:
        write_columns(folder / "pool", text=pool.texts, tokens=pool.tokens)
    write_splits(folder / "splits", splits)
    write_json(folder / "profile.json", asdict(profile))
