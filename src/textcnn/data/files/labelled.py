"""From a table to labelled rows. Whatever is skipped or mended is counted, with its line."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from textcnn.data.files.columns import find_column, find_label, find_texts
from textcnn.data.files.delimited import rejoin
from textcnn.data.files.formats import Hints, open_table
from textcnn.data.files.table import Table, to_cell
from textcnn.data.limits import MAX_TEXT_CHARACTERS, check_length
from textcnn.data.rows import Row
from textcnn.errors import listing, require
from textcnn.settings import DatasetSettings, Part

log = logging.getLogger(__name__)

_BROKEN_CHARACTER = re.compile("[\ud800-\udfff]")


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


def read_file(path: Path, part: Part, dataset: DatasetSettings, prefix: str = "dataset.") -> Reading:
    texts = [dataset.text] if isinstance(dataset.text, str) else dataset.text or ()
    expected = [name for name in (*texts, dataset.label, dataset.group, dataset.time) if name]
    with open_table(path, Hints(dataset.encoding, dataset.sheet, expected)) as table:
        reading = read_table(table, part, dataset, prefix)
        require(reading.rows, "No row has both a text and a label.")
    return reading


def read_table(table: Table, part: Part, dataset: DatasetSettings, prefix: str = "dataset.") -> Reading:
    """`prefix` is how the user names a column: `dataset.` for `dataset.text=`, or `--` for `--text=`."""
    columns, sample = table.columns, table.sample()
    require(columns, "It is empty.")
    require(sample, "It has a header and no rows.")
    # A separate test or validation file is not split, so it needs neither a group nor a time.
    named = {"group": dataset.group, "time": dataset.time} if part == "train" else {}
    extras = {role: find_column(columns, name, f"dataset.{role}=") for role, name in named.items() if name}
    texts = find_texts(columns, sample, dataset.text, f"{prefix}text=", dataset.label, extras.values())
    label = find_label(columns, sample, dataset.label, f"{prefix}label=", texts, extras.values())
    roles = {"text": " + ".join(columns[n] for n in texts), "label": columns[label]}
    reading = Reading(table.format, roles | {role: columns[n] for role, n in extras.items()})

    known_labels = {row[label].strip() for row in sample}
    for place, record in enumerate(table.records):
        line, cells = record.line, record.cells
        if len(cells) > len(columns):
            # Safe if the text is last, or if the label after it then lands in its column.
            shifted = cells[len(cells) - len(columns) + label].strip()
            cells = rejoin(record, table, texts[-1], is_sure=label > texts[-1] and shifted in known_labels)
            reading.mended["whose text held the separator"].append(line)
        text, labels = " ".join(cells[n].strip() for n in texts).strip(), _labels(cells[label])
        if len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"The text on line {line}")
        if not text or labels is None:
            reading.skipped["without a text" if not text else "without a label"].append(line)
        elif cells == columns:
            reading.skipped["that repeat the header"].append(line)
        else:
            if not text.isascii() and _BROKEN_CHARACTER.search(text):
                text = _BROKEN_CHARACTER.sub("\ufffd", text)
                reading.mended["with half of an emoji"].append(line)
            others = {role: str(cells[n]).strip() for role, n in extras.items()}
            require(others.get("time", "unused"), f"Line {line} has no time.")
            reading.rows.append(Row(place, text, labels, part, **others))
    return reading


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
            if len(lists) == len(labels)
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
    if label.startswith("[") and label.endswith("]"):  # A list, as pandas writes one to CSV.
        return [name for part in label[1:-1].split(separator) if (name := part.strip(" '\""))]
    return [name for part in label.split(separator) if (name := part.strip())]


def _joins_labels(separator: str, labels: set[str], is_multilabel: bool) -> bool:
    joined = [parts for label in labels if len(parts := _parts(label, separator)) > 1]
    all_known = sum(all(part in labels for part in parts) for parts in joined)
    # Ratings such as 1,5 and 2,5 all end alike.
    return all_known >= 0.8 * len(joined) and len({parts[-1] for parts in joined}) > (0 if is_multilabel else 1)
