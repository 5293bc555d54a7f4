"""Listing a folder's files, and writing files and folders that appear whole or not at all."""

import json
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def walk(folder: Path, is_wanted: Callable[[str], bool] = bool) -> Iterator[Path]:
    """All but folders, at any depth, under the names that are wanted.

    Unlike `rglob`, it follows links and fails on a folder that it cannot read. A folder is entered once, by its own
    name if it has one here.
    """
    pending, entered = deque([folder]), set()
    while pending:
        current = pending.popleft()
        if current.resolve() in entered:
            continue
        entered.add(current.resolve())
        for path in sorted(path for path in current.iterdir() if is_wanted(path.name)):
            if not path.is_dir():
                yield path
            elif path.is_symlink():
                pending.append(path)
            else:
                pending.appendleft(path)


@contextmanager
def whole_folder(target: Path) -> Iterator[Path]:
    """A new folder to fill, which replaces `target` if no error comes."""
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        copy_permissions(target, partial)
        yield partial
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """A path to write, which replaces `target` if no error comes."""
    if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")  # Containers share process ids.
    try:
        if target.exists():
            partial.touch(0o600)  # The earlier file may be private, and then so are its new rows.
        yield partial
        copy_permissions(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def copy_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):  # There may be no old one, and some file systems have no modes.
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, old.stat().st_gid)


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    path.write_bytes(json.dumps(value, ensure_ascii=False, indent=indent).encode() + b"\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
