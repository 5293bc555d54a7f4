"""From a composed config to checked settings, and back."""

import re
from dataclasses import asdict
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from textcnn.config.defaults import choose_defaults
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError


def to_settings(config: Any) -> Settings:
    """From a composed config, or a plain dict of one."""
    try:
        values: Any = OmegaConf.to_container(config, resolve=True) if isinstance(config, DictConfig) else config
        return TypeAdapter(Settings).validate_python(choose_defaults(values))
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The config lacks a group or a key, or has a value in its place: {error}") from error
    except ValidationError as error:
        # pydantic reports a model's faults under both families. Only its own matters.
        other = "CharCNNSettings" if values["model"]["name"] == "textcnn" else "TextCNNSettings"
        fault = next(fault for fault in error.errors() if other not in fault["loc"])
        key = ".".join(str(part) for part in fault["loc"] if re.fullmatch(r"(?!(int|str)$)[a-z\d_]+", str(part)))
        if fault["type"] == "value_error":
            raise UserError(str(fault["ctx"]["error"])) from error
        if fault["type"] == "unexpected_keyword_argument":
            raise UserError(f"There is no key {key}.") from error
        raise UserError(f"{key}={fault['input']}: {fault['msg']}.") from error


def to_dict(settings: Settings) -> dict[str, Any]:
    """Under the keys of the config."""
    return asdict(settings)


def to_yaml(settings: Settings) -> str:
    return yaml.safe_dump(to_dict(settings), allow_unicode=True, sort_keys=False)


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
