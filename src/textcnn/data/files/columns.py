"""Finding the text column and the label column, by name or else by content."""

import logging
import re
from collections.abc import Collection, Sequence
from statistics import fmean

from textcnn.data.files.table import SPLITS, ReadOptions, Table
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import choose_columns, normalise

log = logging.getLogger(__name__)

TEXT_NAMES = (
    "text", "texts", "sentence", "review", "content", "message", "comment", "body", "tweet", "question",
    "utterance", "文本", "内容", "评论", "句子",
)  # fmt: skip
LABEL_NAMES = (
    "label", "labels", "class", "category", "target", "sentiment", "intent", "topic", "标签", "类别", "分类",
)  # fmt: skip
FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no", ""), False)
_TITLE_NAMES = ("title", "subject", "headline", "summary", "标题")
_PROSE_LETTERS = 15


def repeats(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) <= len(filled) / 2


class Columns:
    """A table's columns, each with a sample of its cells."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        sample = table.sample()
        self.names = table.columns
        self.cells = [[row[n] for row in sample] for n in range(len(self.names))]
        self.letters = [fmean(map(_count_letters, cells or [""])) for cells in self.cells]
        self.options = options
        self._shard_columns = table.shard_columns

    def has(self, names: Sequence[str]) -> bool:
        return bool(names) and all(self._named([normalise(name)]) for name in names)

    def find(self, name: str, key: str) -> int:
        """By its name, or its number from 1."""
        matches = [n for n, column in enumerate(self.names) if column == name] or self._named([normalise(name)])
        if not matches and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        known = listing(map(repr, self.names), 30)
        require(matches, f"{self.options.override(key, name)}: there is no such column. The columns are {known}.")
        return self._only(matches, key)

    def texts(self, remembered: Sequence[str] = (), taken: Collection[int] = ()) -> list[int]:
        """The columns that the user names, else those that a model was trained on, else the likeliest one."""
        if self.options.text or self.has(remembered):
            texts = [self.find(name, "text") for name in self.options.text or remembered]
        else:
            texts = [self._infer_text(remembered, taken)]
        for shard, names in self._shard_columns.items():
            missing = [self.names[n] for n in texts if normalise(self.names[n]) not in map(normalise, names)]
            require(not missing, f"{shard} lacks the text column {listing(map(repr, missing))} of the other files.")
        return texts

    def _infer_text(self, remembered: Sequence[str], taken: Collection[int]) -> int:
        taken = {*taken, *(self.find(name, "label") for name in self.options.label)}
        free = [n for n in range(len(self.names)) if n not in taken]
        require(free, "There is no column left for the text.")
        if len(remembered) > 1 and any(self.cells):
            return self._joined_text(remembered, free)
        varied = [n for n in free if not repeats(self.cells[n])] or free
        most_letters = max(self.letters[n] for n in varied)
        wordy = [n for n in varied if self.letters[n] >= most_letters / 2]
        candidates = [n for n in self._named(TEXT_NAMES) if n in free] or wordy
        prose = [n for n in wordy if self.letters[n] > _PROSE_LETTERS and n not in candidates]
        # A column named "review" may hold stars, and one named "comment" a few stock notes.
        if remembered or all(n not in varied or not self.letters[n] for n in candidates):
            candidates += prose
        text = self._only(candidates, "text")
        if remembered and len(self.names) > 1:
            log.warning("The training texts were in %s, which this file lacks.", listing(map(repr, remembered)))
        return text

    def _joined_text(self, remembered: Sequence[str], free: list[int]) -> int:
        """The column that stands for all those of a model of several."""
        labels = set(LABEL_NAMES) - set(map(normalise, remembered))
        rest = [n for n in free if normalise(self.names[n]) not in labels]
        if all(self.names[n].isdecimal() for n in rest):  # Without a header, only content tells a label from a text.
            rest = [n for n in rest if self.letters[n] >= max(self.letters[n] for n in rest) / 2]
        try:
            [name] = choose_columns([self.names[n] for n in rest], remembered)
        except UserError as error:
            missing = [name for name in remembered if not self.has([name])]
            raise UserError(
                f"It lacks the column {listing(map(repr, missing))}. The model reads {listing(map(repr, remembered))}. "
                f"Add or rename the columns, or choose others with {self.options.override('text', 'NAME')}"
            ) from error
        return self.names.index(name)

    def check_other_texts(self, text: int, taken: Collection[int]) -> None:
        """Stop if many rows have their text in another column than the inferred one. Point out an unused title."""
        for n in sorted(set(range(len(self.names))) - {text, *taken}):
            is_title = normalise(self.names[n]) in _TITLE_NAMES
            in_gaps = [own for own, cell in zip(self.cells[n], self.cells[text], strict=True) if not cell]
            lost = sum(_count_letters(cell) > _PROSE_LETTERS for cell in in_gaps)
            both = self.options.override("text", [self._spell(column) for column in sorted((n, text))])
            require(
                lost <= len(self.cells[n]) / 20 or (repeats(self.cells[n]) and not is_title),
                f"The columns {self.names[n]!r} and {self.names[text]!r} both hold text. "
                f"Add {both} to join them, or {self.options.override('text', self._spell(text))}",
            )
            if is_title:
                log.warning("The column %r is not used. %s joins it to the text.", self.names[n], both)

    def labels(self, remembered: Sequence[str], taken: Collection[int]) -> list[int]:
        """One column, unless the user names one for each label."""
        if self.options.label or self.has(remembered):
            labels = [self.find(name, "label") for name in self.options.label or remembered]
            require(set(labels).isdisjoint(taken), "The label's column cannot also be the text, group, time or weight.")
            return labels
        free = [n for n in range(len(self.names)) if n not in taken]
        filled = [n for n in free if any(self.cells[n])]
        others = [n for n in filled if not set(map(normalise, self.cells[n])) <= {*SPLITS, ""}] or filled
        # The sample of a sorted file may show one label only, so a constant column is a candidate too.
        likely = [n for n in others if repeats(self.cells[n]) or _has_label_word(self.names[n])]
        candidates = [n for n in self._named(LABEL_NAMES) if n in free] or likely or others
        require(
            candidates,
            f"It lacks a text or a label column, or one is empty: the columns are {listing(map(repr, self.names))}. "
            f"If the separator is not , ; | or a tab, add {self.options.override('separator', 'CHARACTER')}",
        )
        flags = [self._spell(n) for n in candidates if set(map(normalise, self.cells[n])) <= FLAGS.keys()]
        several = f"; or, for one label a column, {self.options.override('label', flags)}" if len(flags) > 1 else ""
        return [self._only(candidates, "label", several)]

    def _named(self, names: Sequence[str]) -> list[int]:
        """The columns with the first of the names, else those with any."""
        matches = [n for n, column in enumerate(self.names) if normalise(column) in names]
        return [n for n in matches if normalise(self.names[n]) == names[0]] or matches

    def _only(self, candidates: list[int], key: str, alternative: str = "") -> int:
        choices = listing(self.options.override(key, self._spell(n)) for n in candidates)
        require(len(candidates) == 1, f"Several columns could be the {key}. Add one of: {choices}{alternative}")
        return candidates[0]

    def _spell(self, column: int) -> str:
        name = self.names[column]
        return name if self.names.count(name) == 1 else str(column + 1)


def _has_label_word(name: str) -> bool:
    return any(word in LABEL_NAMES for word in re.split(r"[\W_]", name.lower()))


def _count_letters(cell: str) -> int:
    """In UTF-8 bytes, so that a Chinese character counts as three. An id or a web address counts as one word."""
    letters = len("".join(filter(str.isalpha, cell[:1000])).encode())
    is_one_word = cell.isascii() and " " not in cell.strip()
    return min(letters, 8) if is_one_word else letters
