"""Stage 1: see that every input is on this machine, and record its checksum."""

from pathlib import Path

from textcnn.config.schema import PinnedFile, Settings
from textcnn.data.download import fetch, sha256
from textcnn.data.hub import hub_checksums
from textcnn.data.sources import local_files
from textcnn.files import whole_folder, write_json
from textcnn.vectors.tables import vector_files


def run(settings: Settings, work: Path) -> None:
    # A file each, so that DVC reruns only the stages that read what changed.
    checksums: dict[str, dict[str, str]] = {
        "dataset": {part: sha256(path) for part, path in local_files(settings.dataset).items()},
        "thesauri": _fetch(settings.augment.thesauri),
    }
    checksums["dataset"] |= _fetch(settings.dataset.files)
    if settings.dataset.name == "hub":
        checksums["dataset"] = hub_checksums(settings.dataset)
    # Tables that depend on the texts' script are fetched in training, once that is known.
    tables = enumerate(settings.vectors.tables if settings.vectors and not settings.vectors.for_chinese else ())
    checksums["vectors"] = {f"{n}/{path.name}": sha256(path) for n, table in tables for path in vector_files(table)}
    with whole_folder(work / "download") as folder:
        for name, files in checksums.items():
            write_json(folder / f"{name}.json", files)


def _fetch(files: tuple[PinnedFile, ...]) -> dict[str, str]:
    for file in files:
        fetch(file)
    return {file.path: file.checksum.removeprefix("sha256:") for file in files}
