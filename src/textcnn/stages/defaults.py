"""The choices that depend on other choices. Hydra would let one group silently overrule another."""

import copy
import logging
from typing import Any

log = logging.getLogger(__name__)

_PRECISIONS = {"32": "32-true", "16": "16-mixed", "fp16": "16-mixed", "bf16": "bf16-mixed"}


def choose_defaults(config: dict[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(config)
    dataset, tokenizer, protocol, trainer = (config[key] for key in ("dataset", "tokenizer", "protocol", "trainer"))

    if tokenizer["lowercase"] is None:
        tokenizer["lowercase"] = not dataset.get("cased")

    if protocol["name"] == "paper":
        has_test_rows = dataset.get("test_path") or any(file.get("part") == "test" for file in dataset.get("files", []))
        protocol["name"] = "holdout" if has_test_rows else "cv"
    if protocol["name"] == "cv" and dataset.get("phrases"):
        dataset["phrases"] = False  # A test sentence's own phrases would be among the training rows.

    trainer["precision"] = _PRECISIONS.get(str(trainer["precision"]), trainer["precision"])
    _choose_vectors(config)
    return config


def _choose_vectors(config: dict[str, Any]) -> None:
    embedding, vectors = config["embedding"], config["vectors"]
    if vectors["path"]:
        vectors.update(name="file", repo=None, revision="main", file=None)
    are_chosen = vectors["name"] != "auto"
    if embedding["name"] == "auto":
        embedding["name"] = "non_static" if are_chosen else "rand"
    if embedding["name"] == "rand":
        if are_chosen:  # Not an error, so that one sweep can cover all four embeddings.
            log.warning("embedding=rand does not use vectors=%s.", vectors["name"])
        config["vectors"] = None
    elif not are_chosen:
        vectors["name"] = "roberta"
