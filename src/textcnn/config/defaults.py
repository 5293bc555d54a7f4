"""The choices that depend on other choices. Hydra would let one group silently overrule another."""

import copy
import logging
from typing import Any

log = logging.getLogger(__name__)

_ZHANGS = ("char_cnn_small", "char_cnn_large")
_PAIRS = ("by_script", "english", "chinese")
_OWN_FILE = {"name": "file", "repo": None, "revision": "main", "file": None}
_PRECISIONS = {"32": "32-true", "16": "16-mixed", "fp16": "16-mixed", "bf16": "bf16-mixed"}


def choose_defaults(config: dict[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(config)
    _choose_input(config["tokenizer"], config["model"], config["dataset"])
    _choose_protocol(config["protocol"], config["dataset"])
    _take_own_tables(config["vectors"])
    _choose_embedding(config)
    _choose_vectors(config)
    trainer, is_zhangs = config["trainer"], config["model"]["name"] in _ZHANGS
    _fill(config["optimizer"], lr=0.0005 if is_zhangs else 0.001)
    if trainer["patience"] == "auto":
        trainer["patience"] = 3 if is_zhangs else 5
    trainer["precision"] = _PRECISIONS.get(str(trainer["precision"]), trainer["precision"])
    return config


def _fill(group: dict[str, Any], **defaults: object) -> None:
    group.update({key: value for key, value in defaults.items() if group.get(key) is None})


def _choose_input(tokenizer: dict[str, Any], model: dict[str, Any], dataset: dict[str, Any]) -> None:
    reads_characters = model["name"] != "textcnn"
    if tokenizer["name"] == "auto":
        is_zhangs = model["name"] in _ZHANGS
        tokenizer["name"] = "word" if not reads_characters else "alphabet" if is_zhangs else "char"
    _fill(
        tokenizer,
        lowercase=not (tokenizer["name"] == "kim" and dataset.get("cased")),
        reverse=reads_characters,
        letters=reads_characters and tokenizer["name"] == "pinyin",
    )
    _fill(tokenizer, length=model.pop("length", None))
    if tokenizer["spell_unknown"] is None:
        tokenizer["spell_unknown"] = bool(
            model.get("ngrams") and tokenizer["name"] == "word" and not (tokenizer["length"] or tokenizer["reverse"])
        )
    if reads_characters:
        model["length"] = tokenizer["length"]
        model.pop("features", None)  # The layers have taken it.


def _choose_protocol(protocol: dict[str, Any], dataset: dict[str, Any]) -> None:
    if protocol["name"] == "paper":
        has_test_file = any(file.get("part") == "test" for file in dataset.get("files", []))
        protocol["name"] = (
            "holdout"
            if has_test_file
            or any(map(dataset.get, ("test_path", "validation_path", "time")))
            or dataset["name"] == "hub"
            else "cv"
        )
    if protocol["name"] == "cv" and dataset.get("phrases"):
        dataset["phrases"] = False  # A test sentence's own phrases would be among the training rows.


def _take_own_tables(vectors: dict[str, Any]) -> None:
    """A path replaces the named table, or the whole of a named pair."""
    if vectors["path"]:
        if vectors["name"] in _PAIRS:
            vectors.update(run=False, layers=None, language=None, chinese_only=False)
            vectors["second"] = second if (second := vectors["second"]) and second["path"] else None
        vectors.update(_OWN_FILE)
    if second := vectors.get("second"):
        second.pop("for_chinese", None)
        if second["path"]:
            second.update(_OWN_FILE)


def _choose_embedding(config: dict[str, Any]) -> None:
    embedding, vectors, model = config["embedding"], config["vectors"], config["model"]["name"]
    are_chosen = vectors["name"] != "auto" or vectors.get("second")
    if embedding["name"] == "auto":
        is_one_hot = model in _ZHANGS and config["tokenizer"]["name"] != "char"
        embedding["name"] = "non_static" if are_chosen else "one_hot" if is_one_hot else "rand"
    if embedding["name"] not in ("rand", "one_hot"):
        if vectors["name"] in _PAIRS:
            _fill(embedding, dim=200, quantised=True)
        if config["optimizer"]["decay"]:  # Such a rate starts high, and would wash out what the vectors know.
            _fill(embedding, lr_scale=0.15)
    elif are_chosen and vectors["name"] != "by_script":  # Not an error, so that one sweep can cover all the embeddings.
        log.warning("embedding=%s does not use vectors=%s.", embedding["name"], vectors["name"])
    _fill(embedding, dim=300 if model == "textcnn" else 50, lr_scale=1.0, quantised=False)


def _choose_vectors(config: dict[str, Any]) -> None:
    vectors = config["vectors"]
    for_chinese, second = vectors.pop("for_chinese", None), vectors.get("second")
    if config["embedding"]["name"] in ("rand", "one_hot"):
        config["vectors"] = None
    elif vectors["name"] == "auto":
        vectors["name"] = "roberta"
        if config["dataset"].get("chinese"):
            vectors.update({key: for_chinese[key] for key in ("name", "repo", "revision")})
    elif vectors["name"] == "by_script":
        for_chinese.update({key: vectors[key] for key in ("std", "run", "layers")})
        for_chinese["extra_words"] = min(for_chinese["extra_words"], vectors["extra_words"])
        if not second or second["name"] != "roberta":  # The user's choice holds for either script.
            for_chinese["second"] = second
        if config["dataset"].get("files"):  # A published dataset says what its script is.
            vectors.update(for_chinese if config["dataset"].get("chinese") else {"name": "english"})
        else:
            vectors["for_chinese"] = for_chinese
