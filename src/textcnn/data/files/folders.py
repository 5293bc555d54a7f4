"""A text a file, and a folder a class: on the disk, or in a zip file."""

import io
import logging
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from textcnn.data.files.compression import compression_of, decompressed, without_compression
from textcnn.data.files.table import SPLITS, ReadOptions, Record, Table, errors_in
from textcnn.data.files.textfile import detect_encoding, is_utf8, read_lines
from textcnn.runtime.errors import listing, require
from textcnn.runtime.files import walk
from textcnn.runtime.limits import MAX_LINE_CHARACTERS, check_length

log = logging.getLogger(__name__)

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")
_NOT_DATA = {"readme", "license", "licence", "thumbs.db", "desktop.ini"}
# As Spark and `datasets` leave them
_BOOKKEEPING = re.compile(r"_(SUCCESS|temporary|started_|committed_|(common_|spark_)?metadata)|dataset_infos?\.json")

Files = Mapping[PurePosixPath, Callable[[], bytes]]  # each with a function that reads it


def folder_files(folder: Path) -> Files:
    paths = {PurePosixPath(path.relative_to(folder).as_posix()): path for path in walk(folder, _is_visible)}
    for name, path in paths.items():
        require(path.exists(), f"{name} is a link to something that is missing.")
    return {name: path.read_bytes for name, path in paths.items() if path.is_file() and _is_data(name)}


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
    if binary := [name for name in sorted(files) if _is_binary(name, _read(files, name))]:
        log.warning("Skipped files that are not text: %s", listing(binary))
    names = sorted(files.keys() - binary)
    require(names, "It holds no files of text.")
    wrapper = posixpath.commonpath([str(name.parent.parent) for name in names])  # It is no class.
    depth = len(PurePosixPath(wrapper).parts)
    labels = {name: name.parts[depth] if len(name.parts) > depth + 1 else "" for name in names}
    folders = {label.lower() for label in labels.values() if label}
    require(
        "train" not in folders or not folders <= SPLITS.keys(),
        "Its folders are splits, not classes. Name one of them; to train, give the other as dataset.test_path.",
    )

    # One short text says little about its code page, so the files that need one are judged together.
    contents = (_read(files, name) for name in names)
    code_page = options.encoding or detect_encoding(filterfalse(is_utf8, contents), options)

    def records() -> Iterator[Record]:
        for number, (name, label) in enumerate(labels.items(), 1):
            data = _read(files, name)
            with errors_in(name):
                encoding = "utf-8" if is_utf8(data) and not options.encoding else code_page
                text = "".join(read_lines(io.BytesIO(data), encoding, options))
                check_length(text, "It")
            yield Record(number, [str(name), text, label])

    return Table(["file", "text", "label"], records(), "a folder a class", unit="file")


def _read(files: Files, name: PurePosixPath) -> bytes:
    data = files[name]()
    with errors_in(name), decompressed(io.BytesIO(data), compression_of(data)) as stream:
        return stream.read(MAX_LINE_CHARACTERS)  # Any more would be past the limit on a text anyway.


def _is_binary(name: PurePosixPath, data: bytes) -> bool:
    """Whether it is a picture, say, and not a text in any encoding."""
    if is_utf8(data) or (name.suffix.lower() == ".txt" and b"\0" not in data):  # chardet is slow.
        return False
    import chardet

    return chardet.detect(data)["encoding"] is None


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$")) and not _BOOKKEEPING.match(name)


def _is_data(name: PurePosixPath) -> bool:
    is_table = without_compression(name).suffix.lower() in TABLE_SUFFIXES
    is_note = not is_table and not _NOT_DATA.isdisjoint((name.stem.lower(), name.name.lower()))
    return all(map(_is_visible, name.parts)) and not is_note
