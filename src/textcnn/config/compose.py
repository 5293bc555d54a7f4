"""Composing a config with Hydra, from the package's `conf/` and the user's folders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import setup_globals
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from textcnn.config.convert import to_settings
from textcnn.config.folders import Folder, search_folders, warn_if_copy_is_outdated
from textcnn.config.keys import key_of
from textcnn.config.overrides import RECIPE, escape_interpolations, to_overrides
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.forks import fork_safe_lock
from textcnn.runtime.plugins import named_code
from textcnn.runtime.registry import takes_recipe

OUR_KEYS = frozenset(field.name for field in fields(Settings))

_LOCK = fork_safe_lock()  # Hydra's singletons and its parser are not thread-safe.


def compose(overrides: Sequence[str], config_dir: Folder | None = None) -> DictConfig:
    """The config for these overrides. `config_dir` holds further options, as under `--config-dir`."""
    config = Loader(config_dir).compose(overrides)
    with open_dict(config):
        del config["hydra"]
    return config


def compose_settings(overrides: Sequence[str], config_dir: Folder | None = None) -> Settings:
    return Loader(config_dir).settings(overrides)


class Loader(ConfigLoaderImpl):
    """Hydra's config loader on textcnn's search path. It leaves GlobalHydra alone, which may be the caller's."""

    def __init__(
        self, config_dir: Folder | None = None, config_name: str | None = None, config_path: Folder | None = None
    ) -> None:
        self.config_name = config_name or "config"
        self.recipe_is_implied = False
        with _LOCK:
            setup_globals()
            search_path = create_config_search_path(None)
            for provider, folder in search_folders(config_dir, config_path).items():
                search_path.prepend(provider, f"file://{folder}", SearchPathQuery("schema"))
            super().__init__(search_path)

    def parse(self, arguments: Sequence[str], multirun: bool = False) -> list[str]:
        """The overrides that a command line stands for."""
        warn_if_copy_is_outdated()
        overrides = to_overrides(arguments, multirun)
        if RECIPE not in overrides or RECIPE in arguments:
            return overrides
        overrides.remove(RECIPE)
        self.recipe_is_implied = not self._chooses_own_model()
        return self.job_overrides(overrides)

    def compose(self, overrides: Sequence[str], run_mode: RunMode = RunMode.RUN) -> DictConfig:
        """With Hydra's own keys, under `hydra`."""
        return self.load_configuration(self.config_name, list(overrides), run_mode)

    def settings(self, overrides: Sequence[str], values: Mapping[str, Any] | None = None) -> Settings:
        """`values` are Python's own, under dotted keys. An override of the same key beats them."""
        config = self.compose(overrides)
        for key, value in (values or {}).items():
            if key not in map(key_of, overrides):
                OmegaConf.update(config, key, escape_interpolations(value), merge=False, force_add=True)
        with _LOCK, _preview_job(config):
            plain = plain_values(config, overrides)
        return to_settings(plain)

    def job_overrides(self, overrides: Sequence[str]) -> list[str]:
        """Each job of a sweep takes the recipe that FILE implies only if its own model does."""
        if not self.recipe_is_implied:
            return list(overrides)
        others = [override for override in overrides if override != RECIPE]
        return [RECIPE, *others] if takes_recipe(self._network(others)) else others

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        overrides = self.job_overrides([*unresolved(master_config.hydra.overrides.hydra), *sweep_overrides])
        return super().load_sweep_config(master_config, overrides)

    def load_configuration(
        self, config_name: str | None, overrides: list[str], *args: Any, **kwargs: Any
    ) -> DictConfig:
        load = partial(super().load_configuration, config_name)

        def load_with_open(groups: list[str]) -> tuple[DictConfig, list[str]]:
            """Open groups take keys that conf/ does not list. `to_settings` checks those."""
            forced = [re.sub(rf"^\+?({'|'.join(groups)})\.", r"++\1.", override) for override in overrides]
            try:
                return load(forced, *args, **kwargs), forced
            except ConfigCompositionException as error:
                unlisted = re.match(r"Could not override '(\w+)\.", str(error))
                if not unlisted or unlisted[1] in groups:
                    raise
                config, forced = load_with_open([*groups, unlisted[1]])
                if not named_code(unresolved(config).get(unlisted[1])):  # A group is open if it holds a plug-in.
                    raise
                return config, forced

        with _LOCK, self.plain_errors():
            config, forced = load_with_open(["trainer"])
        as_typed = dict(zip(forced, overrides, strict=True))
        config.hydra.overrides.task = [as_typed[line] for line in unresolved(config.hydra.overrides.task)]
        return config

    def _network(self, overrides: list[str]) -> str:
        """The network's name. The user's option may be built on any of ours."""
        if "model" not in map(key_of, overrides):
            return "textcnn"
        choice = [override for override in overrides if key_of(override) in ("model", "hydra.searchpath")]
        return OmegaConf.select(self.compose(choice, RunMode.MULTIRUN), "model.name", default="")

    def _chooses_own_model(self) -> bool:
        """Whether the primary config has a recipe or a model of its own, which FILE must not replace."""
        with _LOCK, self.plain_errors():
            choices = self.compute_defaults_list(self.config_name, [], RunMode.MULTIRUN).overrides.known_choices
        return (choices.get("experiment"), choices.get("model")) != ("none", "textcnn")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Hydra's errors as short messages."""
        try:
            yield
        except MissingConfigException as error:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            require(group, f"There is no config named {option}. --config-dir adds a folder to look in.")
            options = listing(error.options or [], 30)
            raise UserError(f"{group}={option}: no such option. Choose from {options}.") from error
        except yaml.YAMLError as error:
            raise UserError(f"A config file is not valid YAML: {error}") from error
        except UserError:
            raise
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            raise UserError(self._explain(error)) from error

    def _explain(self, error: Exception) -> str:
        message = str(error).strip().partition("\n")[0]
        if unknown := re.match(r"Could not override '(.*?)'", message):
            group, _, key = unknown[1].partition(".")
            if options := [name for name in self.get_group_options(group) if self._has_key(group, name, key)]:
                return f"{unknown[1]} is not a key of the {group} in use. It goes with {group}={' or '.join(options)}."
            return f"There is no key {unknown[1]}. `textcnn train --config` prints the keys."
        if repeated := re.match(r"Multiple values for (\w+)", message):
            return f"{message.partition('. ')[0]}. Choose one as {repeated[1]}=OPTION, without a +."
        if message.startswith("Ambiguous value"):
            return f"{message}. Add -m to sweep over the values, or write a list as [a,b]."
        return f"Cannot compose the config from these overrides: {error.__cause__ or message}".partition("\n")[0]

    def _has_key(self, group: str, option: str, key: str) -> bool:
        loaded = self.repository.load_config(f"{group}/{option}")
        return loaded is not None and key in loaded.config.keys()  # type: ignore[attr-defined]  # noqa: SIM118


