"""Stage 4: run the teacher's encoder on the texts, if there are unlabelled ones. It goes on where it stopped."""

from pathlib import Path

import numpy as np

from textcnn.config.schema import Settings
from textcnn.runtime.files import whole_folder, write_json
from textcnn.stages.store import read_splits, read_texts


def run(settings: Settings, work: Path) -> None:
    teacher = settings.teacher
    with whole_folder(work / "encode") as folder:
        write_json(folder / "encoder.json", teacher and (teacher.path or teacher.repo))
        if teacher:  # The import takes seconds, which a run with no pool is spared.
            from textcnn.teacher.encoding import encode_rows

            (texts, pool), splits = read_texts(work), read_splits(work / "preprocess/splits")
            # The shards stay out of the stage's folder, which DVC deletes before a rerun.
            np.save(folder / "vectors.npy", encode_rows(texts + pool, len(pool), splits, settings, work / "shards"))
