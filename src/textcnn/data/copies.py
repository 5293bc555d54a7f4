"""Which rows are copies of one text."""

from collections.abc import Sequence

import numpy as np
import regex

from textcnn.data.splits import join_groups, number_groups
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import Tokenizer

_NOT_A_WORD = regex.compile(r"\W+")


def group_copies(texts: Sequence[str], tokens: Sequence[Sequence[str]], language: str | None = None) -> np.ndarray:
    """Rows with the same tokens, or the same letters and digits.

    The second is true of nearly all that any tokenizer makes equal, so a change of tokenizer keeps the split.
    """
    normalise = Tokenizer(TokenizerSettings(language=language)).normalise
    letters = number_groups(_NOT_A_WORD.sub("", normalise(text)) for text in texts)
    return join_groups(letters, number_groups(map(" ".join, tokens)))
