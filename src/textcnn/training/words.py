"""A fit's vocabulary, and the vectors that it starts from."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from textcnn.config.schema import Settings
from textcnn.models.embedding import one_hot_table
from textcnn.runtime.errors import require
from textcnn.runtime.text.chinese import is_spellable
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import frequent_words, number_tokens
from textcnn.vectors.tables import WordVectors

log = logging.getLogger(__name__)

MAX_ONE_HOT = 10_000  # The table is this many squared.
RANDOM_RANGE = 0.25  # Kim's code draws unknown words from U(-0.25, 0.25).


def choose_words(words: Sequence[str], texts: Packed, settings: Settings) -> list[str]:
    """The vocabulary that these training texts give."""
    if alphabet := build_tokenizer(settings.tokenizer).alphabet:
        return list(alphabet)
    if settings.tokenizer.spell_unknown:
        # Words seen once are spelled too, or the network would first meet spelled words in prediction.
        counts = np.bincount(texts.ids, minlength=len(words))
        spelled = [word if n == 1 and is_spellable(word) else [word] for word, n in zip(words, counts, strict=True)]
        words, spellings = number_tokens(spelled)
        texts = texts.expand(spellings)
    embedding = settings.embedding
    is_one_hot = embedding.name == "one_hot"
    most = min(embedding.max_words, MAX_ONE_HOT) if is_one_hot else embedding.max_words
    chosen = frequent_words(words, texts, embedding.min_count, most)
    chosen = [word for word in chosen if not (is_one_hot and word == " ")]  # Blanks are zero vectors.
    require(chosen, "The training texts hold no words. Check the text column, the tokenizer and embedding.min_count.")
    return chosen


def initial_table(
    words: list[str], tables: Sequence[WordVectors], settings: Settings
) -> tuple[list[str], torch.Tensor]:
    """The vocabulary, with a pretrained table's common words added, and a vector for each id."""
    if settings.embedding.name == "one_hot":
        table = one_hot_table(len(words))
    elif settings.vectors is None:
        table = torch.empty(1 + len(words), settings.embedding.dim).uniform_(-RANDOM_RANGE, RANDOM_RANGE)
    else:
        trained, words = len(words), list(dict.fromkeys([*words, *tables[0].common_words]))
        table = torch.cat([_pretrained(words, trained, own, settings.vectors.std) for own in tables], 1)
    table[0] = 0
    return words, table


def _pretrained(words: list[str], trained: int, pretrained: WordVectors, std: float) -> torch.Tensor:
    """The first `trained` words are the training rows', and set the scale."""
    vectors = pretrained.covering(words)
    covered = sum(word in vectors for word in words[:trained])
    require(covered, "The vectors hold none of the training words. Are they of another language?")
    log.info("  vectors cover %d of %d training words (%.1f%%)", covered, trained, 100 * covered / trained)
    known = [row for row, word in enumerate(words, 1) if word in vectors]
    found = np.stack([vectors[words[row - 1]] for row in known])
    spread = float(found[:covered].std(dtype=np.float64))
    require(spread > 0, "The vectors of the training words are all the same.")
    table = torch.empty(1 + len(words), pretrained.dim).uniform_(-std * 3**0.5, std * 3**0.5)
    table[known] = torch.from_numpy(found) * (std / spread)
    return table
