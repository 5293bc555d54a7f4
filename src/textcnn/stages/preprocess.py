"""Stage 2: read, tokenise and split the rows."""

import logging
from pathlib import Path

import numpy as np

from textcnn.data.sources import read_dataset
from textcnn.data.splits import make_splits, number_groups
from textcnn.files import whole_folder, write_json
from textcnn.settings import Settings
from textcnn.stages.store import write_columns, write_splits
from textcnn.text.tokenizers import build_tokenizer

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path) -> None:
    places, texts, labels, parts = map(list, zip(*read_dataset(settings.dataset), strict=True))
    tokenizer = build_tokenizer(settings.tokenizer)
    tokenizer.check_script(texts)
    tokens = list(map(tokenizer, texts))
    if tokenizer.texts_cut:
        log.warning(
            "%.1f%% of the texts are longer than the model reads, and are cut.", 100 * tokenizer.texts_cut / len(texts)
        )
    groups = number_groups(map(" ".join, tokens)) if settings.protocol.group_copies else np.arange(len(texts))
    splits = make_splits(number_groups(labels), groups, np.array(parts), settings.protocol)
    with whole_folder(work / "preprocess") as folder:
        write_columns(folder / "rows", row=places, text=texts, label=labels, tokens=tokens)
        write_json(folder / "summary.json", {"cut_share": tokenizer.texts_cut / len(texts)})
        write_splits(folder / "splits", splits)
