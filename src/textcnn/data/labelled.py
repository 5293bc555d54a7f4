"""From a table to labelled rows. Whatever is skipped or repaired is counted, with its line."""

import logging
import math
import re
import unicodedata
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from textcnn.config.schema import Part
from textcnn.data.files.annotations import add_negative_class, choices, is_span, prodigy_answer, refuse_nested_labels
from textcnn.data.files.columns import FLAGS, Columns
from textcnn.data.files.table import ReadOptions, Record, Table, to_cell
from textcnn.data.files.textfile import SURROGATE
from textcnn.data.rows import Row, UnlabelledRow
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import normalise
from textcnn.runtime.task import Label

log = logging.getLogger(__name__)

NO_LABEL = "without a label"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*(?!(?P=mark))([.,]\d+)?")


@dataclass
class Reading:
    name: str
    format: str
    unit: str  # what `lines` count
    columns: dict[str, list[str]]  # by role
    header: list[str]
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each row
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # lines, by reason
    repaired: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    unlabelled: list[UnlabelledRow] = field(default_factory=list)  # among the training rows
    records: dict[int, Record] = field(default_factory=dict)  # by place, skipped ones too, if they were asked for
    integer_labels: bool = False  # whether the file gave every label the type of an integer
    has_flags: bool = False  # whether its labels are 0 or 1 for each class

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def skip_empty_lists(self) -> None:
        """For single-label data, where `[]` is how an annotation tool writes a row that nobody has labelled."""
        if self.has_flags:
            return
        rows, lines = self.rows, self.lines
        self.rows, self.lines = [], []
        for row, line in zip(rows, lines, strict=True):
            if row.labels not in ((), ("[]",)):
                self.rows.append(row)
                self.lines.append(line)
                continue
            insort(self.skipped[NO_LABEL], line)
            if row.part == "train":
                self.unlabelled.append(UnlabelledRow(row.text, row.group, row.time))

    def log(self, advice: Mapping[str, str] | None = None) -> None:
        """`advice` adds a sentence to the notice of a reason."""
        taken = ", ".join(f"{role} in column {' + '.join(names)!r}" for role, names in self.columns.items())
        log.info("%s: %s rows (%s); %s.", self.name, f"{len(self.rows):,}", self.format, taken)
        for verb, groups in (("Skipped", self.skipped), ("Repaired", self.repaired)):
            for reason, lines in groups.items():
                notice = f"{verb} {len(lines)} rows {reason}: {self.unit}s {listing(lines, 20)}."
                log.warning("%s", f"{notice} {advice[reason]}" if advice and reason in advice else notice)


def read_table(
    name: str,
    table: Table,
    options: ReadOptions,
    part: Part,
    roles: dict[str, list[str]],
    keep_records: bool = False,
    classes: Sequence[Label] = (),
) -> Reading:
    """`roles` names any group, time and weight columns, and the text and label columns that the training rows had.

    The text and label columns that `options` names come first, then those of `roles` if the table has them.
    `classes` are those of the model that is to be judged.
    """
    columns = Columns(table, options)
    require(columns.cells and columns.cells[0], "It is empty, or has a header and no rows.")
    if not options.label:
        refuse_nested_labels(table.columns)
    extras = {role: columns.find(roles[role][0], role) for role in ("group", "time", "weight") if role in roles}
    remembered = [] if options.label else _remembered_labels(columns, roles.get("label", ()), classes)
    texts = columns.texts(roles.get("text", ()), [*extras.values(), *(columns.find(n, "label") for n in remembered)])
    labels = columns.labels(remembered, [*texts, *extras.values()])
    if part == "train" and not options.text:
        columns.check_other_texts(texts[0], [*labels, *extras.values()])
    taken = {"text": texts, "label": labels} | {role: [n] for role, n in extras.items()}
    names = {role: [table.columns[n] for n in numbers] for role, numbers in taken.items()}
    reading = Reading(name, table.format, table.unit, names, table.columns)
    weight_column = extras.pop("weight", None)

    read_flags = _flag_reader(columns, labels)
    reading.has_flags = bool(read_flags)
    reading.integer_labels = not read_flags and "Excel" not in table.format  # Excel's numbers have no such type.
    known_labels = set(map(str.strip, columns.cells[labels[0]]))
    # Of a file with its own splits, training takes all, and a test or validation takes the split of that name.
    wanted = (record for record in table.records if part == "train" or record.split in (None, part))
    records: Iterable[Record] = (record for record in wanted if not record.is_blank)
    if (answer := prodigy_answer(table.columns)) is not None:
        records = list(records)
        add_negative_class(records, labels[0], answer)
    for place, record in enumerate(records):
        if surplus := len(record.cells) - len(table.columns):
            label_fits = labels[0] > texts[-1] and record.cells[labels[0] + surplus].strip() in known_labels
            record = table.rejoin_text(record, texts[-1], is_safe=label_fits)
            reading.repaired["whose text held the separator"].append(record.line)
        line, cells = record.line, record.cells
        if record.has_stray_quote and table.separator != "\t":
            reading.repaired["with quote marks that do not pair up"].append(line)
        if cells == table.columns:
            reading.skipped["that repeat the header"].append(line)
            continue
        if keep_records:
            reading.records[place] = record
        if answer is not None and answer not in labels and cells[answer] in ("reject", "ignore"):
            reading.skipped["that the annotator rejected or ignored"].append(line)
            continue
        text = table.text([cells[n] for n in texts], line)
        others: dict[str, Any] = {role: str(cells[n]).strip() for role, n in extras.items()}
        try:
            row_labels = read_flags(cells) if read_flags else _label_names(cells[labels[0]])
        except UserError as error:
            raise UserError(f"On {table.unit} {line}, {error}") from error
        if not text or row_labels is None:
            reading.skipped[NO_LABEL if text else "without a text"].append(line)
            if text and (record.split or part) == "train":
                reading.unlabelled.append(UnlabelledRow(text, **others))
            continue
        if not text.isascii() and SURROGATE.search(text):
            text = SURROGATE.sub("\ufffd", text)
            reading.repaired["with half of an emoji"].append(line)
        row_part: Any = record.split or part
        if weight_column is not None and row_part == "train":
            others["weight"] = _read_weight(cells[weight_column], f"{table.unit} {line}")
        reading.rows.append(Row(place, text, row_labels, row_part, **others, number=record.number))
        reading.lines.append(line)
        reading.integer_labels = reading.integer_labels and _holds_integers(cells[labels[0]])
    return reading


