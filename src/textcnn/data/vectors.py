"""Pretrained word vectors, from whichever source the settings name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textcnn.data.download import fetch_from_hub
from textcnn.errors import require
from textcnn.settings import VectorSettings
from textcnn.text.tokenizers import Tokenizer

ENCODER_FILES = ("model.safetensors", "tokenizer.json")


@dataclass(frozen=True)
class WordVectors:
    vectors: dict[str, np.ndarray]
    common_words: list[str]  # the table's own first entries, as the tokenizer spells them
    dim: int


def vector_files(settings: VectorSettings) -> list[Path]:
    """A vector file, or an encoder's weights and tokenizer. Downloads what is missing."""
    if settings.repo and not settings.path:
        names = [settings.file] if settings.file else ENCODER_FILES
        return [fetch_from_hub(settings.repo, settings.revision, name) for name in names]
    path = Path(settings.path or "").expanduser()
    files = [path / name for name in ENCODER_FILES] if path.is_dir() else [path]
    for file in files:
        require(file.is_file(), f"vectors.path: there is no file {file}")
    return files


def load_tables(
    settings: VectorSettings | None, words: Sequence[str], tokenizer: Tokenizer, dim: int
) -> list[WordVectors]:
    """Each table that the settings name. A second one is asked for the common words of the first too."""
    tables: list[WordVectors] = []
    for table in settings.tables if settings else ():
        tables.append(load_vectors(table, [*words, *(tables[0].common_words if tables else ())], tokenizer, dim))
    return tables


def load_vectors(settings: VectorSettings, words: Sequence[str], tokenizer: Tokenizer, dim: int) -> WordVectors:
    """Vectors for those of `words` that the table has, and for its own commonest words."""
    from textcnn.data.encoder_table import EncoderTable
    from textcnn.data.vector_file import read_vector_file

    common: dict[str, None] = {}

    def admit(entry: str) -> bool:
        """Take the table's next entry as a common word, if there is room and it is one token."""
        if len(common) >= settings.extra_words or len(tokens := tokenizer(entry)) != 1:
            return False
        if tokens[0].lower() != entry.lower():
            return False
        common[tokens[0]] = None
        return True

    files = vector_files(settings)
    if len(files) == len(ENCODER_FILES):
        table = EncoderTable(files[0], files[1], dim)
        for entry in table.whole_words():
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
