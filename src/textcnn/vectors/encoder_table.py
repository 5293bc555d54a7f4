"""Word vectors from a transformer's input embeddings, without running the transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import tokenizers

from textcnn.runtime.errors import UserError, require

_TABLE_NAMES = (
    "word_embeddings.weight",
    "embed_tokens.weight",
    "tok_embeddings.weight",
    "wte.weight",
    "shared.weight",
)


class EncoderTable:
    """A word's vector is the mean of its pieces' vectors, reduced by PCA."""

    def __init__(self, weights: Path, tokenizer: Path, dim: int) -> None:
        with reading_encoder(weights):
            self._tokenizer = read_tokenizer(tokenizer)
            # Through torch, since NumPy has no bfloat16.
            with safetensors.safe_open(weights, "pt") as file:
                names = [name for name in file.keys() if name.endswith(_TABLE_NAMES)]  # noqa: SIM118
                require(names, "its weights hold no table of input embeddings")
                table = file.get_tensor(names[0]).float().numpy()
        require_dimensions(table.shape[1], dim)
        mean, axes = principal_axes(table, dim)
        self._pieces = (table - mean) @ axes

    def whole_words(self) -> Iterator[str]:
        """The pieces that are words by themselves, in the encoder's order."""
        entries = [self._tokenizer.decode([piece]).strip() for piece in range(len(self._pieces))]
        return (
            entry
            for piece, (entry, ids) in enumerate(zip(entries, self._split(entries), strict=True))
            if ids == [piece]
        )

    def embed(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        return {word: self._pieces[ids].mean(0) for word, ids in zip(words, self._split(words), strict=True) if ids}

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        # Byte-level tokenizers tell the start of a word by the space before it.
        encodings = self._tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
        return [encoding.ids for encoding in encodings]


@contextmanager
def reading_encoder(weights: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Both libraries raise plain exceptions.
        raise UserError(f"Cannot read the encoder in {weights.parent}: {error}") from error


def read_tokenizer(path: Path) -> Any:
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def require_dimensions(width: int, dim: int) -> None:
    require(dim <= width, f"This encoder has {width} dimensions: set embedding.dim to at most that.")


def principal_axes(vectors: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The vectors' mean, and the [width, dim] axes along which they vary most."""
    centred = vectors - (mean := vectors.mean(0))
    _, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    axes = axes[:, ::-1][:, :dim]
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(dim)])  # An axis's sign varies with the LAPACK build.
    return mean, axes.astype(np.float32)
