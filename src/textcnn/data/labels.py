"""From labels as they are written to the names of classes."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from textcnn.data.files.table import Override, config_override
from textcnn.data.rows import Row
from textcnn.runtime.errors import UserError, listing

log = logging.getLogger(__name__)

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_LIST = re.compile(r"\[\s*(['\"].*|[\d\s]*|.*,.*)\]", re.DOTALL)  # `[Late parcel]` is a name.


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Numbers in numeric order, then the rest."""
    return sorted(labels, key=lambda label: (0, float(label), label) if is_number(label) else (1, 0, label))


def is_number(label: str) -> bool:
    return bool(_NUMBER.fullmatch(label))


def first_rows(rows: list[Row]) -> dict[str, int]:
    """Each label, with the index of the first row that has it."""
    first: dict[str, int] = {}
    for n, row in enumerate(rows):
        for label in row.labels:
            first.setdefault(label, n)
    return first


def split_labels(
    rows: list[Row],
    separator: str | None,
    where: Callable[[int], str],
    known: Collection[str] = (),
    override: Override = config_override,
) -> list[Row]:
    """Split cells such as `joy,love` or `['joy', 'love']`.

    `where` gives a row's file and line. `known` are the classes of a multi-label model.
    """
    labels = first_rows(rows)
    if separator is None:
        separator = _find_separator(labels, where, known, override)
        if separator != "none":
            example = max(labels, key=lambda label: separator in label)
            whole = override("label_separator", "none")
            log.warning("Labels such as %r are read as several. %s keeps them whole.", example, whole)
    if separator == "none":
        return rows
    return _rename(rows, {label: _split(label, separator) for label in labels})


def merge_spellings(rows: list[Row], known: Collection[str] = (), override: Override = config_override) -> list[Row]:
    """Give labels that differ only in case, width, spacing or a final .0 one spelling: known, else the commonest."""
    counts = Counter(label for row in rows if row.part != "test" for label in row.labels)
    counts.update({label: 0 for row in rows for label in row.labels})  # Test rows have no vote.
    spellings = {_spelling_key(label): label for label in known}
    names = {}
    for label, _ in counts.most_common():
        names[label] = label if label in known else spellings.setdefault(_spelling_key(label), label)
    merged = [f"{label!r} as {name!r}" for label, name in names.items() if label != name]
    if not merged:
        return rows
    log.warning("Reading the label %s. %s keeps them apart.", listing(merged), override("merge_labels", False))
    return _rename(rows, {label: [name] for label, name in names.items()})


def _rename(rows: list[Row], names: dict[str, list[str]]) -> list[Row]:
    renamed = {
        labels: tuple(dict.fromkeys(name for label in labels for name in names[label]))
        for labels in {row.labels for row in rows}
    }
    return [row._replace(labels=renamed[row.labels]) for row in rows]


def _spelling_key(label: str) -> str:
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(words))


def _find_separator(
    labels: dict[str, int], where: Callable[[int], str], known: Collection[str], override: Override
) -> str:
    """A character is the separator if the parts that it gives are labels themselves."""
    if all(map(_is_bracketed, labels)):
        return "," if any(map(_LIST.fullmatch, labels)) else "none"
    singles = {*labels, *known}
    for separator in ",;|#":  # doccano joins labels with #.
        joined = {label: parts for label in labels if len(parts := _split(label, separator)) > 1}
        are_ratings = all(re.fullmatch(r"\d+,[05]", label) for label in joined)  # such as 2,5
        if not joined or (are_ratings and not known):
            continue
        complete = [label for label, parts in joined.items() if singles.issuperset(parts)]
        if len(complete) >= 0.8 * len(joined):
            return separator
        # In a name such as "Food, drink", a space follows the separator.
        firsts = singles | {parts[0] for parts in joined.values()}
        partial = [
            label
            for label, parts in joined.items()
            if f"{separator} " not in label and (parts[0] in singles or not firsts.isdisjoint(parts[1:]))
        ]
        if unclear := complete + partial:
            raise UserError(
                f"{where(labels[unclear[0]])}: the label {unclear[0]!r} could be one class or several. "
                f"Add {override('label_separator', separator)} to split such labels, "
                f"or {override('label_separator', 'none')} to keep them whole."
            )
    return "none"


def _is_bracketed(label: str) -> bool:
    return label.startswith("[") and label.endswith("]")


def _split(label: str, separator: str) -> list[str]:
    if not _is_bracketed(label):
        parts = label.split(separator)
    elif label[1:].lstrip().startswith(("'", '"')):  # as Python or NumPy prints a list of strings
        parts = [text for _, text in re.findall(r"""(['"])(.*?)\1""", label)]
    elif re.fullmatch(r"\[[\d\s]*\]", label):  # as NumPy prints numbers
        parts = label[1:-1].split()
    else:
        parts = label[1:-1].split(separator)
    return [name for part in parts if (name := part.strip())]
