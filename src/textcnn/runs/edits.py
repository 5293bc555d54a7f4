"""Whether anyone has edited a file that we wrote. People correct labels in our tables, and build on our scripts."""

from pathlib import Path

from textcnn.downloads.cache import sha256


def is_edited(file: Path, checksum: str | None = None) -> bool:
    """By the given checksum, or else by the one that `record` left. A file with neither is somebody else's."""
    if not file.is_file() or not file.stat().st_size:
        return False
    if checksum is None and _record_of(file).exists():
        checksum = _record_of(file).read_text("ascii")
    return checksum != sha256(file)


def record(file: Path) -> None:
    if file.is_file():  # and not a pipe
        _record_of(file).write_text(sha256(file), "ascii")


def _record_of(file: Path) -> Path:
    return file.with_name(f".{file.name}.sha256")
