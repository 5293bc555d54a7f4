"""Composing a config with Hydra, from the package's `conf/` and the user's folders."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from textcnn.config import reference
from textcnn.config.convert import to_settings
from textcnn.config.folders import Folder, conf_folder, group_options, search_folders, warn_if_copy_is_outdated
from textcnn.config.keys import key_of
from textcnn.config.overrides import RECIPE, escape_interpolations, to_overrides
from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.forks import fork_safe_lock
from textcnn.runtime.plugins import named_code
from textcnn.runtime.registry import takes_recipe

OUR_KEYS = frozenset(field.name for field in fields(Settings))

Job = Callable[[DictConfig], None]

_LOCK = fork_safe_lock()  # Hydra's singletons and its parser are not thread-safe.
_FOLDERS: ContextVar[dict[str, Path]] = ContextVar("folders")


def compose_settings(overrides: Sequence[str], config_dir: Folder | None = None) -> Settings:
    """`config_dir` holds further options, as under `--config-dir`."""
    return Loader(config_dir).settings(overrides)


class Loader:
    """Hydra on textcnn's search path."""

    def __init__(
        self, config_dir: Folder | None = None, config_name: str | None = None, config_path: Folder | None = None
    ) -> None:
        self.config_name = config_name or "config"
        self.folders = search_folders(config_dir, config_path)
        self.recipe_is_implied = False
        with _LOCK, _own_hydra(self.folders) as first_folder:
            hydra.initialize_config_dir(first_folder, job_name="textcnn", version_base=None)
            self._loader = GlobalHydra.instance().config_loader()

    def parse(self, arguments: Sequence[str], multirun: bool = False) -> list[str]:
        """The overrides that a command line stands for."""
        warn_if_copy_is_outdated()
        overrides = to_overrides(arguments, multirun)
        if RECIPE not in overrides or RECIPE in arguments:
            return overrides
        overrides.remove(RECIPE)
        self.recipe_is_implied = not self._chooses_own_model()
        return self.job_overrides(overrides)

    def job_overrides(self, overrides: Sequence[str]) -> list[str]:
        """Each job of a sweep takes the recipe that FILE implies only if its own model does."""
        if not self.recipe_is_implied:
            return list(overrides)
        others = [override for override in overrides if override != RECIPE]
        return [RECIPE, *others] if takes_recipe(self._network(others)) else others

    def compose(self, overrides: Sequence[str], multirun: bool = False) -> DictConfig:
        """With Hydra's own keys, under `hydra`."""
        if not multirun:
            self.refuse_sweeps(overrides)
        with _LOCK, plain_errors():
            try:
                return self._compose(overrides, ["trainer"], RunMode.MULTIRUN if multirun else RunMode.RUN)
            except ConfigCompositionException:
                for group in group_options({"textcnn": conf_folder()}):
                    is_added = any(override.startswith(f"+{group}=") for override in overrides)
                    require(not is_added, f"Choose one as {group}=OPTION, without a +.")
                raise

    def settings(self, overrides: Sequence[str], values: Mapping[str, Any] | None = None) -> Settings:
        """`values` are Python's own, under dotted keys. An override of the same key beats them."""
        config = self.compose(overrides)
        for key, value in (values or {}).items():
            if key not in map(key_of, overrides):
                OmegaConf.update(config, key, escape_interpolations(value), merge=False, force_add=True)
        with _LOCK, _preview_job(config):
            plain = plain_values(config, overrides)
        return to_settings(plain)

    def parse_overrides(self, overrides: Sequence[str]) -> list[Override]:
        with _LOCK, plain_errors():
            return OverridesParser.create(self._loader).parse_overrides(list(overrides))

    def refuse_sweeps(self, overrides: Sequence[str]) -> None:
        for item in self.parse_overrides(overrides):
            advice = "Add -m to sweep over the values, or write a list as [a,b]."
            require(not item.is_sweep_override(), f"{item.input_line} is ambiguous. {advice}")

    def main(self, arguments: Sequence[str], job: Job) -> None:
        """Hydra's own command line, with these arguments."""
        os.environ["HYDRA_FULL_ERROR"] = "1"  # Errors are raised, and not printed.
        argv, sys.argv = sys.argv, ["textcnn", *arguments]
        try:
            with _own_hydra(self.folders) as first_folder:
                hydra.main(first_folder, self.config_name, version_base=None)(partial(_run_as, argv, job))()
        finally:
            sys.argv = argv

    def _compose(self, overrides: Sequence[str], open_groups: list[str], mode: RunMode) -> DictConfig:
        """Open groups take keys that conf/ does not list. `to_settings` checks those."""
        try:
            return self._loader.load_configuration(self.config_name, add_keys(overrides, open_groups), mode)
        except ConfigCompositionException as error:
            if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                raise
            key = str(error.__cause__.full_key)
        group, dot, _ = key.partition(".")
        if dot and group in OUR_KEYS and group not in open_groups:
            config = self._compose(overrides, [*open_groups, group], mode)
            values = unresolved(config).get(group) or {}
            # A group is open if it holds a plug-in, or is an older copy of an option that now has the key.
            if named_code(values) or f"{group}={values.get('name')}" in reference.options_with(key):
                return config
        if options := reference.options_with(key):
            raise UserError(f"{key} is not a key of the {group} in use. It goes with {' or '.join(options[:3])}.")
        raise UserError(f"There is no key {key}. `textcnn train --config` prints the keys.")

    def _network(self, overrides: list[str]) -> str:
        """The network's name. The user's option may be built on any of ours."""
        if "model" not in map(key_of, overrides):
            return "textcnn"
        choice = [override for override in overrides if key_of(override) in ("model", "hydra.searchpath")]
        return OmegaConf.select(self.compose(choice, multirun=True), "model.name", default="")

    def _chooses_own_model(self) -> bool:
        """Whether the primary config has a recipe or a model of its own, which FILE must not replace."""
        if self.config_name == "config" and "project" not in self.folders:
            return False
        choices = self.compose([], multirun=True).hydra.runtime.choices
        return (choices.get("experiment"), choices.get("model")) != ("none", "textcnn")


class FoldersPlugin(SearchPathPlugin):
    """Adds the folders after the first, and nothing to a Hydra that is not ours."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for provider, folder in _FOLDERS.get({}).items():
            search_path.append(provider, f"file://{folder}")


@contextmanager
def _own_hydra(folders: dict[str, Path]) -> Iterator[str]:
    """Gives the folder to start Hydra with. The caller may be a Hydra program too, and gets its own state back."""
    callers_hydra, callers_version = GlobalHydra.instance(), copy(VersionBase.instance())
    GlobalHydra.set_instance(copy(callers_hydra))
    GlobalHydra.instance().clear()
    Plugins.instance().register(FoldersPlugin)
    (_, first_folder), *others = folders.items()
    token = _FOLDERS.set(dict(others))
    try:
        yield str(first_folder)
    finally:
        _FOLDERS.reset(token)
        GlobalHydra.set_instance(callers_hydra)
        VersionBase.set_instance(callers_version)


def _run_as(argv: list[str], job: Job, config: DictConfig) -> None:
    """The job records the command as it was typed, and Lightning starts its ranks with it."""
    sys.argv = argv
    job(config)


def add_keys(overrides: Sequence[str], groups: Collection[str]) -> list[str]:
    """With the `++` that lets Hydra add a key to one of these groups."""
    return [re.sub(rf"^\+?({'|'.join(groups)})\.", r"++\1.", override) for override in overrides]


@contextmanager
def plain_errors() -> Iterator[None]:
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
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UserError(f"Cannot compose the config from these overrides: {reason}") from error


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
