"""Stage 2: read, tokenise and split the rows."""

import logging
from itertools import compress
from pathlib import Path

import numpy as np

from textcnn.config.schema import Settings
from textcnn.data.copies import group_copies
from textcnn.data.rows import is_multilabel
from textcnn.data.sources import read_dataset
from textcnn.data.splits import join_groups, make_splits, number_groups
from textcnn.data.targets import class_counts, encode_labels, list_classes, strata
from textcnn.data.times import rank_times
from textcnn.files import whole_folder, write_json
from textcnn.runs.store import write_columns, write_splits
from textcnn.runtime.errors import listing
from textcnn.runtime.text.tokenizers import build_tokenizer

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path) -> None:
    rows = read_dataset(settings.dataset).rows
    places, texts, labels, parts, owners, times = zip(*rows, strict=True)
    targets = encode_labels(labels, classes := list_classes(labels), is_multilabel(rows))
    del rows
    if settings.protocol.name == "cv" and len(set(parts)) > 1:  # The files are pooled, and counted through.
        places = tuple(range(len(texts)))
    tokenizer = build_tokenizer(settings.tokenizer)
    tokenizer.check_script(texts)
    tokens = list(map(tokenizer, texts))
    if tokenizer.texts_cut:
        log.warning(
            "%.1f%% of the texts are longer than the model reads, and are cut.", 100 * tokenizer.texts_cut / len(texts)
        )
    is_train = np.array(parts) == "train"
    copies = group_copies(texts, tokens)
    if repeated := np.isin(copies[np.array(parts) == "test"], copies[is_train]).sum():
        log.warning("%d of the given test rows repeat a training text, which flatters the scores.", repeated)
    groups = copies if settings.protocol.group_copies else np.arange(len(texts))
    if settings.dataset.group:  # A row with no value belongs to no one else.
        groups = join_groups(groups, number_groups(owner or row for row, owner in enumerate(owners)))
    ranks = None
    if settings.dataset.time:
        ranks = np.zeros(len(texts), np.int64)
        ranks[is_train] = rank_times(list(compress(times, is_train)))
    splits = make_splits(strata(targets), groups, np.array(parts), settings.protocol, ranks)
    untrained = [class_counts(targets[split.train], len(classes)) == 0 for split in splits]
    if names := list(compress(classes, np.any(untrained, 0))):
        log.warning("A split leaves no training row of %s, which that fit cannot learn.", listing(map(repr, names)))
    with whole_folder(work / "preprocess") as folder:
        write_columns(folder / "rows", row=places, text=texts, labels=labels, tokens=tokens)
        write_json(folder / "summary.json", {"cut_share": tokenizer.texts_cut / len(texts)})
        write_splits(folder / "splits", splits)
