"""Stand-ins for the recipe's encoders, which take minutes to download and run."""

import json

import numpy as np
import safetensors.numpy
import tokenizers

from textcnn.config.compose import compose_settings

PIECES = ["[UNK]", "[CLS]", "[SEP]", "keya", "keyb", "spare", "other", "很", "好", "差", "烤", "鸭"]


def write_bert(folder, seed, width):
    """A BERT with no layers."""
    folder.mkdir(parents=True)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({piece: n for n, piece in enumerate(PIECES)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(path := folder / "tokenizer.json"))
    framing = {"post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 1]}}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | framing), "utf-8")
    rng = np.random.default_rng(seed)
    weights = {f"{name}_embeddings.weight": rng.normal(size=(12, width)) for name in ("word", "position", "token_type")}
    weights |= {"LayerNorm.weight": np.ones(width), "LayerNorm.bias": np.zeros(width)}
    safetensors.numpy.save_file(
        {f"embeddings.{name}": np.float32(value) for name, value in weights.items()}, folder / "model.safetensors"
    )
    sizes = {"vocab_size": 12, "hidden_size": width, "num_hidden_layers": 0, "layer_norm_eps": 1e-12}
    sizes |= {"num_attention_heads": 1, "max_position_embeddings": 12, "type_vocab_size": 12}
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_act": "gelu", **sizes}), "utf-8")


def mirror_encoders(script, width, folder, monkeypatch):
    for seed, table in enumerate(compose_settings([f"vectors={script}"]).vectors.tables):
        write_bert(folder / "mirror" / f"{table.repo.replace('/', '--')}--{table.revision[:12]}", seed, width)
    monkeypatch.setenv("TEXTCNN_MIRROR", str(folder / "mirror"))
    monkeypatch.setenv("TEXTCNN_CACHE", str(folder / "cache"))
