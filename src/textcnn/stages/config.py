"""Composing `conf/` with Hydra, and turning the result into checked settings."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from textcnn.errors import UserError, listing
from textcnn.settings import Settings
from textcnn.stages.defaults import choose_defaults

_LOCK = threading.Lock()


def conf_folder() -> Path:
    """A wheel holds a copy of `conf/`. An editable install reads the checkout's."""
    package = Path(__file__).resolve().parents[1]
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def compose(overrides: list[str], folder: Path | None = None) -> DictConfig:
    with _hydra(folder or conf_folder()):
        return hydra.compose("config", overrides)


def compose_settings(overrides: list[str]) -> Settings:
    return to_settings(compose(overrides))


def expand_sweep(overrides: list[str]) -> list[list[str]]:
    """The overrides of each job."""
    with _hydra(conf_folder()):
        parsed = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(overrides)
        return BasicSweeper.split_arguments(parsed, None)[0]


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


def to_yaml(settings: Settings) -> str:
    return yaml.safe_dump(asdict(settings), allow_unicode=True, sort_keys=False)


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


@contextmanager
def _hydra(folder: Path) -> Iterator[None]:
    """Hydra on `folder`, with its errors put briefly. The caller may be a Hydra program of its own."""
    try:
        with _LOCK:
            outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
            try:
                with hydra.initialize_config_dir(str(folder.resolve()), version_base=None):
                    yield
            finally:
                GlobalHydra.instance().hydra = outer
    except MissingConfigException as error:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        raise UserError(f"{group}={option}: no such option. Choose from {listing(error.options or [], 30)}.") from error
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise UserError(_explain(error, folder)) from error


def _explain(error: Exception, folder: Path) -> str:
    message = str(error).strip().partition("\n")[0]
    if unknown := re.match(r"Could not override '(.*?)'", message):
        group, _, key = unknown[1].partition(".")
        owners = [path.stem for path in sorted(folder.glob(f"{group}/*.yaml")) if key in OmegaConf.load(path)]
        if owners:
            return f"{unknown[1]} is not a key of the {group} in use. It goes with {group}={' or '.join(owners)}."
        return f"There is no key {unknown[1]}. `textcnn train --config` prints the keys."
    if message.startswith("Ambiguous value"):
        return f"{message}. Add -m to sweep over the values, or write a list as [a,b]."
    return f"Cannot read the overrides: {error.__cause__ or message}".partition("\n")[0]