def _read_weight(cell: str, where: str) -> float:
    """Such as `2`, `0.5`, `0,5`, `1e-3`, `1,200.5` or `50%`."""
    text = unicodedata.normalize("NFKC", cell).strip()
    number = text.removesuffix("%").strip()
    require(
        not re.fullmatch(r"[1-9]\d{0,2},\d{3}", number),
        f"On {where}, the comma in the weight {text!r} could mark decimals or thousands. Write it without a comma.",
    )
    if (grouped := _THOUSANDS.fullmatch(number)) and not re.fullmatch(r"\d+\.\d+", number):
        number = number.replace(grouped["mark"], "")
    try:
        weight = float(number.replace(",", "."))
    except ValueError:
        weight = math.nan
    require(0 <= weight < math.inf, f"On {where}, the weight is {text!r:.40}. It must be a number, 0 or more.")
    return weight / 100 if text.endswith("%") else weight


def _remembered_labels(columns: Columns, names: Sequence[str], classes: Sequence[Label]) -> Sequence[str]:
    """Labels such as `stars >= 4` bear the name of a column with other values. Then the classes are in another."""
    if not columns.has(names):
        return []
    if len(names) > 1 or not classes:
        return names
    known = set(map(normalise, classes))
    matches = [sum(normalise(cell) in known for cell in cells) for cells in columns.cells]
    is_elsewhere = 2 * matches[columns.find(names[0], "label")] < max(matches)
    return [] if is_elsewhere else names


def _flag_reader(columns: Columns, labels: list[int]) -> Callable[[list[str]], tuple[str, ...] | None] | None:
    """For labels that come as columns of 0 and 1, or as one list of 0 and 1, and not as names."""
    if len(labels) > 1:
        names = [columns.names[n] for n in labels]
        return lambda cells: _flagged(names, [cells[n] for n in labels])
    [label] = labels
    lists = [_list_items(cell) for cell in columns.cells[label] if cell]
    if len(set(map(len, lists))) == 1 and len(lists[0]) > 1 and all(set(items) <= FLAGS.keys() for items in lists):
        return lambda cells: _flagged(map(str, count()), _list_items(cells[label])) if cells[label] else None
    return None


def _flagged(names: Iterable[str], cells: list[str]) -> tuple[str, ...]:
    chosen = []
    for name, cell in zip(names, cells, strict=False):
        flag = FLAGS.get(cell.strip().lower())
        if flag is None:
            raise UserError(f"the label {name!r} is {cell!r:.40}. Each of several label columns must hold 0 or 1.")
        if flag:
            chosen.append(name)
    return tuple(chosen)


def _list_items(cell: str) -> list[str]:
    is_list = isinstance(getattr(cell, "value", None), list) or cell.startswith("[")
    return re.findall(r"[^\s,\[\]]+", cell.lower()) if is_list else []


def _label_names(cell: str) -> tuple[str, ...] | None:
    """An empty list says that no label applies. An empty cell says nothing."""
    value = getattr(cell, "value", cell)
    items = value if isinstance(value, list) else choices(value)
    if items is not None:
        require(not any(map(is_span, items)), "the labels mark parts of the text. textcnn classifies whole texts.")
        return tuple(dict.fromkeys(name for item in items if (name := to_cell(item).strip())))
    return (cell.strip(),) if cell.strip() else None


def _holds_integers(cell: str) -> bool:
    value = getattr(cell, "value", cell)
    return all(type(item) is int for item in (value if isinstance(value, list) else [value]))
