"""Stage 4: run the teacher's encoder on the texts, if there are unlabelled ones. It goes on where it stopped."""

from pathlib import Path

import numpy as np

from textcnn.config.resolve import resolve
from textcnn.config.schema import Settings
from textcnn.runtime.files import whole_folder, write_json


def run(settings: Settings, work: Path) -> None:
    with whole_folder(work / "encode") as folder:
        encoder = _encode(settings, work, folder) if settings.teacher else None
        write_json(folder / "encoder.json", encoder)


def _encode(settings: Settings, work: Path, folder: Path) -> str | None:
    """The encoder's name. The imports take seconds, which a run with no pool is spared."""
    from textcnn.stages.store import read_profile, read_splits, read_texts
    from textcnn.teacher.encoding import encode_rows

    settings = resolve(settings, read_profile(work))
    texts, pool = read_texts(work / "preprocess/rows"), read_texts(work / "preprocess/pool")
    # The shards stay out of the stage's folder, which DVC deletes before a rerun.
    vectors = encode_rows(texts, pool, read_splits(work / "preprocess/splits"), settings, work / "shards")
    np.save(folder / "vectors.npy", vectors)
    assert settings.teacher
    return settings.teacher.path or settings.teacher.repo
