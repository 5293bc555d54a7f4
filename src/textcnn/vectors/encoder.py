"""Loading an encoder's tokenizer and weights. No code that comes with a model, or from the hub, is ever run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors
import torch
from tokenizers import Tokenizer

from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.files import read_json
from textcnn.vectors.encoder_files import TABLE_NAMES, EncoderFiles

# On a machine with CUDA, transformers downloads kernels for these even when told to use none.
_NEED_HUB_KERNELS = ("mra", "rwkv", "yoso")
_UNUSED_MODULES = ("pooler.", "decoder.")
_READ_TABLE = "With vectors.run=false, only its input embeddings are read"


@contextmanager
def encoder_errors(files: EncoderFiles) -> Iterator[None]:
    """Report any failure as a fault of the encoder. The libraries raise errors of many kinds."""
    try:
        yield
    except Exception as error:
        reason = " ".join(str(error).split()) or type(error).__name__
        raise UserError(f"Cannot use the encoder in {files.folder}: {reason}") from error


def load_tokenizer(files: EncoderFiles) -> Tokenizer:
    with encoder_errors(files):
        if files.vocabulary.name == "tokenizer.json":
            tokenizer = Tokenizer.from_file(str(files.vocabulary))
        else:
            with _quiet_transformers() as transformers:
                converted = transformers.AutoTokenizer.from_pretrained(
                    files.vocabulary.parent, local_files_only=True, trust_remote_code=False
                )
            require(converted.is_fast, f"its {type(converted).__name__} cannot be converted to a tokenizer.json")
            tokenizer = converted.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def split_words(tokenizer: Tokenizer, words: Sequence[str], add_special_tokens: bool) -> list[list[int]]:
    """The ids of each word's subwords."""
    # Byte-level tokenizers know the start of a word by the space before it.
    spaced = [f" {word}" for word in words]
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(spaced, add_special_tokens=add_special_tokens)]


def subwords(tokenizer: Tokenizer) -> list[str]:
    """The text of each id. It is empty for a special token."""
    return [text.strip() for text in tokenizer.decode_batch([[index] for index in range(tokenizer.get_vocab_size())])]


def load_table(files: EncoderFiles) -> np.ndarray:
    """The input embeddings. They are read through torch, since NumPy has no bfloat16."""
    weights = files.weights[0]
    with encoder_errors(files):
        if weights.suffix == ".safetensors":
            with safetensors.safe_open(weights, "pt") as file:
                tables = [file.get_tensor(name) for name in file.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
        else:
            tensors = torch.load(weights, map_location="cpu", weights_only=True)
            tables = [tensors[name] for name in sorted(tensors) if name.endswith(TABLE_NAMES)]
        require(tables, "its weights hold no table of input embeddings. Try vectors.run=true.")
        return tables[0].detach().float().contiguous().numpy()


def load_model(files: EncoderFiles, layers: int | None = None) -> torch.nn.Module:
    """The encoder in float32, cut to its first `layers` layers."""
    # transformers draws the weights that a checkpoint lacks, which must not disturb a seeded fit.
    with encoder_errors(files), _quiet_transformers() as transformers, torch.random.fork_rng(devices=[]):
        config = _load_config(transformers, files)
        if layers is not None and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        model, report = transformers.AutoModel.from_pretrained(
            files.folder,
            config=config,
            dtype=torch.float32,
            local_files_only=True,
            # Each of these four could otherwise bring in code: the model's own, or kernels from the hub.
            trust_remote_code=False,
            use_kernels=False,
            attn_implementation="eager",
            experts_implementation="eager",
            ignore_mismatched_sizes=True,  # They are refused below, by name.
            output_loading_info=True,
        )
        require(model.main_input_name == "input_ids", f"{type(model).__name__} does not read text.")
        not_loaded = {*report["missing_keys"], *(name for name, *_shapes in report["mismatched_keys"])}
        needed = sorted(name for name in not_loaded if not name.startswith(_UNUSED_MODULES))
        require(
            not needed,
            f"its weights do not fit transformers' {type(model).__name__}, which needs {listing(needed, 3)}. "
            f"{_READ_TABLE}.",
        )
    return model.get_encoder() if config.is_encoder_decoder else model


def _load_config(transformers: Any, files: EncoderFiles) -> Any:
    assert files.config
    values = read_json(files.config)
    model_type = values.get("model_type")
    require(
        model_type in transformers.CONFIG_MAPPING and model_type not in _NEED_HUB_KERNELS,
        f"a model of type {model_type} needs code from outside transformers, which textcnn never runs. {_READ_TABLE}.",
    )
    require(not values.get("quantization_config"), "it is quantised. Use the original model.")
    return transformers.AutoConfig.from_pretrained(files.config, local_files_only=True, trust_remote_code=False)


@contextmanager
def _quiet_transformers() -> Iterator[Any]:
    """The `transformers` module, without its progress bars and its reports of unused weights."""
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(lambda tqdm, args, kwargs: tqdm(*args, **kwargs | {"disable": True}))
    try:
        yield transformers
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)
