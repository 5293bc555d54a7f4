"""Word vectors from running a BERT encoder on each word by itself."""

import hashlib
import logging
from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from textcnn.data.download import cache_folder, sha256
from textcnn.files import read_json, whole_file
from textcnn.runtime.errors import require
from textcnn.vectors.encoder_table import principal_axes, read_tokenizer, reading_encoder, require_dimensions

log = logging.getLogger(__name__)

MAX_PIECES = 12  # of a word, with the two that frame it
BATCH_WORDS = 256


class EncoderOutputs:
    """A word's vector is the mean of the last layer that is run over its pieces, reduced by PCA."""

    def __init__(self, weights: Path, tokenizer: Path, config: Path, dim: int, layers: int | None = None) -> None:
        with reading_encoder(weights):
            self._config, self._tokenizer = read_json(config), read_tokenizer(tokenizer)
            require(
                (self._config["model_type"], self._config["hidden_act"]) == ("bert", "gelu"),
                "only a BERT can be run. Set vectors.run=false",
            )
            self._weights = {_modern(name): value for name, value in safetensors.torch.load_file(weights).items()}
        require_dimensions(self._config["hidden_size"], dim)
        self._checksums, self._dim = [sha256(path) for path in (weights, tokenizer, Path(__file__))], dim
        self._layers = range(self._config["num_hidden_layers"])[:layers]

    def entries(self) -> list[str]:
        """Its pieces, in the encoder's order."""
        return [self._tokenizer.decode([piece]).strip() for piece in range(self._config["vocab_size"])]

    def fit(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """As `embed_common`, having first found the principal axes from these words."""
        require(len(words) > 1, "The encoder has no words of this script. Set vectors.chinese_only=false.")
        outputs = self._run_once(words)
        self._mean, self._axes = principal_axes(outputs, self._dim)
        return self._reduce(words, outputs)

    def embed_common(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """For words that come from no user's text, and so can be kept on disk."""
        return self._reduce(words, self._run_once(words))

    def embed(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        return self._reduce(words, self.run(words))

    def _reduce(self, words: Sequence[str], outputs: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(words, (outputs - self._mean) @ self._axes, strict=True))

    def _run_once(self, words: Sequence[str]) -> np.ndarray:
        digest = hashlib.sha256(repr((self._checksums, self._layers, words)).encode()).hexdigest()
        cached = cache_folder() / "encoded" / f"{digest[:16]}.npy"
        if not cached.is_file():
            log.info("Running the encoder on %s common words, once on this machine.", f"{len(words):,}")
            with whole_file(cached) as partial, partial.open("wb") as file:
                np.save(file, self.run(words))
        return np.load(cached)

    def run(self, words: Sequence[str]) -> np.ndarray:
        """[words, the encoder's width]. Words of one length go together, so nothing is padded."""
        framed = (encoding.ids for encoding in self._tokenizer.encode_batch(list(words)))
        pieces = [[*ids[:-1][: MAX_PIECES - 1], ids[-1]] for ids in framed]
        lengths = np.array(list(map(len, pieces)))
        alike = (np.flatnonzero(lengths == length) for length in np.unique(lengths))
        batches = [batch for rows in alike for batch in np.array_split(rows, ceil(len(rows) / BATCH_WORDS))]
        outputs = np.empty((len(words), self._config["hidden_size"]), np.float32)
        for rows in tqdm(
            batches, "encoding words", leave=False, disable=None if log.isEnabledFor(logging.INFO) else True
        ):
            outputs[rows] = self._last_layer(torch.tensor([pieces[row] for row in rows])).mean(1).numpy()
        return outputs

    def _last_layer(self, ids: Tensor) -> Tensor:
        """Devlin et al. (2019), without `transformers`, which does not install beside `tokenizers` 1.0."""
        word, position, segment = (
            self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        x = self._norm((word[ids] + position[: ids.shape[1]] + segment[0]).float(), "embeddings")
        for layer in (f"encoder.layer.{n}" for n in self._layers):
            query, key, value = (
                self._linear(x, f"{layer}.attention.self.{name}")
                .unflatten(2, (self._config["num_attention_heads"], -1))
                .transpose(1, 2)
                for name in ("query", "key", "value")
            )
            attended = ((query @ key.mT / key.shape[-1] ** 0.5).softmax(-1) @ value).transpose(1, 2).flatten(2)
            x = self._norm(x + self._linear(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
            hidden = functional.gelu(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
        return x

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._weight_and_bias(name))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._weight_and_bias(f"{name}.LayerNorm")
        return functional.layer_norm(x, x.shape[-1:], weight, bias, self._config["layer_norm_eps"])

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"].float(), self._weights[f"{name}.bias"].float()


def _modern(name: str) -> str:
    """Google's own checkpoints use older names."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
