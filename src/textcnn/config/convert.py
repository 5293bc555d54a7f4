"""From a composed config to checked settings, and back."""

import re
from copy import deepcopy
from dataclasses import asdict
from functools import cache
from typing import Any, get_args

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from textcnn.config.defaults import choose_defaults
from textcnn.config.keys import holds
from textcnn.config.plugins import join_plugins, separate_plugins
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.registry import family_of
from textcnn.runtime.settings import NetworkSettings

_WEIGHT = re.compile(r""" *(?:'([^']+)'|"([^"]+)"|([^,]+?)) *: *([^,:]+)(?:,|(?=\}$))""")
_WEIGHTS_FORM = "it must be none, balanced, or a number for each label, as in {spam:3,'a, b':0.5}."


def to_settings(config: Any) -> Settings:
    """From a composed config, a plain dict of one, or what `to_dict` gave."""
    try:
        values: Any = (
            OmegaConf.to_container(config, resolve=True) if isinstance(config, DictConfig) else deepcopy(config)
        )
        separate_plugins(values)
        choose_defaults(values)
        values["trainer"]["class_weights"] = _class_weights(values["trainer"].get("class_weights", "none"))
        return _validator().validate_python(values)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The config lacks a group or a key, or has a value in its place: {error}") from error
    except ValidationError as error:
        raise UserError(_explain(error, values["model"]["name"])) from error


def _class_weights(value: Any) -> Any:
    """A mapping comes from a file as a dict, and from the command line as a text such as {spam:3,'a, b':2}."""
    if isinstance(value, dict):
        pairs = list(value.items())
    elif re.fullmatch(rf"\{{(?:{_WEIGHT.pattern})*\}}", str(value)):
        pairs = [(single or double or bare, weight) for single, double, bare, weight in _WEIGHT.findall(value[1:])]
    else:
        require(value in ("none", "balanced"), f"trainer.class_weights={value}: {_WEIGHTS_FORM}")
        return value
    try:
        return {str(label): float(weight) for label, weight in pairs}
    except (TypeError, ValueError) as error:
        raise UserError(f"trainer.class_weights={value}: {_WEIGHTS_FORM}") from error


@cache
def _validator() -> TypeAdapter[Settings]:
    return TypeAdapter(Settings)


def _explain(error: ValidationError, model: str) -> str:
    # pydantic reports a model's faults under the settings of every family. Only its own matter.
    others = {kind.__name__ for kind in get_args(NetworkSettings)} - {family_of(model).settings.__name__}
    fault = next(fault for fault in error.errors() if others.isdisjoint(fault["loc"]))
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    # The path also names the members of unions.
    key = ".".join(str(part) for part in fault["loc"] if re.fullmatch(r"(?!(int|str|bool)$)[a-z\d_]+", str(part)))
    if fault["type"] == "unexpected_keyword_argument":
        return f"There is no key {key}."
    return f"{key}={fault['input']}: {fault['msg']}."


def to_dict(settings: Settings) -> dict[str, Any]:
    """Under the keys of the config."""
    values = asdict(settings)
    join_plugins(values)
    return values


def to_yaml(settings: Settings) -> str:
    return yaml.safe_dump(to_dict(settings), allow_unicode=True, sort_keys=False)


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_nested = isinstance(value, dict) and holds(f"{prefix}{key}") != "mapping"  # Labels make no valid keys.
        flat |= flatten(value, f"{prefix}{key}.") if is_nested else {f"{prefix}{key}": value}
    return flat
