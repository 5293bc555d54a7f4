"""A run's temporary work folder, and moving its results to `output` in one step."""

import hashlib
import os
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

from filelock import FileLock, Timeout

from textcnn import stopping
from textcnn.config.overrides import slug
from textcnn.downloads.cache import sha256
from textcnn.runs.edits import is_edited
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.files import copy_permissions, read_json, write_json
from textcnn.runtime.folder import FILES as MODEL_FILES

OUTPUTS = Path("outputs")
EVALUATION_FILES = frozenset({"metrics.json", "predictions.csv", "report.html"})
RUN_FILES = EVALUATION_FILES | {"curves.csv", "fits.json", "config.yaml"}
MANIFEST = ".textcnn-files.json"  # Shows whose folder it is, even after DVC has removed some of the files.
_MODEL = {"model", *(f"model/{name}" for name in MODEL_FILES)}
_EDITED_BY_HAND = (".csv", ".tex")  # People correct labels in predictions, and restyle tables for a paper.
_IGNORE_FILE = ".gitignore"
_WRITTEN_BY_TOOLS = (".DS_Store", "Thumbs.db", _IGNORE_FILE, MANIFEST)


def check_output(output: Path, files: frozenset[str] = RUN_FILES) -> None:
    """A command may replace an empty folder, or one that it wrote earlier and nobody has edited.

    `files` are those that the command always writes.
    """
    output = output.expanduser()
    if not output.exists():
        return
    require(output.is_dir(), f"The output {output} is a file. Name a new folder.")
    require(
        not Path.cwd().is_relative_to(output.resolve()),
        f"The output {output} holds the working folder. Name a new one.",
    )
    require(not os.path.ismount(output), f"The output {output} is a mount point. Name a folder within it.")
    written = _written_earlier(output, files)
    foreign = list(islice((name for name in _contents(output) if name not in written), 3))
    require(
        not foreign,
        f"The output {output} holds what this command did not write ({listing(sorted(foreign))}), "
        "so it is left alone. Name a new folder.",
    )
    edited = _edited(output)
    require(
        not edited, f"The output {output} holds edits to {listing(edited)}. Name a new folder, or move those files."
    )


def _edited(output: Path) -> list[str]:
    checksums = {}
    with suppress(OSError, ValueError, KeyError):
        checksums = read_json(output / MANIFEST)["checksums"]
    return [name for name, checksum in checksums.items() if is_edited(output / name, checksum)]


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.suffix in _EDITED_BY_HAND}


def _contents(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        # A fresh clone has a subfolder just for the ignore file that DVC wrote in it.
        if path.name not in _WRITTEN_BY_TOOLS and not (path / _IGNORE_FILE).exists():
            yield path.relative_to(folder).as_posix()


def _written_earlier(output: Path, files: frozenset[str]) -> set[str]:
    with suppress(OSError, ValueError, KeyError):
        manifest = read_json(output / MANIFEST)
        if set(manifest["always"]) == files:
            return set(manifest["written"])
    # A copy, or an older version's folder, has no manifest. Then it must have every file.
    if not all((output / name).exists() for name in files):
        return set()
    return {*files, *_MODEL, "provenance.json"} if files == RUN_FILES else set(files)


@contextmanager
def work_folder(output: str | None, identity: str) -> Iterator[Path]:
    """A folder for this run alone, on the output's disk. The same identity finds it again, to resume."""
    parent = Path(output).expanduser().resolve().parent if output else OUTPUTS
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    for number in count():  # Identical runs at the same time take a folder each.
        folder = parent / f".textcnn-{digest}-{number}"
        lock = FileLock(folder / "lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    work, can_resume = folder / "work", False
    try:
        work.mkdir(exist_ok=True)
        yield work
    except BaseException as error:
        is_mistake = isinstance(error, UserError) and not stopping.is_asked()
        has_checkpoints = any(work.glob("checkpoints/f*")) or (work / "search").exists() or (work / "shards").exists()
        can_resume = (has_checkpoints and not is_mistake) or (work / "train").exists()
        traceback.clear_frames(error.__traceback__)  # The frames keep files mapped, which Windows cannot delete.
        raise
    finally:
        if not can_resume:
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        if not work.exists():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_output(output: Path, files: frozenset[str]) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `output`."""
    check_output(output, files)
    with work_folder(str(output), "results") as work:
        (results := work / "results").mkdir(exist_ok=True)
        yield results
        publish(results, str(output), files=files)


def publish(results: Path, output: str | None, name: str = "", files: frozenset[str] = RUN_FILES) -> Path:
    """Move the finished folder into place. An earlier run's is deleted only after that."""
    manifest = {"always": sorted(files), "written": sorted(_contents(results)), "checksums": _checksums(results)}
    write_json(results / MANIFEST, manifest)
    if not output:
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(name)}"
        candidates = (OUTPUTS / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
        return next(path for path in candidates if _move_if_free(results, path))
    folder = Path(output).expanduser()
    target, earlier = folder.resolve(), results.with_name("replaced")
    try:
        while not _move_if_free(results, target):
            check_output(folder, files)
            _copy_ignore_files(target, results)
            for path in (results, *results.rglob("*")):  # The earlier folder may be private.
                copy_permissions(target / path.relative_to(results), path)
            shutil.rmtree(earlier, ignore_errors=True)
            with suppress(FileNotFoundError):  # Another run may have been faster.
                target.rename(earlier)
    finally:
        if earlier.exists() and not target.exists():
            earlier.rename(target)
    return folder


def _copy_ignore_files(earlier: Path, results: Path) -> None:
    for path in earlier.rglob(_IGNORE_FILE):
        with suppress(FileNotFoundError):
            shutil.copyfile(path, results / path.relative_to(earlier))


def _move_if_free(folder: Path, target: Path) -> bool:
    try:
        folder.rename(target)
    except OSError:
        if not target.exists():
            raise
        return False
    return True
