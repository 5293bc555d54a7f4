"""Pretrained word vectors, from whichever source the settings name."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from textcnn.config.schema import Settings, VectorSettings
from textcnn.data.download import fetch_from_hub
from textcnn.runtime.errors import listing, require
from textcnn.runtime.text.chinese import HAN, is_spellable
from textcnn.runtime.text.tokenizers import Tokenizer, build_tokenizer

log = logging.getLogger(__name__)

ENCODER_FILES = ("model.safetensors", "tokenizer.json")
FITTED_WORDS = 10_000


@dataclass(frozen=True)
class WordVectors:
    vectors: dict[str, np.ndarray]
    common_words: list[str]  # the table's own first entries, as the tokenizer spells them
    dim: int
    embed: Callable[[list[str]], dict[str, np.ndarray]] | None = None  # where a vector is costly, and made on demand

    def covering(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        if self.embed:
            self.vectors.update(self.embed([word for word in words if word not in self.vectors]))
        return self.vectors


def vector_files(settings: VectorSettings) -> list[Path]:
    """A vector file, or an encoder's weights, its tokenizer and, to run it, its config. Downloads what is missing."""
    of_encoder = (*ENCODER_FILES, "config.json") if settings.run else ENCODER_FILES
    if settings.repo and not settings.path:
        names = [settings.file] if settings.file else of_encoder
        return [fetch_from_hub(settings.repo, settings.revision, name) for name in names]
    path = Path(settings.path or "").expanduser()
    files = [path / name for name in of_encoder] if path.is_dir() else [path]
    for file in files:
        require(file.is_file(), f"vectors.path: there is no file {file}")
    return files


def load_tables(settings: Settings, words: Sequence[str]) -> list[WordVectors]:
    """Each table that the settings name. A second one is asked for the common words of the first."""
    if not (chosen := settings.vectors):
        return []
    if settings.tokenizer.spell_unknown:
        words = list(dict.fromkeys(chain(words, *filter(is_spellable, words))))
    tokenizer, dim = build_tokenizer(settings.tokenizer), settings.embedding.dim
    tables = [load_vectors(chosen, words, tokenizer, dim)]
    if second := chosen.second:
        # It adds no words. But an encoder that is run keeps its common words on disk, so they should be the same.
        second = replace(
            second,
            extra_words=chosen.extra_words * second.run,
            language=chosen.language,
            chinese_only=chosen.chinese_only,
        )
        tables.append(load_vectors(second, [*words, *tables[0].common_words], tokenizer, dim))
    return tables


def load_vectors(settings: VectorSettings, words: Sequence[str], tokenizer: Tokenizer, dim: int) -> WordVectors:
    """Vectors for those of `words` that the table has, and for its own commonest words."""
    from textcnn.vectors.encoder_outputs import EncoderOutputs
    from textcnn.vectors.encoder_table import EncoderTable
    from textcnn.vectors.file import read_vector_file

    common: dict[str, None] = {}
    is_wanted = HAN.fullmatch if settings.chinese_only else bool

    def admit(entry: str) -> bool:
        """Take the table's next entry as a common word, if there is room and it is one token."""
        if len(common) >= settings.extra_words or not is_wanted(entry):
            return False
        if len(tokens := tokenizer(entry)) != 1 or tokens[0].lower() != entry.lower():
            return False
        common[tokens[0]] = None
        return True

    files = vector_files(settings)
    if settings.run:
        require(len(files) > 1, "vectors.run is for an encoder, and not for a file of vectors.")
        encoder = EncoderOutputs(files[0], files[1], files[2], dim, settings.layers)
        entries = _frequent_words(settings.language) if settings.language else encoder.entries()
        entries = list(dict.fromkeys(entry for entry in entries if entry.isalpha() and is_wanted(entry)))
        # The axes come from words that are the same whatever the texts, the tokenizer and extra_words.
        encoded = encoder.fit(entries[:FITTED_WORDS])
        if further := entries[FITTED_WORDS : settings.extra_words]:
            encoded |= encoder.embed_common(further)
        for entry in encoded:
            admit(entry)
        return WordVectors(encoded, list(common), dim, encoder.embed)
    if len(files) > 1:
        table = EncoderTable(files[0], files[1], dim)
        if settings.extra_words:
            for entry in _frequent_words(settings.language) if settings.language else table.whole_words():
                admit(entry)
        return WordVectors(table.embed([*words, *common]), list(common), dim)

    # Tables and tokenizers differ on letter case. A word takes its own spelling, else the table's first.
    wanted = {word.lower() for word in words}

    def keep(entry: str) -> bool:
        if admit(entry):
            wanted.add(entry.lower())
        return entry.lower() in wanted

    exact, dim = read_vector_file(files[0], keep)
    folded = {entry.lower(): vector for entry, vector in reversed(exact.items())}
    found = [word for word in (*words, *common) if word.lower() in folded]
    return WordVectors({word: exact.get(word, folded[word.lower()]) for word in found}, list(common), dim)


def _frequent_words(language: str) -> list[str]:
    """Commonest first. An encoder has few whole words, but can give a vector to any."""
    import wordfreq

    known = sorted(wordfreq.available_languages())
    require(language in known, f"vectors.language={language}: choose from {listing(known, 50)}.")
    return list(wordfreq.iter_wordlist(language))
