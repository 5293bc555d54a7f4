"""A text a file, and a folder a class: on the disk, or in a zip file."""

import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from textcnn.data.files.table import SPLITS, ReadOptions, Record, Table, errors_in
from textcnn.data.files.textfile import detect_encoding, is_utf8, read_lines
from textcnn.runtime.errors import require
from textcnn.runtime.limits import check_length

_NOT_DATA = {"readme", "license", "licence", "thumbs.db", "desktop.ini"}

Files = Mapping[PurePosixPath, Callable[[], bytes]]  # each with a function that reads it


def folder_files(folder: Path) -> Files:
    paths = {PurePosixPath(path.relative_to(folder).as_posix()): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes for name, path in paths.items() if _is_data(name)}


def partition_values(name: Path) -> dict[str, str | None]:
    """From a path such as `year=2024/part-0.parquet`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in name.parent.parts if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def zip_files(archive: zipfile.ZipFile, encoding: str | None) -> Files:
    # Names without the UTF-8 flag are in the code page of the machine that packed them.
    raw = {member: member.filename.encode("cp437") for member in archive.infolist() if not member.flag_bits & 0x800}
    if not encoding or encoding.lower().startswith("utf"):
        names = b"\n".join(raw.values())
        import chardet

        guess = chardet.detect(names, include_encodings=("utf-8", "gb18030"), no_match_encoding="gb18030")
        encoding = guess["encoding"] or "utf-8"
    files = {}
    for member in archive.infolist():
        name = raw[member].decode(encoding, "replace") if member in raw else member.filename
        path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
        if not member.is_dir() and _is_data(path):
            files[path] = partial(archive.read, member)
    return files


def class_table(files: Files, options: ReadOptions) -> Table:
    require(files, "It holds no files.")
    wrapper = posixpath.commonpath([str(name.parent.parent) for name in files])  # It is no class.
    depth = len(PurePosixPath(wrapper).parts)
    labels = {name: name.parts[depth] if len(name.parts) > depth + 1 else "" for name in sorted(files)}
    folders = {label.lower() for label in labels.values() if label}
    require(
        "train" not in folders or not folders <= SPLITS.keys(),
        "Its folders are splits, not classes. Name one of them; to train, give the other as dataset.test_path.",
    )

    # One short text says little about its code page, so the files that need one are judged together.
    contents = (read() for read in files.values())
    code_page = options.encoding or detect_encoding(filterfalse(is_utf8, contents), options)

    def records() -> Iterator[Record]:
        for number, (name, label) in enumerate(labels.items(), 1):
            with errors_in(name):
                data = files[name]()
                encoding = "utf-8" if is_utf8(data) and not options.encoding else code_page
                text = "".join(read_lines(io.BytesIO(data), encoding, options))
                check_length(text, "It")
            yield Record(number, [str(name), text, label])

    return Table(["file", "text", "label"], records(), "a folder a class", unit="file")


def _is_data(name: PurePosixPath) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in name.parts)
    return not is_hidden and _NOT_DATA.isdisjoint((name.stem.lower(), name.name.lower()))
