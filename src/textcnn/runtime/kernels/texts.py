"""From a batch's bytes to its logits in one call, which for a single text saves more than half of the time."""

import numpy as np

from .chunks import Table, look_up, scan, to_lines
from .jit import kernel
from .ngrams import Path, add_logits
from .scoring import Network, score_texts

__all__ = ["score_lines", "to_lines"]


@kernel()
def score_lines(
    data: bytes, table: Table, network: Network, path: Path | None, logits: np.ndarray
) -> np.ndarray | None:
    """Fills `logits` and gives None, or else gives the stretches that the table lacks.

    There are none of those if a text needs masking, has a word without a row, or has no known token.
    """
    cuts, lines, numeric = scan(data, len(logits))
    ids, offsets, missing = look_up(data, cuts, lines, table)
    if len(numeric):
        return missing[:0]
    if len(missing):
        return missing
    for text in range(len(logits)):
        known = 0
        for token in range(offsets[text], offsets[text + 1]):
            known |= ids[token]
        if not known:
            return missing
    if not score_texts(ids, offsets, network, logits):
        return missing
    if path is not None:
        add_logits(ids, offsets, path, logits)
    return None
