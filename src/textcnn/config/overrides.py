"""From what users type to Hydra's override grammar, and from overrides to a run's name."""

import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from textcnn.config.keys import affects, holds, key_of
from textcnn.config.plugins import mask_secrets
from textcnn.config.schema import Settings
from textcnn.runtime.errors import require
from textcnn.runtime.registry import takes_recipe

RECIPE = "experiment=recommended"
QUOTES = "'\""
_DELETION = re.compile(r"~\w[\w.@/]*")
_DATA_KEYS = ("dataset", "dataset.name", "dataset.path")


def to_overrides(arguments: Sequence[str], multirun: bool) -> list[str]:
    """Spell out FILE, and quote paths and names."""
    files = [argument for argument in arguments if names_file(argument)]
    require(len(files) <= 1, f"Expected one FILE and then key=value overrides, but got {' and '.join(files)}.")
    overrides = [argument for argument in arguments if argument not in files]
    if files:
        datasets = [override for override in overrides if key_of(override) in ("dataset", "dataset.path")]
        require(set(datasets) <= {"dataset=file"}, f"Give either the file {files[0]} or a dataset, not both.")
        overrides = ["dataset=file", f"dataset.path={quote(files[0])}", *with_recipe(overrides)]
    return [_quote_free_text(override, multirun) for override in overrides]


def with_recipe(overrides: Sequence[str]) -> list[str]:
    """Add the recommended recipe, unless the overrides name another, or a model that it does not suit."""
    values = {key_of(override): override.partition("=")[2] for override in overrides}
    models = values.get("model", "textcnn").split(",")  # Several in a sweep, whose jobs then decide for themselves.
    if "experiment" in values or not any(takes_recipe(model.strip(QUOTES)) for model in models):
        return list(overrides)
    return [RECIPE, *overrides]


def quote(value: str) -> str:
    """A value that Hydra reads back as this very text."""
    return QuotedString(escape_interpolations(value), Quote.single).with_quotes()


def escape_interpolations(value: Any) -> Any:
    """Keeps OmegaConf from looking up `${...}` in any text within the value."""
    if isinstance(value, dict):
        return {key: escape_interpolations(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape_interpolations(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def names_file(argument: str) -> bool:
    is_override = "=" in argument or _DELETION.fullmatch(argument)
    return not is_override or _exists(argument)


def _exists(path: str) -> bool:
    return len(path) < 255 and Path(path).exists()


def _quote_free_text(override: str, multirun: bool) -> str:
    prefixed_key, _, value = override.partition("=")
    kind = holds(prefixed_key.lstrip("+"))
    is_quoted = value[:1] in QUOTES and value[:1] == value[-1:]
    if not kind or value == "null" or is_quoted:
        return override
    if kind == "mapping":  # Hydra's grammar takes few characters in a key. `to_settings` reads the text.
        return re.sub(r"(?<=[=,])\{.*?\}(?=,|$)", lambda mapping: quote(mapping[0]), override)
    if kind == "columns" and value.startswith("[") and value.endswith("]"):
        columns = [quote(name.strip(" " + QUOTES)) for name in value[1:-1].split(",")]
        return f"{prefixed_key}=[{','.join(columns)}]"
    can_sweep = multirun and kind != "text"
    choices = value.split(",") if can_sweep and not _exists(value) else [value]
    return f"{prefixed_key}={','.join(map(quote, choices))}"


def run_name(settings: Settings, overrides: Iterable[str], varied: Container[str] = ()) -> str:
    """What a sweep varies, then the data, then the other overrides that can change the scores."""
    dataset = settings.dataset
    data = Path(dataset.path).name if dataset.path else dataset.name
    swept, fixed = [], []
    for override in map(mask_secrets, overrides):
        key = key_of(override)
        if key in varied:
            swept.append(data if key in _DATA_KEYS else override.lstrip("+"))
        elif not (key in _DATA_KEYS or affects(key) == "command" or override == RECIPE):
            fixed.append(override.lstrip("+"))
    return " ".join(dict.fromkeys([*swept, data, *fixed]))[:200]


def slug(name: str) -> str:
    """A run's name as part of a folder's."""
    return "-".join(re.findall(r"\w+(?:\.\w+)*", name)).encode()[:80].decode(errors="ignore").rstrip(".-")
