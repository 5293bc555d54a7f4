"""From a batch's bytes to its logits in one call, which for a single text saves more than half of the time."""

import numpy as np

from ..limits import MAX_TEXT_CHARACTERS
from .chunks import ChunkTable, Table, look_up, scan, to_lines
from .jit import kernel
from .ngrams import Path, add_logits
from .scoring import Network, score_texts


def score_few(
    texts: list[str], table: ChunkTable, blank: int, network: Network, path: Path | None, logits: np.ndarray
) -> bool:
    """Fills `logits`, unless a text is faulty, has no known token but `blank`, or has a word without a row."""
    try:
        data = to_lines(texts)
    except TypeError:
        return False
    if len(data) > MAX_TEXT_CHARACTERS:
        return False
    is_masked = False
    while (missing := _score_lines(data, is_masked, table.arrays, blank, network, path, logits)) is not None:
        if len(missing) and table.add(missing):
            continue
        if is_masked:
            return False
        data, is_masked = to_lines(list(map(table.mask, texts))), True
    return True


@kernel()
def _score_lines(
    data: bytes, is_masked: bool, table: Table, blank: int, network: Network, path: Path | None, logits: np.ndarray
) -> np.ndarray | None:
    """None once `logits` is filled. Otherwise the stretches that the table lacks, if those are the cause."""
    cuts, lines, numeric = scan(data, len(logits))
    if len(numeric) and not is_masked:
        return np.empty(0, np.uint8)
    ids, offsets, missing = look_up(data, cuts, lines, table)
    if len(missing):
        return missing
    for text in range(len(logits)):
        is_known = False
        for token in range(offsets[text], offsets[text + 1]):
            is_known |= (ids[token] != 0) & (ids[token] != blank)
        if not is_known:
            return missing
    if not score_texts(ids, offsets, network, logits):
        return missing
    if path is not None:
        add_logits(ids, offsets, path, logits)
    return None
