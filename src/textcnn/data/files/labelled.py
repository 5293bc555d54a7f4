"""From a table to labelled rows. Whatever is skipped or mended is counted, with its line."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import compress, count
from pathlib import Path

from textcnn.config.schema import DatasetSettings, Part
from textcnn.data.files.columns import FLAGS, find_column, find_labels, find_texts
from textcnn.data.files.delimited import rejoin
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import Hints, Table, to_cell
from textcnn.data.files.textfile import BROKEN_CHARACTER
from textcnn.data.rows import Row
from textcnn.runtime.errors import listing, require
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length

log = logging.getLogger(__name__)

_OVERRIDES = "dataset.text=", "dataset.label="


@dataclass
class Reading:
    format: str
    columns: dict[str, str]  # by role
    rows: list[Row] = field(default_factory=list)
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # lines, by reason
    mended: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def log(self, name: str) -> None:
        taken = ", ".join(f"{role} in column {column!r}" for role, column in self.columns.items())
        log.info("%s: %s rows (%s); %s.", name, f"{len(self.rows):,}", self.format, taken)
        for verb, groups in (("Skipped", self.skipped), ("Mended", self.mended)):
            for reason, lines in groups.items():
                log.warning("%s %d rows %s: lines %s.", verb, len(lines), reason, listing(lines, 20))


def read_file(path: Path, part: Part, dataset: DatasetSettings) -> Reading:
    expected = [name for name in (*dataset.text_columns, *dataset.label_columns, dataset.group, dataset.time) if name]
    with open_table(path, Hints(dataset.encoding, dataset.separator, dataset.header, dataset.sheet, expected)) as table:
        reading = read_table(table, part, dataset)
        require(reading.rows, "No row has both a text and a label.")
    return reading


def read_table(table: Table, part: Part, dataset: DatasetSettings, options: tuple[str, str] = _OVERRIDES) -> Reading:
    """`options` are how the user names the text and the label column."""
    columns, sample = table.columns, table.sample()
    require(columns, "It is empty.")
    require(sample, "It has a header and no rows.")
    # A separate test or validation file is not split, so it needs neither a group nor a time.
    named = {"group": dataset.group, "time": dataset.time} if part == "train" else {}
    extras = {role: find_column(columns, name, f"dataset.{role}=") for role, name in named.items() if name}
    texts = find_texts(columns, sample, dataset.text_columns, options[0], dataset.label_columns, extras.values())
    chosen = find_labels(columns, sample, dataset.label_columns, options[1], texts, extras.values())
    label, read_labels = chosen[0], _label_reader(columns, sample, chosen)
    roles = {"text": " + ".join(columns[n] for n in texts), "label": " + ".join(columns[n] for n in chosen)}
    reading = Reading(table.format, roles | {role: columns[n] for role, n in extras.items()})

    known_labels = {row[label].strip() for row in sample}
    for place, record in enumerate(table.records):
        line, cells = record.line, record.cells
        if len(cells) > len(columns):
            # Safe if the text is last, or if the label after it then lands in its column.
            shifted = cells[len(cells) - len(columns) + label].strip()
            cells = rejoin(record, table, texts[-1], is_sure=label > texts[-1] and shifted in known_labels)
            reading.mended["whose text held the separator"].append(line)
        if record.has_stray_quote and table.separator != "\t":
            reading.mended["with quote marks that do not pair up"].append(line)
        text, labels = " ".join(cells[n].strip() for n in texts).strip(), read_labels(cells)
        if len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"The text on line {line}")
        if not text or labels is None:
            reading.skipped["without a text" if not text else "without a label"].append(line)
        elif cells == columns:
            reading.skipped["that repeat the header"].append(line)
        else:
            if not text.isascii() and BROKEN_CHARACTER.search(text):
                text = BROKEN_CHARACTER.sub("\ufffd", text)
                reading.mended["with half of an emoji"].append(line)
            others = {role: str(cells[n]).strip() for role, n in extras.items()}
            require(others.get("time", "unused"), f"Line {line} has no time.")
            reading.rows.append(Row(place, text, labels, part, **others))
    return reading


def _label_reader(
    columns: list[str], sample: list[list[str]], chosen: list[int]
) -> Callable[[list[str]], tuple[str, ...] | None]:
    """Labels come as names, as columns of 0 and 1, or as one list of 0 and 1."""

    def flagged(names: Iterable[object], flags: Iterable[str]) -> tuple[str, ...] | None:
        values = [FLAGS.get(flag.strip().lower()) for flag in flags]
        return None if None in values else tuple(map(str, compress(names, values)))

    if len(chosen) > 1:
        return lambda cells: flagged((columns[n] for n in chosen), (cells[n] for n in chosen))
    [label] = chosen
    lists = [_flags(row[label]) for row in sample if row[label]]
    if len(set(map(len, lists))) == 1 and len(lists[0]) > 1 and all(set(flags) <= FLAGS.keys() for flags in lists):
        return lambda cells: flagged(count(), _flags(cells[label])) if cells[label] else None
    return lambda cells: _labels(cells[label])


def _flags(cell: str) -> list[str]:
    is_list = isinstance(getattr(cell, "value", None), list) or cell.startswith("[")
    return re.findall(r"[^\s,\[\]]+", cell.lower()) if is_list else []


def _labels(cell: str) -> tuple[str, ...] | None:
    """An empty list says that no label applies. An empty cell says nothing."""
    if isinstance(items := getattr(cell, "value", None), list):
        return tuple(dict.fromkeys(name for item in items if (name := to_cell(item).strip())))
    return (cell.strip(),) if cell.strip() else None


def split_labels(rows: list[Row], separator: str | None, known: Collection[str] = ()) -> list[Row]:
    """Split cells such as `joy,love`. With no separator given, one is taken only if its parts are labels themselves."""
    labels = Counter(label for row in rows for label in row.labels)
    if separator is None:
        lists = [label for label in labels if label.startswith("[") and label.endswith("]")]
        separator = (
            ","
            if 0 < len(lists) == len(labels)
            else next((s for s in ",;|" if _joins_labels(s, {*labels, *known}, bool(known))), "none")
        )
        if separator != "none":
            log.warning(
                "Labels such as %r are read as several. dataset.label_separator=none keeps them whole.",
                max(labels, key=lambda label: (separator in label, labels[label])),
            )
    if separator == "none":
        return rows
    parts = {label: _parts(label, separator) for label in labels}
    return [row._replace(labels=tuple(dict.fromkeys(p for label in row.labels for p in parts[label]))) for row in rows]


def _parts(label: str, separator: str) -> list[str]:
    if label.startswith("[") and label.endswith("]"):  # A list, as Python or NumPy prints one.
        parts = re.findall(
            r"'(.*?)'|\"(.*?)\"|([^,]+)" if "," in label else r"'(.*?)'|\"(.*?)\"|(\S+)", label[1:-1].replace(", ", ",")
        )
        return [name for part in parts if (name := "".join(part).strip())]
    return [name for part in label.split(separator) if (name := part.strip())]


def _joins_labels(separator: str, labels: set[str], is_multilabel: bool) -> bool:
    joined = [parts for label in labels if len(parts := _parts(label, separator)) > 1]
    all_known = sum(all(part in labels for part in parts) for parts in joined)
    # Ratings such as 1,5 and 2,5 all end alike.
    return all_known >= 0.8 * len(joined) and len({parts[-1] for parts in joined}) > (0 if is_multilabel else 1)
