"""Finding the files of an encoder, in a local folder or on the hub. Only those that are used are downloaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from textcnn.config.schema import VectorSettings
from textcnn.downloads.hub_repo import HubRepo
from textcnn.downloads.tensor_subset import Subset
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.files import read_json

CONFIG = "config.json"
# Each in order of preference.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spm.model", "spiece.model")
# tokenizer.json is complete. Any other vocabulary needs those of these files that exist.
TOKENIZER_SETTINGS = (CONFIG, "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
# How the names of input embeddings end, in the various architectures.
TABLE_NAMES = ("word_embeddings.weight", "embed_tokens.weight", "tok_embeddings.weight", "wte.weight", "shared.weight")
_LAYER_NUMBER = re.compile(r"(?:^|\.)(?:layer|layers|block|h)\.(\d+)\.")


@dataclass(frozen=True)
class EncoderFiles:
    weights: list[Path]  # one file, or shards
    vocabulary: Path
    config: Path | None  # only where it is needed
    paths: list[Path]  # all files that are used

    @property
    def folder(self) -> Path:
        return self.weights[0].parent


class LocalFolder:
    """A folder, with the methods of a `HubRepo`."""

    ADVICE = "Check vectors.path."

    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return str(self.path)

    def on_disk(self, name: str) -> Path | None:
        return self.path / name if (self.path / name).is_file() else None

    has = on_disk

    def fetch(self, names: Sequence[str]) -> list[Path]:
        for name in names:
            require(self.has(name), f"vectors.path: there is no file {self.path / name}")
        return [self.path / name for name in names]


def encoder_files(settings: VectorSettings) -> EncoderFiles:
    """Downloads the files that are missing."""
    place: LocalFolder | HubRepo
    if settings.path:
        place = LocalFolder(Path(settings.path).expanduser())
    else:
        place = HubRepo(str(settings.repo), settings.revision, _used_tensors(settings))
    weights = _first_of(WEIGHTS, place, "PyTorch weights")
    vocabulary = _first_of(VOCABULARIES, place, "tokenizer")
    shards = _shards(weights, place, table_only=not settings.run) if weights.endswith(".index.json") else [weights]

    names = [CONFIG] if settings.run else []
    if vocabulary != "tokenizer.json":
        # These are downloaded before the vocabulary. So once that is on disk, the hub need not be asked.
        exists = place.on_disk if place.on_disk(vocabulary) else place.has
        names += filter(exists, TOKENIZER_SETTINGS)
    names = list(dict.fromkeys([*names, vocabulary, weights, *shards]))
    paths = dict(zip(names, place.fetch(names), strict=True))
    return EncoderFiles([paths[name] for name in shards], paths[vocabulary], paths.get(CONFIG), list(paths.values()))


def _used_tensors(settings: VectorSettings) -> Subset | None:
    if not settings.run:
        return Subset("table", "*.safetensors", lambda name: name.endswith(TABLE_NAMES))
    if (layers := settings.layers) is None:
        return None

    def is_used(name: str) -> bool:
        number = _LAYER_NUMBER.search(name)
        return not number or int(number[1]) < layers

    return Subset(f"{layers}-layers", WEIGHTS[0], is_used)  # Shards must stay beside their index.


def _first_of(names: Sequence[str], place: LocalFolder | HubRepo, what: str) -> str:
    """A file that is already on disk comes first, so that a second run needs no network."""
    name = next(filter(place.on_disk, names), None) or next(filter(place.has, names), None)
    if name is None:
        raise UserError(f"Found no {what} in {place}. A text encoder has one of {listing(names)}. {place.ADVICE}")
    return name


def _shards(index_name: str, place: LocalFolder | HubRepo, table_only: bool) -> list[str]:
    [index] = place.fetch([index_name])
    try:
        shard_of = read_json(index)["weight_map"]
        shards = sorted({shard for name, shard in shard_of.items() if name.endswith(TABLE_NAMES) or not table_only})
        require(shards, "it lists no input embeddings")
        require(all(Path(shard).name == shard for shard in shards), "it names files outside its folder")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"Cannot read {index}: {error}") from error
    return shards
