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
from textcnn.data.rows import UnlabelledRow
from textcnn.data.splits import Split, rank_times
from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pool:
    texts: Sequence[str] = ()
    groups: Sequence[str] = ()
    times: Sequence[str] = ()

    @classmethod
    def sample(cls, rows: Iterable[UnlabelledRow], limit: int) -> "Pool":
        """At most `limit` different texts, in one pass.

        Those with the lowest hashes are kept. So the order of the file has no effect, and a file that has grown
        gives mostly the same texts, whose vectors may be cached.
        """
        heap: list[tuple[int, str]] = []
        kept: dict[str, UnlabelledRow] = {}
        is_cut = False
        for row in rows:
            text = without_surrogates(row.text.strip())
            if not text or text in kept:
                continue
            kept[text] = row
            digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
            heapq.heappush(heap, (-int.from_bytes(digest), text))
            if len(heap) > limit:
                del kept[heapq.heappop(heap)[1]]
                is_cut = True
        require(heap, "There are no unlabelled texts.")
        if is_cut:
            log.warning("Using a sample of %s unlabelled texts. dataset.max_unlabelled sets how many.", f"{limit:,}")
        texts = [text for _, text in sorted(heap, reverse=True)]
        return cls(texts, [kept[text].group for text in texts], [kept[text].time for text in texts])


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
        others = _group_and_time_columns(columns, dataset)
        names = " + ".join(table.columns[n] for n in texts)
        log.info("%s (%s): unlabelled text in column %r.", path.name, table.format, names)
        rows = (
            UnlabelledRow(text, **{role: str(cells[n]).strip() for role, n in others.items()})
            for text, cells in texts_with_cells(table, texts)
        )
        return Pool.sample(rows, dataset.max_unlabelled)


def texts_with_cells(table: Table, columns: list[int]) -> Iterator[tuple[str, list[str]]]:
    """Of each row that is not blank, and does not repeat the header."""
    width = len(table.columns)
    for record in table.records:
        if record.is_blank or (width > 1 and record.cells == table.columns):
            continue
        if len(record.cells) > width:
            record = table.rejoin_text(record, columns[-1], is_safe=width == 2)
        yield table.text([record.cells[n] for n in columns], record.line), record.cells


def with_pool_rows(
    splits: Sequence[Split], text_ids: np.ndarray, groups: Sequence[str], times: Sequence[str], pool: Pool
) -> tuple[list[Split], np.ndarray]:
    """Each split with the pool's rows that it may learn from, and the rows that any split may.

    `text_ids` are of the labelled rows and then of the pool; `groups` and `times` are of the labelled rows. A split's
    rows are numbered among those that any may use.
    """
    pool_ids = text_ids[-len(pool.texts) :]
    is_eligible = np.zeros(len(pool_ids), bool)
    candidates = _before_test_rows(splits[0].test, times, pool) if any(times) else np.arange(len(pool_ids))
    _, first_copies = np.unique(pool_ids[candidates], return_index=True)
    is_eligible[candidates[first_copies]] = True
    allowed = []
    for split in splits:
        held_out = np.concatenate((split.validation, split.test))
        is_labelled = np.isin(pool_ids, text_ids[np.concatenate((split.train, held_out))])
        held_out_groups = {groups[row] for row in held_out} - {""} if groups else set()
        is_in_held_out_group = np.array([group in held_out_groups for group in pool.groups])
        allowed.append(is_eligible & ~is_labelled & ~is_in_held_out_group)
        require(
            allowed[-1].any(),
            "Every unlabelled text copies a labelled row, or shares a group with a held-out one. "
            "dataset.unlabelled needs other texts.",
        )
    used = np.flatnonzero(np.any(allowed, 0))
    if left_out := len(candidates) - len(used):
        log.info(
            "Left out %s unlabelled texts that copy a labelled row or each other, or share a held-out row's group.",
            f"{left_out:,}",
        )
    return [replace(split, pool=np.flatnonzero(rows[used])) for split, rows in zip(splits, allowed, strict=True)], used


def _before_test_rows(test: np.ndarray, times: Sequence[str], pool: Pool) -> np.ndarray:
    """The pool's rows from before the first test row. A test file has no times, and comes after all that have one."""
    all_times = np.array([*times, *pool.times], object)
    has_time = all_times != ""
    ranks = np.full(len(all_times), np.inf)
    ranks[has_time] = rank_times(all_times[has_time].tolist(), lambda _: "dataset.unlabelled")
    labelled_ranks, pool_ranks = np.split(ranks, [len(times)])
    after_labelled = labelled_ranks[np.isfinite(labelled_ranks)].max() + 1
    earlier = np.flatnonzero(pool_ranks < labelled_ranks[test].min(initial=after_labelled))
    require(
        len(earlier),
        "No unlabelled text has a time before the test rows, and later ones would flatter the scores. "
        "Give earlier texts, or leave out dataset.time.",
    )
    if left_out := len(pool_ranks) - len(earlier):
        log.warning("Left out %s unlabelled texts that have no time before the test rows.", f"{left_out:,}")
    return earlier


def _group_and_time_columns(columns: Columns, dataset: DatasetSettings) -> dict[str, int]:
    require(
        not dataset.time or columns.has([dataset.time]),
        f"It needs the column {dataset.time!r} of dataset.time, so that texts from the test period can be left out.",
    )
    names = {"group": dataset.group, "time": dataset.time}
    return {role: columns.find(name, role) for role, name in names.items() if name and columns.has([name])}


def _text_columns(columns: Columns, trained_on: Sequence[str]) -> list[int]:
    try:
        return columns.texts(trained_on)
    except UserError as error:  # Its advice is dataset.text, which would apply to the training file.
        wanted = listing(map(repr, trained_on or ["text"]))
        advice = f"It needs the columns {wanted}." if len(trained_on) > 1 else f"Name the right one {wanted}."
        raise UserError(f"No column is plainly the text of all its rows. {advice}") from error
