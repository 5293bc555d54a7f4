"""A fit's vocabulary, and the vectors that it starts from."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from textcnn.config.schema import Settings
from textcnn.data.language import common_words
from textcnn.runtime.errors import require
from textcnn.runtime.text.chinese import HAN, is_spellable
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.unknown import Splitter
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.runtime.weights import WordTable
from textcnn.vectors.tables import WordVectors

log = logging.getLogger(__name__)

MAX_ONE_HOT = 10_000  # The table is this many squared.
SCRIPT_ROOM = 2  # A script with half of the training words may fill the vocabulary.
RANDOM_RANGE = 0.25  # Kim's code draws unknown words from U(-0.25, 0.25).


def choose_words(
    words: Sequence[str], texts: Packed, text_ids: np.ndarray, settings: Settings, tables: Sequence[WordVectors] = ()
) -> list[str]:
    """The vocabulary that these training texts give, commonest first. Copies of a text share an id in `text_ids`."""
    if alphabet := build_tokenizer(settings.tokenizer).alphabet:
        return list(alphabet)
    subwords = frozenset(tables[0].common_words if settings.tokenizer.subwords else ())
    if subwords:
        words, spellings = number_tokens(map(Splitter(subwords).split, words))
        texts = texts.expand(spellings)
    counts = _count_words(words, texts, text_ids, settings, subwords)
    if settings.tokenizer.spell_unknown and not subwords:
        # Words seen once are spelled too, or the network would first meet spelled words in prediction.
        spelled = [word if n <= 1 and is_spellable(word) else [word] for word, n in zip(words, counts, strict=True)]
        words, spellings = number_tokens(spelled)
        counts = _count_words(words, texts.expand(spellings), text_ids, settings, subwords)

    embedding = settings.embedding
    # Ties go by spelling: the order of appearance would spell out the texts.
    ranked = sorted((-n, word) for word, n in zip(words, counts, strict=True) if n >= embedding.min_count)
    chosen = [word for _, word in ranked[: embedding.max_words]]
    if embedding.name == "one_hot":
        chosen = [word for word in chosen[:MAX_ONE_HOT] if word != " "]  # Blanks are zero vectors.
    require(
        chosen,
        "The training texts hold no words to learn from. "
        "Check the text column, the tokenizer, embedding.min_count and embedding.min_texts.",
    )
    return chosen


def held_by_enough_texts(ids: np.ndarray, holders: np.ndarray, size: int, min_texts: int) -> np.ndarray:
    """Whether each of `size` ids occurs in `min_texts` different texts. `ids[i]` occurs in text `holders[i]`."""
    # Each round takes one text away from every id, which costs far less than sorting them all.
    for _ in range(min_texts - 1):
        one_holder = np.empty(size, holders.dtype)
        one_holder[ids] = holders
        is_other = one_holder[ids] != holders
        ids, holders = ids[is_other], holders[is_other]
    return np.bincount(ids, minlength=size) > 0


def _count_words(
    words: Sequence[str], texts: Packed, text_ids: np.ndarray, settings: Settings, subwords: frozenset[str]
) -> list[int]:
    """How often each word occurs, or 0 if the model must not store it. A word of one text alone may be a secret."""
    counts = np.bincount(texts.ids, minlength=len(words))
    if settings.embedding.min_texts > 1:
        holders = np.repeat(text_ids.astype(np.int32), texts.lengths)
        is_shared = held_by_enough_texts(texts.ids, holders, len(words), settings.embedding.min_texts)
        for rare in np.flatnonzero((counts > 0) & ~is_shared).tolist():
            counts[rare] *= words[rare] in subwords or _is_public(words[rare], settings)
    return counts.tolist()


def _is_public(word: str, settings: Settings) -> bool:
    """Whether wordfreq lists it among the commonest words of English or of the texts' language."""
    languages = ["en", settings.tokenizer.language, settings.vectors and settings.vectors.language]
    if HAN.match(word):
        languages.append("zh")
    return any(word.casefold() in common_words(language) for language in languages if language)


def initial_table(
    words: list[str], tables: Sequence[WordVectors], settings: Settings
) -> tuple[list[str], torch.Tensor]:
    """The vocabulary, with a pretrained table's common words added, and a vector for each id."""
    if settings.embedding.name == "one_hot":
        table = torch.from_numpy(WordTable().to_float(len(words)))
    elif settings.vectors is None:
        table = torch.empty(1 + len(words), settings.embedding.dim).uniform_(-RANDOM_RANGE, RANDOM_RANGE)
    else:
        trained = len(words)
        extra = tables[0].common_words
        if settings.tokenizer.subwords:
            extra = _of_same_scripts(extra, words, settings.vectors.extra_words)
        words = list(dict.fromkeys([*words, *extra]))
        weights = np.array([each.weight for each in settings.vectors.tables])
        stds = settings.vectors.std * weights / np.sqrt(np.mean(weights**2))
        table = torch.cat([_pretrained(words, trained, *each) for each in zip(tables, stds, strict=True)], 1)
    table[0] = 0
    return words, table


def _of_same_scripts(subwords: list[str], trained: list[str], limit: int) -> list[str]:
    """The first subwords of each script, up to a number that grows with that script's share of the training words."""
    counts = Counter(_script(word[0]) for word in trained)
    room = {script: SCRIPT_ROOM * limit * count / len(trained) for script, count in counts.items()}
    chosen = []
    for subword in subwords:
        script = _script(subword[0])
        if room.get(script, 0) >= 1:
            room[script] -= 1
            chosen.append(subword)
    return chosen[:limit]


@cache
def _script(character: str) -> str:
    """LATIN, HANGUL, CJK and so on. Digits, punctuation and emoji count as one."""
    return unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""


def _pretrained(words: list[str], trained: int, pretrained: WordVectors, std: float) -> torch.Tensor:
    """The first `trained` words are the training rows', and set the scale."""
    vectors = pretrained.lookup(words)
    covered = sum(word in vectors for word in words[:trained])
    require(covered, "The vectors hold none of the training words. Are they of another language?")
    if covered < trained:
        log.info("  vectors cover %d of %d training words (%.1f%%)", covered, trained, 100 * covered / trained)
    known = [row for row, word in enumerate(words, 1) if word in vectors]
    found = np.array([vectors[words[row - 1]] for row in known])
    spread = float(found[:covered].std(dtype=np.float64))
    require(spread > 0, "The vectors of the training words are all the same.")
    table = torch.empty(1 + len(words), pretrained.dim).uniform_(-std * 3**0.5, std * 3**0.5)
    table[known] = torch.from_numpy(found) * (std / spread)
    return table
