"""A text a file, and a folder a class: on the disk, or in a zip file."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath

from textcnn.data.files.table import Record, Table
from textcnn.data.files.textfile import decode, guess_encoding
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.limits import MAX_LINE_CHARACTERS

_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
_NOT_DATA = ("readme", "license", "licence", "thumbs.db", "desktop.ini")

Files = Mapping[PurePosixPath, tuple[int, Callable[[], bytes]]]  # each with its size, and a way to read it


def folder_files(folder: Path) -> Files:
    paths = {PurePosixPath(path.relative_to(folder).as_posix()): path for path in folder.rglob("*") if path.is_file()}
    return {name: (path.stat().st_size, path.read_bytes) for name, path in paths.items() if _is_data(name)}


def zip_files(archive: zipfile.ZipFile, encoding: str | None) -> Files:
    members = [member for member in archive.infolist() if not member.is_dir()]
    # Without the UTF-8 flag, names are in the code page of the machine that packed them.
    raw = b"\n".join(member.filename.encode("cp437") for member in members if not member.flag_bits & 0x800)
    # A few short names cannot tell Big5 from GB18030, so only the user's word does.
    code_page = encoding if encoding and "big5" in encoding.lower() else guess_encoding(raw, ("utf-8", "gb18030"))
    local_names = iter(raw.decode(code_page, "replace").split("\n"))
    names = (member.filename if member.flag_bits & 0x800 else next(local_names) for member in members)
    files = {PurePosixPath(name.replace("\\", "/")): member for name, member in zip(names, members, strict=True)}
    return {name: (member.file_size, partial(archive.read, member)) for name, member in files.items() if _is_data(name)}


def class_table(files: Files, encoding: str | None) -> Table:
    require(files, "It holds no files.")
    depth = 0
    while len({name.parts[: depth + 1] for name in files}) == 1 and all(len(name.parts) > depth + 2 for name in files):
        depth += 1  # A folder that wraps all the others is no class.
    labels = {name: name.parts[depth] if len(name.parts) > depth + 1 else "" for name in sorted(files)}
    require(
        not {"train"} <= {label.lower() for label in labels.values() if label} <= _SPLITS,
        "Its folders are splits, not classes. Give its train folder, and the other as dataset.test_path.",
    )

    @cache
    def code_page() -> str:
        """A short file tells too little of its code page, so the folder's files are asked together."""
        contents = (read() for size, read in files.values() if size <= MAX_LINE_CHARACTERS)
        return guess_encoding(
            b"\n".join(islice((data for data in contents if not _is_unicode(guess_encoding(data))), 500))
        )

    def records() -> Iterator[Record]:
        for number, (name, label) in enumerate(labels.items(), 1):
            size, read = files[name]
            try:
                require(size <= MAX_LINE_CHARACTERS, "It is too long to be one text.")
                data = read()
                own = encoding or guess_encoding(data)
                text = decode(data, own if encoding or _is_unicode(own) else code_page())
                yield Record(number, [str(name), text, label])
            except UserError as error:
                raise UserError(f"{name}: {error}") from error

    return Table(["file", "text", "label"], records(), "a folder a class")


def _is_unicode(encoding: str) -> bool:
    return encoding.startswith("utf")


def _is_data(name: PurePosixPath) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in name.parts)
    return not is_hidden and not (name.stem.lower() in _NOT_DATA or name.name.lower() in _NOT_DATA)
