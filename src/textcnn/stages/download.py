"""Stage 1: download the inputs that are missing, and record the checksums of all."""

from itertools import chain
from pathlib import Path

from textcnn.config.schema import DatasetSettings, PinnedFile, Settings, TeacherSettings, VectorSettings
from textcnn.data.hub import hub_checksums
from textcnn.data.pool import pool_file
from textcnn.data.sources import local_files
from textcnn.downloads.cache import fetch, sha256
from textcnn.downloads.tensor_subset import source_sha256
from textcnn.runtime.files import whole_folder, write_json
from textcnn.teacher.files import teacher_files
from textcnn.vectors.tables import vector_files


def run(settings: Settings, work: Path) -> None:
    # One file for each, so that DVC reruns only the stages that read what changed.
    checksums = {
        "dataset": _dataset_checksums(settings.dataset),
        "thesauri": _fetch_all(settings.augment.thesauri),
        "vectors": _vector_checksums(settings.vectors) if settings.vectors else {},
        "teacher": _teacher_checksums(settings.teacher) if settings.teacher else {},
    }
    with whole_folder(work / "download") as folder:
        for name, files in checksums.items():
            write_json(folder / f"{name}.json", files)


def _dataset_checksums(dataset: DatasetSettings) -> dict[str, str]:
    pool = {"unlabelled": sha256(path)} if (path := pool_file(dataset)) else {}
    if dataset.name == "hub":
        return hub_checksums(dataset) | pool
    local = {part: sha256(path) for part, path in local_files(dataset).items()}
    return local | _fetch_all(dataset.files) | pool


def _teacher_checksums(teacher: TeacherSettings) -> dict[str, str]:
    if not (teacher.path or teacher.repo):  # The language is not known yet, so the encode stage downloads it.
        return {}
    return {path.name: sha256(path) for path in teacher_files(teacher).paths}


def _vector_checksums(vectors: VectorSettings) -> dict[str, str]:
    tables = vectors.tables
    if alternatives := [pair.tables for pair in vectors.alternatives]:
        # The language is not known yet. A hub table that only some need is downloaded when training starts.
        shared = [table for table in tables if all(table in others for others in alternatives)]
        local = [table for table in chain(tables, *alternatives) if table.path]
        tables = list(dict.fromkeys([*shared, *local]))
    return {f"{n}/{path.name}": source_sha256(path) for n, table in enumerate(tables) for path in vector_files(table)}


def _fetch_all(files: tuple[PinnedFile, ...]) -> dict[str, str]:
    for file in files:
        fetch(file)
    return {file.path: file.checksum.removeprefix("sha256:") for file in files}
