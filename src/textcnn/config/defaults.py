"""The defaults that depend on the network's family or on the data, and the meaning of each `auto`."""

import logging
from typing import Any

from textcnn.runtime.registry import Family, family_of

log = logging.getLogger(__name__)

Group = dict[str, Any]

_PAIRS = ("by_script", "english", "chinese", "any_language")
_OWN_FILE = {"name": "file", "repo": None, "revision": "main", "file": None}
_PRECISIONS = {"32": "32-true", "16": "16-mixed", "fp16": "16-mixed", "bf16": "bf16-mixed"}


def choose_defaults(config: dict[str, Any]) -> None:
    """Replace each `auto` and null that does not wait for the data. A config that has none stays as it is."""
    family = family_of(config["model"]["name"])
    tokenizer, optimizer, trainer = config["tokenizer"], config["optimizer"], config["trainer"]
    _fill(tokenizer, "auto", name=family.tokenizer)
    if config["vectors"]:  # A finished run that used none has none.
        _take_own_tables(config["vectors"])
        _choose_embedding(config, family)
        _choose_vectors(config)
    upgrade(config)
    _choose_tokenizer(config, family)
    _choose_protocol(config["protocol"], config["dataset"])
    _choose_teacher(config)
    vectors = config["vectors"] or {}
    _fill(config["embedding"], "auto", lr_scale=vectors.get("std", 1.0), dim=128 if vectors.get("second") else None)
    _fill(config["embedding"], dim=family.dim, lr_scale=1.0, quantised=False)
    _fill(optimizer, "auto", decay="plugin" not in config["scheduler"])
    _fill(optimizer, lr=optimizer.get("plugin", {}).get("lr") or family.lr)
    trainer.setdefault("patience", "auto")
    # A treebank shows that the words around a phrase change its label.
    _fill(trainer, "auto", patience=family.patience, filler=0.0 if config["dataset"].get("phrases") else 0.2)
    precision = trainer.get("precision", "auto")
    trainer["precision"] = _PRECISIONS.get(str(precision), precision)


def upgrade(config: dict[str, Any]) -> None:
    """State what a run, a `conf/` or a `params.yaml` from before `trainer.keep_last` left to follow other keys."""
    tokenizer, trainer, vectors = config["tokenizer"], config["trainer"], config["vectors"]
    if "keep_last" in trainer:
        return
    decay = config["optimizer"].get("decay")
    trainer["keep_last"] = bool(decay) and "plugin" not in config.get("scheduler", {})
    if trainer["keep_last"]:
        _fill(trainer, "auto", patience=None)
    if decay:
        _fill(config["embedding"], lr_scale="auto")
    if vectors and vectors["name"] in _PAIRS:
        _fill(config["embedding"], dim=128, quantised=True)
    if config["model"].get("ngrams"):
        tokenizer.setdefault("correct_typos", False)
        _fill(tokenizer, spell_unknown="auto", correct_typos="auto")


def keep_tokenizer_rules(stored: dict[str, Any]) -> None:
    """A run or a checkpoint that states no version of the rules had the second."""
    tokenizer = stored.get("tokenizer", {})
    if "_target_" not in tokenizer:  # A plug-in has rules of its own.
        tokenizer.setdefault("version", 2)


def _fill(group: Group, placeholder: str | None = None, /, **defaults: object) -> None:
    """Replace the placeholder under these keys. A missing key counts as null."""
    group.update({key: value for key, value in defaults.items() if group.get(key) == placeholder})


def _choose_tokenizer(config: dict[str, Any], family: Family) -> None:
    tokenizer, model, name = config["tokenizer"], config["model"], config["tokenizer"]["name"]
    _fill(
        tokenizer,
        lowercase=not (name == "kim" and config["dataset"].get("cased")),
        reverse=family.reads_characters,
        letters=family.reads_characters and name == "pinyin",
        length=model.pop("length", None) or family.length,
        spell_unknown=False,
        correct_typos=False,
    )
    can_split_words = name == "word" and not (tokenizer["length"] or tokenizer["reverse"])
    _fill(tokenizer, "auto", spell_unknown=can_split_words, correct_typos=name == "word")
    # Where there may be subwords, the key waits for the data, as the vectors do.
    _fill(tokenizer, subwords=None if config["vectors"] and can_split_words else False)
    if family.reads_characters:
        model["length"] = tokenizer["length"]
        model.pop("features", None)  # The layers have taken it.


