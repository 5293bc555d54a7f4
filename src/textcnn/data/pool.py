"""The pool: the texts of `dataset.unlabelled`."""

import hashlib
import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from textcnn.config.schema import DatasetSettings
from textcnn.data.files.columns import Columns
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions, Table
from textcnn.data.files.textfile import without_surrogates
from textcnn.data.splits import Split
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length

log = logging.getLogger(__name__)

Entry = tuple[str, str]  # a text, and its value of dataset.group


@dataclass(frozen=True)
class Pool:
    texts: Sequence[str] = ()
    groups: Sequence[str] = ()

    @classmethod
    def sample(cls, entries: Iterable[Entry], limit: int) -> "Pool":
        """At most `limit` different texts, in one pass.

        Those with the lowest hashes are kept. So the order of the file has no effect, and a file that has grown
        gives mostly the same texts, whose vectors may be cached.
        """
        heap: list[tuple[int, str]] = []
        groups: dict[str, str] = {}
        is_cut = False
        for raw, group in entries:
            text = without_surrogates(raw.strip())
            if not text or text in groups:
                continue
            groups[text] = group
            heapq.heappush(heap, (-_hash(text), text))
            if len(heap) > limit:
                del groups[heapq.heappop(heap)[1]]
                is_cut = True
        require(heap, "There are no unlabelled texts.")
        if is_cut:
            log.warning("Using a sample of %s unlabelled texts. dataset.max_unlabelled sets how many.", f"{limit:,}")
        texts = [text for _, text in sorted(heap, reverse=True)]
        return cls(texts, [groups[text] for text in texts])


def pool_file(dataset: DatasetSettings) -> Path | None:
    if not dataset.unlabelled:
        return None
    path = Path(dataset.unlabelled).expanduser()
    require(path.is_file() or path.is_dir(), f"dataset.unlabelled: there is no file {path}")
    return path


def read_pool(path: Path, dataset: DatasetSettings, text_columns: Sequence[str]) -> Pool:
    """As `textcnn predict` reads a file. Labels in it are ignored."""
    options = ReadOptions(expected=text_columns, plain_lines=True)
    if dataset.path and Path(dataset.path).suffixes == path.suffixes:  # What the user says of one holds for both.
        said = {key: getattr(dataset, key) for key in ("encoding", "separator", "quoting", "header")}
        options = replace(options, **said)
    with open_table(path, options) as table:
        columns = Columns(table, options)
        require(columns.cells and columns.cells[0], "There are no unlabelled texts.")
        texts = _text_columns(columns, text_columns)
        group = columns.find(dataset.group, "group") if dataset.group and columns.has([dataset.group]) else None
        names = " + ".join(table.columns[n] for n in texts)
        log.info("%s (%s): unlabelled text in column %r.", path.name, table.format, names)
        rows = texts_with_cells(table, texts)
        entries = ((text, "" if group is None else str(cells[group]).strip()) for text, cells in rows)
        return Pool.sample(entries, dataset.max_unlabelled)


def texts_with_cells(table: Table, columns: list[int]) -> Iterator[tuple[str, list[str]]]:
    """Of each row that is not blank, and does not repeat the header."""
    width = len(table.columns)
    for record in table.records:
        cells = record.cells
        if record.is_blank or (width > 1 and cells == table.columns):
            continue
        if len(cells) > width:
            cells = table.rejoin_text(record, columns[-1], is_safe=width == 2)
        text = " ".join(cells[n].strip() for n in columns)
        if len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"The text on {table.unit} {record.line}")
        yield text, cells


def with_pool_rows(
    splits: Sequence[Split], text_ids: np.ndarray, groups: Sequence[str], pool: Pool
) -> tuple[list[Split], np.ndarray]:
    """Each split with the pool's rows that it may learn from, and the rows that any split may.

    `text_ids` are of the labelled rows and then of the pool, and `groups` of the labelled rows. A split's rows are
    numbered among those that any may use.
    """
    pool_ids = text_ids[-len(pool.texts) :]
    is_first_copy = np.zeros(len(pool_ids), bool)
    is_first_copy[np.unique(pool_ids, return_index=True)[1]] = True
    allowed = []
    for split in splits:
        held_out = np.concatenate((split.validation, split.test))
        is_labelled = np.isin(pool_ids, text_ids[np.concatenate((split.train, held_out))])
        held_out_groups = {groups[row] for row in held_out} - {""} if groups else set()
        is_in_held_out_group = np.array([group in held_out_groups for group in pool.groups])
        allowed.append(is_first_copy & ~is_labelled & ~is_in_held_out_group)
        require(
            allowed[-1].any(),
            "Every unlabelled text copies a labelled row, or shares a group with a held-out one. "
            "dataset.unlabelled needs other texts.",
        )
    used = np.flatnonzero(np.any(allowed, 0))
    if left_out := len(pool_ids) - len(used):
        log.info(
            "Left out %s unlabelled texts that copy a labelled row or each other, or share a held-out row's group.",
            f"{left_out:,}",
        )
    return [replace(split, pool=np.flatnonzero(rows[used])) for split, rows in zip(splits, allowed, strict=True)], used


def _text_columns(columns: Columns, trained_on: Sequence[str]) -> list[int]:
    try:
        return columns.texts(trained_on)
    except UserError as error:  # Its advice is dataset.text, which would apply to the training file.
        wanted = listing(map(repr, trained_on or ["text"]))
        raise UserError(f"Several columns could be the text. Name the right one {wanted}.") from error


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
