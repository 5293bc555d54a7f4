"""Opening the sources of word vectors that the settings name."""

from collections.abc import Sequence
from pathlib import Path

from textcnn.config.schema import Settings, VectorSettings
from textcnn.downloads.hub_repo import HubRepo
from textcnn.runtime.errors import require
from textcnn.runtime.text.chinese import is_spellable
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.vectors.encoder_files import encoder_files
from textcnn.vectors.file import VectorFile
from textcnn.vectors.source import ExtraWords, WordVectors


def load_tables(settings: Settings, words: Sequence[str]) -> list[WordVectors]:
    """The tables to concatenate. They can be asked for these words, and for the first table's common words."""
    if not settings.vectors:
        return []
    for table in settings.vectors.tables:  # A download that fails should do so before any encoding.
        vector_files(table)
    if settings.tokenizer.spell_unknown:
        characters = [character for word in words if is_spellable(word) for character in word]
        words = [*words, *characters]
    extra = ExtraWords(settings.vectors, build_tokenizer(settings.tokenizer))
    first = _open(settings.vectors, words, extra, settings.embedding.dim)
    if not settings.vectors.second:
        return [first]
    return [first, _open(settings.vectors.second, [*words, *first.common_words], extra, settings.embedding.dim)]


def vector_files(settings: VectorSettings) -> list[Path]:
    """The files that one table is read from. Downloads those that are missing."""
    return encoder_files(settings).paths if _is_encoder(settings) else [_vector_file(settings)]


def _open(settings: VectorSettings, words: Sequence[str], extra: ExtraWords, dim: int) -> WordVectors:
    if not _is_encoder(settings):
        return VectorFile(_vector_file(settings), words, extra)
    # Imported here, so that the download stage starts without torch.
    from textcnn.vectors.encoder_vectors import EncoderOutputs, EncoderSubwords, EncoderTable

    if settings.run:
        return EncoderOutputs(encoder_files(settings), extra, dim, settings.layers)
    if extra.tokenizer.settings.subwords:
        return EncoderSubwords(encoder_files(settings), extra.tokenizer, dim)
    return EncoderTable(encoder_files(settings), extra, dim)


def _is_encoder(settings: VectorSettings) -> bool:
    return Path(settings.path).expanduser().is_dir() if settings.path else not settings.file


def _vector_file(settings: VectorSettings) -> Path:
    path = Path(settings.path).expanduser() if settings.path else None
    require(path is None or path.is_file(), f"vectors.path: there is no file or folder {path}")
    require(not settings.run, "vectors.run is for an encoder, not for a file of vectors.")
    return path or HubRepo(str(settings.repo), settings.revision).fetch([str(settings.file)])[0]
