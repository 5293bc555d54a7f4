"""Finding the text column and the label column, by name or else by content."""

import logging
from collections.abc import Iterable, Sequence
from statistics import fmean

from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)

TEXT_NAMES = (
    "text", "texts", "sentence", "review", "content", "message", "comment", "body", "tweet", "question",
    "utterance", "文本", "内容", "评论", "句子",
)  # fmt: skip
LABEL_NAMES = (
    "label", "labels", "class", "category", "target", "sentiment", "intent", "topic", "标签", "类别", "分类",
)  # fmt: skip

FLAGS = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
    "": False,
}

Sample = Sequence[Sequence[str]]


def plain_name(name: str) -> str:
    return " ".join(name.casefold().split())


def find_texts(
    columns: Sequence[str],
    sample: Sample,
    names: Sequence[str],
    option: str,
    labels: Sequence[str] = (),
    taken: Iterable[int] = (),
) -> list[int]:
    """One column, unless the user names several to join."""
    if names:
        return [find_column(columns, name, option) for name in names]
    taken = {*taken, *(n for n, name in enumerate(columns) if plain_name(name) in map(plain_name, labels))}
    free = [n for n in range(len(columns)) if n not in taken and str(n + 1) not in labels]
    require(free, "There is no column left for the text.")
    lengths = {column: fmean([_wordiness(row[column]) for row in sample] or [0]) for column in free}
    varied = [column for column in free if not _repeats(sample, column)] or free
    wordy = [column for column in varied if lengths[column] >= max(map(lengths.__getitem__, varied)) / 2]
    candidates = [column for column in _named(columns, TEXT_NAMES) if column in free] or wordy
    # A column named "review" may hold stars, and one named "comment" a few stock notes.
    if all(not lengths[column] or column not in varied for column in candidates):
        candidates += [column for column in wordy if lengths[column] > max(15, *map(lengths.__getitem__, candidates))]
    return [_only(candidates, columns, "text", option)]


def find_labels(
    columns: Sequence[str], sample: Sample, names: Sequence[str], option: str, texts: list[int], taken: Iterable[int]
) -> list[int]:
    """One column, unless the user names one for each label."""
    if names:
        labels = [find_column(columns, name, option) for name in names]
        require(set(labels).isdisjoint(texts), "One column cannot be both the text and the label.")
        return labels
    free = set(range(len(columns))) - {*texts, *taken}
    others = [column for column in sorted(free) if any(row[column] for row in sample)]
    named = [column for column in _named(columns, LABEL_NAMES) if column in free]
    require(
        named or others,
        f"It lacks a text or a label column: the columns are {listing(map(repr, columns))}. "
        "If cells are separated by something other than , ; | or a tab, set dataset.separator.",
    )
    # The sample of a sorted file may show one label only, so a constant column is a candidate too.
    candidates = named or [column for column in others if _repeats(sample, column)] or others
    flags = [columns[n] for n in candidates if {row[n].strip().lower() for row in sample} <= FLAGS.keys()]
    both = f"; or, for one label a column, dataset.label=[{','.join(flags)}]" if len(flags) > 1 else ""
    return [_only(candidates, columns, "label", option, both)]


def find_column(columns: Sequence[str], name: str, option: str) -> int:
    matches = [n for n, column in enumerate(columns) if column == name] or _named(columns, [plain_name(name)])
    if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
        return int(name) - 1
    require(
        matches,
        f"{option}{name}: there is no such column. The columns are {listing(map(repr, columns), 30)}.",
    )
    require(
        len(matches) == 1,
        f"Several columns are named {name!r}. Give a number, as in {option}{matches[0] + 1}",
    )
    return matches[0]


def _named(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns with the first of the names, else those with any."""
    plain = list(map(plain_name, columns))
    return [n for n, name in enumerate(plain) if name == names[0]] or [
        n for n, name in enumerate(plain) if name in names
    ]


def _only(candidates: list[int], columns: Sequence[str], role: str, option: str, more: str = "") -> int:
    if len(candidates) == 1:
        return candidates[0]
    names = [columns[n] if columns.count(columns[n]) == 1 else str(n + 1) for n in candidates]
    choices = [f'{option}"{name}"' if " " in name else option + name for name in names]
    raise UserError(f"Several columns could be the {role}. Add one of: {listing(choices)}{more}")


def _wordiness(cell: str) -> int:
    """Letters, with Chinese characters counted thrice. An id or a web address has few words for its length."""
    letters = sum(len(character.encode()) for character in cell[:1000] if character.isalpha())
    return min(letters, 8) if cell.isascii() and " " not in cell.strip() else letters


def _repeats(sample: Sample, column: int) -> bool:
    cells = [row[column] for row in sample if row[column]]
    return len(set(cells)) <= len(cells) / 2


def remembered(columns: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    """The text columns that a model was trained on, if this table has them."""
    if set(map(plain_name, names)) <= set(map(plain_name, columns)):
        return names
    if len(names) > 1 and len(columns) > 1:
        log.warning("The model was trained on the columns %s joined, which this file lacks.", listing(map(repr, names)))
    return ()
