"""Composing `conf/` with Hydra."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from textcnn.config.convert import to_settings
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, listing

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
