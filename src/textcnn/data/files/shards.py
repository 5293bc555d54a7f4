"""A folder of tables, each of which holds some of the rows."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path, PurePath
from urllib.parse import unquote

from textcnn.data.files.compression import compression_of, decompressed, without_compression
from textcnn.data.files.delimited import SEPARATORS
from textcnn.data.files.folders import TABLE_SUFFIXES, folder_files
from textcnn.data.files.header import names_a_text_column
from textcnn.data.files.table import SPLITS, ReadOptions, Record, Table, errors_in
from textcnn.runtime.errors import listing, require
from textcnn.runtime.inputs import normalise

log = logging.getLogger(__name__)

_HADOOP_PART = re.compile(r"part-([mr]-)?\d{5}|\d{6}_\d+$")  # as Spark, MapReduce and Hive name their output


def list_shards(folder: Path, options: ReadOptions) -> list[Path]:
    """The files to read as tables, by name. A folder with a text a file has none."""
    require(not (folder / "_delta_log").exists(), "It is a Delta table, which keeps its deleted rows in files.")
    is_saved_dataset = (folder / "dataset_dict.json").exists() or any(folder.glob("data-*-of-*.arrow"))
    require(not is_saved_dataset, "It was saved by `datasets`. Train with dataset=hub, or export it as Parquet.")
    names = sorted(folder_files(folder))
    tables = list(filter(_is_table, names))
    if not tables and names and _holds_rows(folder / names[0], options):  # Parts may have no usual suffix.
        tables = names
    is_flat = all(len(name.parts) == 1 for name in names)  # Without folders there are no classes.
    is_compressed = any(without_compression(name) != name for name in names)
    if not tables and not (is_flat and (is_compressed or not options.plain_lines)):
        return []
    if not options.plain_lines and _are_beside_classes(tables, names):
        return []
    suffixes = (".txt",) if tables else (".txt", "")
    shards = sorted({*tables, *(name for name in names if without_compression(name).suffix.lower() in suffixes)})
    require(shards or not names, f"It holds no tables or .txt files, only {listing(names)}.")
    if others := sorted(set(names) - set(shards)):
        log.warning("Skipped files that are neither tables nor .txt: %s", listing(folder / name for name in others))
    return [folder / name for name in shards]


def _is_table(name: PurePath) -> bool:
    plain = without_compression(name.with_suffix("") if name.suffix.lower() == ".zip" else name)
    return plain.suffix.lower() in TABLE_SUFFIXES or bool(_HADOOP_PART.match(plain.name))


def _holds_rows(path: Path, options: ReadOptions) -> bool:
    """Whether it starts as JSON Lines, Parquet or a table with a header do."""
    with errors_in(path.name), path.open("rb") as file, decompressed(file, compression_of(file.peek())) as stream:
        line = stream.readline(2**12).decode("utf-8-sig", "replace")
    is_header = any(names_a_text_column(line, separator, options) for separator in SEPARATORS)
    return path.suffix.lower() != ".txt" and (is_header or line.startswith(('{"', "PAR1\x15")))


def _are_beside_classes(tables: Sequence[PurePath], names: Sequence[PurePath]) -> bool:
    """Whether the tables only describe a folder of classes, as an `index.csv` does."""
    depth = max((len(name.parts) for name in tables), default=1)
    texts = [name for name in names if name.suffix.lower() == ".txt" and len(name.parts) > depth]
    return len(texts) > len(tables) and len({name.parent for name in texts}) > 1


def partition_values(name: PurePath) -> dict[str, str | None]:
    """From a path such as `year=2024/part-0.parquet`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in name.parent.parts if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def join_shards(names: list[Path], open_shard: Callable[[Path], AbstractContextManager[Table]]) -> Table:
    """One table with the columns of all. One shard is open at a time."""
    headers: dict[Path, list[str]] = {}
    formats: dict[str, str | None] = {}
    for name in names:
        with errors_in(name), open_shard(name) as shard:
            if not all(record.is_blank for record in shard.records):  # Spark leaves empty parts.
                headers[name] = [*(key for key in partition_values(name) if key not in shard.columns), *shard.columns]
                formats[shard.format] = shard.separator
    require(headers, "Its files have no rows.")
    columns = {key: name for header in headers.values() for key, name in zip(_keys(header), header, strict=True)}
    splits = _splits(list(headers))

    def records() -> Iterator[Record]:
        numbers = count(1)
        for name, header in headers.items():
            keys, values = _keys(header), partition_values(name)
            with errors_in(name), open_shard(name) as shard:
                partitions = [values[key] or "" for key in header[: len(header) - len(shard.columns)]]
                for record in shard.records:
                    if record.is_blank:
                        continue
                    cells = [*partitions, *record.cells]
                    if keys != list(columns):
                        shard.check_width(record)
                        by_key = dict(zip(keys, cells, strict=True))
                        cells = [by_key.get(key, "") for key in columns]
                    yield Record(
                        next(numbers), cells, 0, record.has_stray_quote, split=record.split or splits.get(name)
                    )

    format = f"{len(names):,} files: {listing(formats, 3)}"
    separator = next(iter(formats.values()))
    return Table(list(columns.values()), records(), format, separator, unit="row", shard_columns=headers)


def _keys(header: list[str]) -> list[tuple[str, int]]:
    """What matches a column with that of another shard: its name, and how often that came before."""
    names = list(map(normalise, header))
    return [(name, names[:n].count(name)) for n, name in enumerate(names)]


def _splits(names: list[Path]) -> dict[Path, str]:
    """Of shards named as `train-00000.parquet` and `test/0.csv`, so that test rows are not trained on."""
    splits = {}
    for name in names:
        if words := [word for word in re.findall("[a-z]+", name.as_posix().lower()) if word in SPLITS]:
            splits[name] = SPLITS[words[-1]]
    if len(set(splits.values())) < 2:
        return {}
    log.info("The files' names give their splits: %s.", listing(f"{name} is {split}" for name, split in splits.items()))
    return splits
