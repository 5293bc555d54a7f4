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
from textcnn.config.plugins import join_plugins, separate_plugins
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError
from textcnn.runtime.registry import family_of
from textcnn.runtime.settings import NetworkSettings


def to_settings(config: Any) -> Settings:
    """From a composed config, a plain dict of one, or what `to_dict` gave."""
    try:
        values: Any = (
            OmegaConf.to_container(config, resolve=True) if isinstance(config, DictConfig) else deepcopy(config)
        )
        separate_plugins(values)
        choose_defaults(values)
        return _validator().validate_python(values)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The config lacks a group or a key, or has a value in its place: {error}") from error
    except ValidationError as error:
        raise UserError(_explain(error, values["model"]["name"])) from error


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
    del values["tokenizer"]["version"]  # Only a stored model has an older one.
    join_plugins(values)
    return values


def to_yaml(settings: Settings) -> str:
    return yaml.safe_dump(to_dict(settings), allow_unicode=True, sort_keys=False)


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
