"""Word vectors from a transformer's input embeddings, without running the transformer."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors
import tokenizers

from textcnn.errors import UserError, require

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
        try:
            specification = tokenizers.Tokenizer.from_file(str(tokenizer))
            specification.padding = specification.truncation = None
            self._tokenizer = specification.compile()
            # Through torch, since NumPy has no bfloat16.
            with safetensors.safe_open(weights, "pt") as file:
                names = [name for name in file.keys() if name.endswith(_TABLE_NAMES)]  # noqa: SIM118
                require(names, "its weights hold no table of input embeddings")
                table = file.get_tensor(names[0]).float().numpy()
        except Exception as error:  # Both libraries raise plain exceptions.
            raise UserError(f"Cannot read the encoder in {weights.parent}: {error}") from error
        require(
            dim <= table.shape[1],
            f"This encoder has {table.shape[1]} dimensions: set embedding.dim to at most that.",
        )
        self._pieces = _principal_components(table, dim)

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


def _principal_components(table: np.ndarray, dim: int) -> np.ndarray:
    centred = table - table.mean(0)
    _, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    axes = axes[:, ::-1][:, :dim]
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(dim)])  # An axis's sign varies with the LAPACK build.
    return centred @ axes.astype(np.float32)
