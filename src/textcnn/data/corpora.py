"""The file formats of the published datasets."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from textcnn.config.schema import DatasetSettings, Layout, PinnedFile
from textcnn.data.rows import Row
from textcnn.downloads.cache import fetch
from textcnn.runtime.errors import UserError

_TREE_TOKEN = re.compile(r"\((\d)|(\))|([^ ()]+)")  # Only the ASCII space: words hold no-break spaces.


def read_corpus(dataset: DatasetSettings) -> list[Row]:
    rows = []
    places: Counter[str] = Counter()
    for file in dataset.files:
        layout = file.layout or dataset
        for text, label in _read(file, layout, dataset):
            codes = label.split(dataset.label_separator) if dataset.label_separator else [label]
            if names := tuple(name for code in codes if (name := layout.classes.get(code, code)) is not None):
                text = text.lower() if dataset.lowercase else text
                rows.append(Row(places[file.part], text.strip(), names, file.part))
            places[file.part] += 1
    return rows


def _read(file: PinnedFile, layout: Layout, dataset: DatasetSettings) -> Iterator[tuple[str, str]]:
    lines = fetch(file).read_text(dataset.encoding or "utf-8").removesuffix("\n").split("\n")[file.header :]
    if layout.format == "lines":
        for number, line in enumerate(lines, 1 + file.header):
            if not (match := re.fullmatch(layout.pattern, line)):
                raise UserError(f"Line {number} of {file.path} does not match dataset.pattern.")
            yield match["text"], file.label or match["label"]
    elif layout.format in ("csv", "tsv"):
        for cells in csv.reader((f"{line}\n" for line in lines), "excel" if layout.format == "csv" else "excel-tab"):
            texts = (cell for cell, role in zip(cells, layout.columns, strict=True) if role == "text")
            yield " ".join(texts), cells[layout.columns.index("label")]
    elif dataset.phrases and file.part == "train":
        yield from dict(phrase for line in lines for phrase in _phrases(line)).items()
    else:
        yield from (_phrases(line)[-1] for line in lines)


def _phrases(tree: str) -> list[tuple[str, str]]:
    """The text and label of each node of `(3 (2 It) (3 works))`. The whole sentence comes last."""
    words: list[str] = []
    open_nodes, phrases = [], []
    for label, closing, word in _TREE_TOKEN.findall(tree):
        if label:
            open_nodes.append((label, len(words)))
        elif closing:
            label, start = open_nodes.pop()
            phrases.append((" ".join(words[start:]), label))
        else:
            words.append(word)
    return phrases
