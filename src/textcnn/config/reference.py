"""Every config key with its line of documentation, for the manual and for error messages."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import MISSING
from typing import Any, NamedTuple

import yaml

from textcnn.config.folders import conf_folder
from textcnn.config.keys import field_of

# These have no field: the layers take the first, and the others are arguments of the network's class.
_NETWORK_KEYS = {
    "model.features": "The number of filters in each of a char-CNN's layers.",
    "model.region": "The words in a region of DPCNN's first layer.",
    "model.blocks": "DPCNN's blocks, of two convolutions each.",
}


class Key(NamedTuple):
    key: str
    default: Any  # With no recipe. None also stands for a value that each option states for itself.
    doc: str
    options: tuple[str, ...]  # Those that have the key, as in `protocol=cv`. Empty if it is always there.


def keys() -> Iterator[Key]:
    """The keys of textcnn's own `conf/`, group by group."""
    primary = read_file("config")
    del primary["hydra"]
    choices = [entry for entry in primary.pop("defaults") if isinstance(entry, dict)]
    defaults: dict[str, Any] = {}
    options = defaultdict(list)
    for group, chosen in (choice for entry in choices for choice in entry.items() if choice[0] != "experiment"):
        package = "trainer" if group == "schedule" else group
        for file in sorted(conf_folder().glob(f"{group}/*.yaml"), key=lambda file: (file.stem != chosen, file.stem)):
            for name, value in _option_values(group, file.stem).items():
                options[f"{package}.{name}"].append(f"{group}={file.stem}")
                if file.stem == chosen:
                    defaults[f"{package}.{name}"] = value
    for name, value in primary.items():
        defaults |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}

    groups = list(dict.fromkeys(key.partition(".")[0] for key in (*options, *defaults)))
    for key in sorted(options | defaults, key=lambda key: groups.index(key.partition(".")[0])):
        field = field_of(key)
        built_in = field.default if field and field.default is not MISSING else None
        doc = field.metadata["doc"] if field else _NETWORK_KEYS[key]
        yield Key(key, defaults.get(key, built_in), doc, tuple(options[key]))


def options_with(key: str) -> tuple[str, ...]:
    """It reads all of `conf/`."""
    return next((known.options for known in keys() if known.key == key), ())


def read_file(name: str) -> dict[str, Any]:
    """One of textcnn's own config files, as it is written."""
    return yaml.safe_load((conf_folder() / f"{name}.yaml").read_bytes()) or {}


def _option_values(group: str, option: str) -> dict[str, Any]:
    """With those of the options that it builds on. Composing each with Hydra would take many seconds."""
    own = read_file(f"{group}/{option}")
    inherited: dict[str, Any] = {}
    for entry in own.pop("defaults", []):
        base, _, nested = entry.partition("@")
        if base != "_self_":
            inherited |= {nested: None} if nested else _option_values(group, base)
    return inherited | own
