"""Where a run works, and how its folder comes to be `output`."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from textcnn.errors import UserError, listing, require
from textcnn.inference.folder import FILES as MODEL_FILES
from textcnn.settings import Settings
from textcnn.stages.overrides import slug

OUTPUTS = Path("outputs")
_RUN_FILES = {"metrics.json", "predictions.csv", "curves.csv", "config.yaml", "report.html"}
_OWN = _RUN_FILES | {"model", *(f"model/{name}" for name in MODEL_FILES)}
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db")


def check_output(output: Path) -> None:
    """A run may replace an empty folder, or an earlier run's, and nothing else."""
    output = output.expanduser()
    if not output.exists():
        return
    require(output.is_dir(), f"output={output} is a file. Name a new folder.")
    require(
        not Path.cwd().is_relative_to(output.resolve()),
        f"output={output} holds the working folder. Name a new one.",
    )
    entries = (*output.iterdir(), *output.glob("model/*"))
    found = {path.relative_to(output).as_posix() for path in entries if path.name not in _LEFT_BY_FILE_MANAGERS}
    foreign = found - _OWN if found >= _RUN_FILES else found
    require(
        not foreign,
        f"output={output} holds what no run wrote ({listing(sorted(foreign), 3)}), so it is left alone. "
        "Name a new folder.",
    )


@contextmanager
def work_folder(settings: Settings) -> Iterator[Path]:
    """A folder for this run alone, on the output's disk. The same config finds it again, to resume."""
    parent = Path(settings.output).expanduser().resolve().parent if settings.output else OUTPUTS
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
    for twin in count():
        claim = parent / f".textcnn-{digest}-{twin}"
        with suppress(Timeout):
            (lock := FileLock(claim / "lock")).acquire(blocking=False)
            break
    work, can_resume = claim / "work", False
    try:
        work.mkdir(exist_ok=True)
        yield work
    except BaseException as error:
        has_begun = any(work.glob("checkpoints/f*")) and not isinstance(error, UserError)
        can_resume = has_begun or (work / "train").exists()
        raise
    finally:
        if not can_resume:
            shutil.rmtree(work, ignore_errors=True)
        lock.release()
        if not work.exists():
            shutil.rmtree(claim, ignore_errors=True)


def publish(results: Path, settings: Settings, name: str) -> Path:
    """Move the finished folder into place. An earlier run's is deleted only after that."""
    if not settings.output:
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{slug(name)}"
        candidates = (OUTPUTS / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
        return next(path for path in candidates if _move_if_free(results, path))
    output = Path(settings.output).expanduser()
    target, earlier = output.resolve(), results.with_name("replaced")
    try:
        while not _move_if_free(results, target):
            check_output(output)
            shutil.rmtree(earlier, ignore_errors=True)
            with suppress(FileNotFoundError):  # Another run may have been faster.
                target.rename(earlier)
    finally:
        if earlier.exists() and not target.exists():
            earlier.rename(target)
    return output


def _move_if_free(folder: Path, target: Path) -> bool:
    try:
        folder.rename(target)
    except OSError:
        if not target.exists():
            raise
        return False
    return True
