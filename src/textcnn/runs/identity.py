"""Digests of what decides a run's results, to tell whether earlier work can be reused."""

import ast
import hashlib
import os
import re
import site
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from textcnn.config.convert import to_dict
from textcnn.config.folders import PACKAGE
from textcnn.config.keys import affects, holds
from textcnn.config.schema import Settings, TrackingSettings, TuneSettings
from textcnn.downloads.cache import sha256
from textcnn.runtime.files import whole_folder

_SITE_PACKAGES = [*site.getsitepackages(), site.getusersitepackages()]
# Their code is hashed apart, or their versions are recorded.
_LIBRARIES = {"textcnn", "torch", "pytorch_lightning", *sys.stdlib_module_names}


def identity(settings: Settings, inputs: Iterable[Path] = ()) -> str:
    """A digest of the config, the files that it names, further `inputs`, and the code."""
    config = replace(settings, output=None, tracking=TrackingSettings(), tune=TuneSettings())
    files = [*inputs, *input_files(settings).values()]
    parts = (config, digest(files), digest(plugin_sources(settings.plugins)), digest(package_sources()))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def fingerprint(settings: Settings, groups: Iterable[str]) -> dict[str, str]:
    """Digests of the files and the plug-ins that these groups name."""
    config = to_dict(settings)
    values = {group: config[group] for group in groups if group in config}
    files = {key: checksum(path) for key, path in input_files(settings).items() if key.partition(".")[0] in values}
    named = {text for _, text in _texts("", values)}
    plugins = plugin_sources([path for path in settings.plugins if path in named])
    return {"plugins": digest(plugins), **files}


def keep_only_if_same(folder: Path, identity: str) -> None:
    """Empty the folder, unless it was made for this identity."""
    marker = folder / "identity"
    if not (marker.exists() and marker.read_bytes() == identity.encode()):
        with whole_folder(folder) as fresh:
            (fresh / marker.name).write_bytes(identity.encode())


def digest(paths: Iterable[Path]) -> str:
    """Of the contents of files and folders, wherever they are."""
    return hashlib.sha256("".join(map(checksum, paths)).encode()).hexdigest()


def checksum(path: Path) -> str:
    if path.is_dir():
        return sha256(path)
    status = path.stat()
    return _file_checksum(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _file_checksum(path: Path, version: object) -> str:
    """A run asks several times, and a file of vectors may have gigabytes."""
    return sha256(path)


def input_files(settings: Settings) -> dict[str, Path]:
    """The local files and folders that the config names, by key. A plug-in's arguments count too."""
    config, found = to_dict(settings), {}
    for group, values in config.items():
        if affects(group) in ("loop", "logs", "command"):  # These name files that a run writes.
            continue
        for key, text in _texts(group, values):
            path = Path(os.path.expanduser(text))  # noqa: PTH111  Path's own method raises on "~unknown".
            # A word such as `data` may be a folder's name by chance, so a folder counts only under a path's key.
            if os.path.isfile(path) or (holds(key) == "path" and os.path.isdir(path)):  # noqa: PTH112, PTH113
                found[key] = path
    return found


def package_sources() -> list[Path]:
    return sorted(PACKAGE.rglob("*.py"))


def plugin_sources(import_paths: Iterable[str]) -> list[Path]:
    """The source of the plug-ins' packages, and of the user's modules that those import."""
    pending = {re.split(r"[.:]", path)[0] for path in import_paths}
    sources = {name: _sources(name) for name in pending}
    while pending:
        for name in _imports(sources[pending.pop()]) - sources.keys():
            sources[name] = [file for file in _sources(name) if not _is_installed(file)]
            pending.add(name)
    return [file for name in sorted(sources) for file in sources[name]]


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Every string within a value, under its dotted key."""
    if isinstance(value, str) and value:
        yield key, value
    elif isinstance(value, dict | list | tuple):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(f"{key}.{name}", item)


def _sources(package: str) -> list[Path]:
    """The files of a top-level package or module, found without importing it."""
    if package in _LIBRARIES:
        return []
    try:
        spec = find_spec(package) or PathFinder.find_spec(package, [str(Path.cwd())])
    except ValueError:  # A module without a file, as in a notebook.
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [file for folder in spec.submodule_search_locations for file in sorted(Path(folder).rglob("*.py"))]
    return [Path(spec.origin)] if spec.origin and spec.has_location else []


def _imports(files: list[Path]) -> set[str]:
    """The top-level packages that the user's own files import."""
    modules: list[str] = []
    for file in files:
        if _is_installed(file):
            continue
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):  # Importing the plug-in reports it, if it matters.
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def _is_installed(file: Path) -> bool:
    return any(map(file.is_relative_to, _SITE_PACKAGES))
