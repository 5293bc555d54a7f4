"""In a config file, the arguments of the user's code stand beside our keys. In the settings they are kept apart."""

import inspect
import re
from dataclasses import fields
from typing import Any

from textcnn.config.schema import AugmentSettings, OptimizerSettings, TrainerSettings
from textcnn.runtime.errors import listing, require
from textcnn.runtime.plugins import TARGET, Plugin, locate
from textcnn.runtime.registry import family_of
from textcnn.runtime.settings import ModuleSettings, TokenizerSettings

Group = dict[str, Any]

# The keys of ours that apply to any plug-in of each group.
OUR_KEYS = {
    "model": ("length",),
    "tokenizer": ("length", "reverse", "max_characters", "language"),
    "augment": ("copies", "every_epoch"),
    "optimizer": ("halve_every", "decay"),
    "scheduler": ("interval",),
}
_BUILT_IN = {"tokenizer": TokenizerSettings, "augment": AugmentSettings, "optimizer": OptimizerSettings}
_FOR_WORDS = ("spell_unknown", "correct_typos")  # The recipe sets them to auto for every tokenizer.
# Hydra's own. A plug-in is always called with what only training can give it, and with plain values.
_IGNORED = ("_partial_", "_convert_", "_recursive_")
_RESERVED_TRAINER_ARGUMENTS = {
    "callbacks": "Use the group callbacks.",
    "logger": "Use the group logger.",
    **dict.fromkeys(("strategy", "num_nodes", "plugins", "use_distributed_sampler"), "Use trainer=ddp."),
    "enable_checkpointing": "Use trainer.checkpoint_seconds.",
}
# Credentials among a plug-in's arguments stay out of all that is printed, saved or tracked.
_SECRET = r"(?:\w*_)?(?:(?:api|access|auth|secret|hf)_?(?:key|token)|password|secret)|token"
_SECRET_ASSIGNMENT = re.compile(rf"""\b({_SECRET})([=:] *)('[^']*'|"[^"]*"|[^,}}]*)""", re.IGNORECASE)


def separate_plugins(config: dict[str, Group]) -> None:
    """Move each plug-in's keys under `plugin`, and Lightning's under `trainer.arguments`."""
    model = config["model"]
    if TARGET not in model and (family := family_of(str(model["name"]))).settings is ModuleSettings:
        config["model"] = _separate("model", family.plugin(model)) | {"name": model["name"]}
        del config["model"]["plugin"][TARGET]
    for name in OUR_KEYS:
        if TARGET in config.setdefault(name, {}):
            config[name] = _separate(name, config[name])
    for name in ("callbacks", "logger"):
        config[name] = _entries(name, config.get(name) or {})
    config["trainer"] = _separate_trainer(config["trainer"])


def join_plugins(config: dict[str, Group]) -> None:
    """The reverse of `separate_plugins`, less any credentials: the result is printed, saved and tracked."""
    for name, ours in OUR_KEYS.items():
        if plugin := config[name].pop("plugin", None):
            kept = {key: config[name][key] for key in ours if config[name].get(key)}
            config[name] = {"name": config[name]["name"]} | plugin | kept
    for name in ("augment", "callbacks", "logger"):  # A network's and a tokenizer's arguments are part of the model.
        config[name] = without_secrets(config[name])
    config["trainer"] |= config["trainer"].pop("arguments")


def without_secrets(values: Any) -> Any:
    if isinstance(values, list):
        return [without_secrets(value) for value in values]
    if not isinstance(values, dict):
        return values
    return {key: without_secrets(value) for key, value in values.items() if not re.fullmatch(_SECRET, str(key).lower())}


def mask_secrets(override: str) -> str:
    return _SECRET_ASSIGNMENT.sub(r"\1\2***", override)


def _separate(name: str, group: Group) -> Group:
    target = str(group[TARGET])
    parameters, takes_any = _parameters(target)
    defaults = {field.name: field.default for field in fields(_BUILT_IN[name])} if name in _BUILT_IN else {}
    ours: Group = {"name": target}
    plugin: Plugin = {TARGET: target}
    for key, value in group.items():
        is_unset = key in defaults and (value in (None, []) or (value == "auto" and key in _FOR_WORDS))
        is_label = key == "name" and (key not in parameters or value == target)
        if key == TARGET or key in _IGNORED or is_unset or is_label:
            continue
        if key in parameters or key == "_args_":
            plugin[key] = value
        elif key in OUR_KEYS[name]:
            ours[key] = value
        elif key not in defaults or value != defaults[key]:  # A default of ours comes along with an inherited file.
            require(takes_any, f"There is no key {name}.{key}: {target} takes {listing(parameters, 30)}.")
            plugin[key] = value
    return ours | {"plugin": plugin}


def _entries(name: str, group: Group) -> dict[str, Plugin]:
    """The callbacks or the loggers. An entry set to null is left out."""
    entries = {name: group} if TARGET in group else {key: entry for key, entry in group.items() if entry is not None}
    for key, entry in entries.items():
        require(isinstance(entry, dict) and TARGET in entry, f"{name}.{key} must be an entry with a {TARGET}.")
        parameters, takes_any = _parameters(entry[TARGET])
        for argument in entry:
            is_known = takes_any or argument in (*parameters, TARGET, "_args_", *_IGNORED)
            require(is_known, f"There is no key {name}.{key}.{argument}: it takes {listing(parameters, 30)}.")
    return {key: {k: v for k, v in entry.items() if k not in _IGNORED} for key, entry in entries.items()}


def _separate_trainer(group: Group) -> Group:
    our_keys = {field.name for field in fields(TrainerSettings)} - {"arguments"}
    arguments = {key: value for key, value in group.items() if key not in our_keys}
    for key in arguments:
        reason = _RESERVED_TRAINER_ARGUMENTS.get(key)
        require(not reason, f"trainer.{key} is set by textcnn. {reason}")
        require(key in _parameters("pytorch_lightning.Trainer")[0], f"There is no key trainer.{key}.")
    return {key: value for key, value in group.items() if key in our_keys} | {"arguments": arguments}


def _parameters(target: str) -> tuple[list[str], bool]:
    """The names of a target's arguments, and whether it takes any others."""
    code = locate(str(target))
    require(callable(code), f"{target} is neither a class nor a function.")
    try:
        parameters = inspect.signature(code).parameters.values()
    except ValueError:  # Some built-in classes have no signature.
        return [], True
    names = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return names, any(each.kind is each.VAR_KEYWORD for each in parameters)
