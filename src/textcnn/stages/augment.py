"""Stage 3: make altered copies of the training rows."""

from pathlib import Path

from textcnn.config.schema import Settings
from textcnn.data.augmentation import augment
from textcnn.runtime.files import whole_folder
from textcnn.stages.store import read_columns, read_splits, write_columns


def run(settings: Settings, work: Path) -> None:
    texts = [] if settings.augment.name == "none" else read_columns(work / "preprocess/rows")["text"].to_pylist()
    augmented = augment(texts, read_splits(work / "preprocess/splits"), settings)
    with whole_folder(work / "augment") as folder:
        write_columns(folder / "rows", origin=augmented.origins, text=augmented.texts, tokens=augmented.tokens)
