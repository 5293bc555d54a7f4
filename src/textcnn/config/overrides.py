"""From what users type to Hydra's override grammar, and from overrides to a run's name."""

import re
from collections.abc import Iterable
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from textcnn.config.schema import Settings
from textcnn.runtime.errors import require

RECIPE = "experiment=recommended"
QUOTES = "'\""
# Their values are taken as typed, whatever they mean to Hydra.
_FREE_TEXT = re.compile(
    r"output|tracking\.experiment|[\w.]+\.(\w*path|text|label|\w*separator|group|time|sheet)|hydra\.sweep\.dir"
)


def to_overrides(arguments: list[str], multirun: bool) -> list[str]:
    """Spell out a leading FILE, and quote paths and names."""
    files = [argument for argument in arguments if "=" not in argument or _is_file(argument)]
    require(len(files) <= 1, f"Expected one FILE and then key=value overrides, but got {' and '.join(files)}.")
    overrides = [argument for argument in arguments if argument not in files]
    if files:
        require(
            not any(
                override.startswith(("dataset=", "dataset.path=")) and override != "dataset=file"
                for override in overrides
            ),
            f"Give either the file {files[0]} or a dataset, not both.",
        )
        overrides = ["dataset=file", f"dataset.path={_quote(files[0])}", *with_recipe(overrides)]
    return [_quote_free_text(override, multirun) for override in overrides]


def with_recipe(overrides: list[str]) -> list[str]:
    """Add the recommended recipe, unless they name another, or a char-CNN, which it is not for."""
    is_settled = any(re.match(r"experiment=|model=.*char_cnn", override) for override in overrides)
    return overrides if is_settled else [RECIPE, *overrides]


def _is_file(argument: str) -> bool:
    return len(argument) < 255 and Path(argument).exists()


def _quote_free_text(override: str, multirun: bool) -> str:
    key, _, value = override.partition("=")
    if not _FREE_TEXT.fullmatch(key) or value == "null" or (value[:1] in QUOTES and value[:1] == value[-1:]):
        return override
    if key in ("dataset.text", "dataset.label") and value.startswith("[") and value.endswith("]"):
        return f"{key}=[{','.join(_quote(name.strip(' ' + QUOTES)) for name in value[1:-1].split(','))}]"
    sweeps = (
        multirun and key.startswith(("dataset.", "vectors.")) and not key.endswith("separator") and not _is_file(value)
    )
    return f"{key}={','.join(map(_quote, value.split(',') if sweeps else [value]))}"


def _quote(value: str) -> str:
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)  # OmegaConf would look ${...} up.
    return QuotedString(literal, Quote.single).with_quotes()


def run_name(settings: Settings, changes: Iterable[str]) -> str:
    """The data, then the `key=value` changes that can move a result."""
    dataset = settings.dataset
    unsaid = ("dataset=", "dataset.name=", "dataset.path=", "output=", "tracking", "tune.", "hydra", RECIPE)
    said = [change for change in changes if not change.lstrip("+").startswith(unsaid)]
    return " ".join([Path(dataset.path).name if dataset.path else dataset.name, *said])[:200]


def slug(name: str) -> str:
    """A run's name as part of a folder's."""
    return "-".join(re.findall(r"\w+(?:\.\w+)*", name)).encode()[:80].decode(errors="ignore")