def _choose_protocol(protocol: Group, dataset: Group) -> None:
    if protocol["name"] == "paper":
        has_test_file = any(file.get("part") == "test" for file in dataset.get("files", []))
        has_given_split = any(dataset.get(key) for key in ("test_path", "validation_path", "time"))
        protocol["name"] = "holdout" if has_test_file or has_given_split or dataset["name"] == "hub" else "cv"
    if protocol["name"] == "cv" and dataset.get("phrases"):
        dataset["phrases"] = False  # A test sentence's own phrases would be among the training rows.


def _choose_teacher(config: dict[str, Any]) -> None:
    teacher = config.get("teacher") or {}  # A user's own primary config may lack the group.
    has_pool = config["dataset"].get("unlabelled")
    if not has_pool and (teacher.get("name") == "fine_tuned" or teacher.get("repo") or teacher.get("path")):
        log.warning("The teacher is not used without unlabelled texts: see dataset.unlabelled.")
    config["teacher"] = teacher if has_pool else None


def _take_own_tables(vectors: Group) -> None:
    """A path replaces the named table, or the whole of a named pair."""
    second = vectors.get("second")
    if second:
        second.pop("for_chinese", None)
        second.pop("for_others", None)
        if second["path"]:
            second.update(_OWN_FILE)
    if vectors["path"]:
        if vectors["name"] in _PAIRS:
            vectors.update(run=False, layers=None, language=None, chinese_only=False)
            vectors["second"] = second if second and second["path"] else None
        vectors.update(_OWN_FILE)


def _choose_embedding(config: dict[str, Any], family: Family) -> None:
    embedding, vectors = config["embedding"], config["vectors"]
    has_vectors = vectors["name"] != "auto" or vectors.get("second")
    if embedding["name"] == "auto" and has_vectors:
        embedding["name"] = "non_static"
    elif embedding["name"] == "auto":  # Chinese has too many characters for one-hot input.
        embedding["name"] = "rand" if config["tokenizer"]["name"] == "char" else family.embedding
    elif embedding["name"] in ("rand", "one_hot") and has_vectors and vectors["name"] != "by_script":
        # Not an error, so that one sweep can cover all embeddings.
        log.warning("embedding=%s does not use vectors=%s.", embedding["name"], vectors["name"])


def _choose_vectors(config: dict[str, Any]) -> None:
    vectors, dataset = config["vectors"], config["dataset"]
    for_chinese, for_others = vectors.pop("for_chinese", None), vectors.pop("for_others", None)
    if config["embedding"]["name"] in ("rand", "one_hot"):
        config["vectors"] = None
    elif vectors["name"] == "auto":
        vectors["name"] = "roberta"
        if dataset.get("chinese"):
            vectors.update({key: for_chinese[key] for key in ("name", "repo", "revision")})
    elif vectors["name"] == "by_script":
        for_chinese.update(run=vectors["run"], layers=vectors["layers"])
        for pair in filter(None, (for_chinese, for_others)):
            _share_choices(vectors, pair)
        if dataset.get("files") and not dataset.get("other_language"):  # A published dataset says what it is in.
            vectors.update(for_chinese if dataset.get("chinese") else {"name": "english"})
        else:
            vectors.update(for_chinese=for_chinese, for_others=for_others)


def _share_choices(vectors: Group, pair: Group) -> None:
    """What the user has set under `vectors` holds for every language."""
    pair.update(std=vectors["std"], extra_words=min(pair["extra_words"], vectors["extra_words"]))
    second = vectors.get("second")
    if not second or second["name"] != "roberta":
        pair["second"] = second