def plain_values(config: DictConfig, overrides: Sequence[str]) -> dict[str, Any]:
    """Resolved, and without the user's own top-level keys: those that `+key=` adds or `${key}` refers to."""
    values = unresolved(config)
    values.pop("hydra", None)
    added = {key_of(override).partition(".")[0] for override in overrides if override.startswith("+")}
    referred_to = set(re.findall(r"\$\{(\w+)", repr(values)))
    for key in added - referred_to - OUR_KEYS:
        _refuse_misspelling(key, values)
    own = (added | referred_to) - OUR_KEYS
    untracked = {"tracking": {"name": "none"}}  # What ~tracking leaves.
    try:
        return untracked | {key: _resolved(config[key]) for key in values if key not in own}
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error


def _refuse_misspelling(key: str, values: dict[str, Any]) -> None:
    """A key that is nearly one of ours, or that lacks its group, was meant to have an effect."""
    groups = [name for name in sorted(OUR_KEYS) if isinstance(values.get(name), dict)]
    meant = get_close_matches(key, [*OUR_KEYS, "experiment", "schedule"], cutoff=0.75)
    meant += [f"{group}.{key}" for group in groups if key in values[group] and key != "name"]
    require(not meant, f"There is no key {key}. Did you mean {' or '.join(meant)}?")


@contextmanager
def _preview_job(config: DictConfig) -> Iterator[None]:
    """Lets `${hydra:...}` resolve before a job has started."""
    if HydraConfig.initialized():
        yield
        return
    config.hydra.job.num = config.hydra.job.id = 0
    config.hydra.runtime.output_dir = str(Path("outputs/job").resolve())
    HydraConfig.instance().set_config(config)
    try:
        yield
    finally:
        HydraConfig.instance().cfg = None


def unresolved(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=False)


def _resolved(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True) if OmegaConf.is_config(node) else node
