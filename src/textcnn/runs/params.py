"""DVC's `params.yaml`: what `conf/` composes to, with the values of any experiment that was run or applied.

`params.base.yaml` keeps what `conf/` alone last gave. Comparing the two tells which values are an experiment's,
so that they outlast an edit of `conf/`.
"""

import logging
import subprocess
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf, open_dict

from textcnn.config.compose import OUR_KEYS, Loader, plain_errors, plain_values, unresolved
from textcnn.config.convert import flatten, to_settings
from textcnn.config.folders import warn_if_copy_is_outdated
from textcnn.config.schema import Settings
from textcnn.runtime.errors import listing, require

log = logging.getLogger(__name__)

PARAMS, BASE = Path("params.yaml"), Path("params.base.yaml")
_ABSENT = object()

Params = dict[str, Any]


def read_settings() -> Settings:
    return to_settings({key: value for key, value in _read(PARAMS).items() if key in OUR_KEYS})


def update(in_experiment: bool = False) -> None:
    """Bring both files up to date with `conf/`."""
    warn_if_copy_is_outdated()
    conf = _compose()
    if in_experiment:  # DVC has composed params.yaml itself, with the overrides of -S.
        _warn_of_committed_values(_read(PARAMS))
    elif PARAMS.exists() and BASE.exists():
        _write(PARAMS, _keep_experiment(_read(BASE), conf, _read(PARAMS)))
    else:
        _write(PARAMS, conf)
    _write(BASE, conf)


def changes_since_commit() -> list[str]:
    """How `params.yaml` differs from the committed one, as overrides."""
    now = _read(PARAMS)
    return _describe(_changes(_committed(PARAMS) or now, now))


def _compose() -> Params:
    config = Loader(config_path="conf").compose([])
    unknown = plain_values(config, []).keys() - OUR_KEYS
    require(not unknown, f"There is no key {listing(sorted(unknown))}, which conf/ sets.")
    with plain_errors(), open_dict(config):
        del config["hydra"]
        values: Any = OmegaConf.to_container(config, resolve=True)
    return values


def _keep_experiment(base: Params, conf: Params, params: Params) -> Params:
    merged = _merge(base, conf, params)
    if replaced := _lost(_changes(base, params), merged):
        log.warning("The edit of conf/ replaces these values of an experiment: %s", " ".join(replaced))
    if kept := _describe(_changes(conf, merged)):
        log.info("Keeping these values of an experiment: %s. To drop them, delete %s.", " ".join(kept), PARAMS)
    return merged


def _merge(base: Any, conf: Any, params: Any) -> Any:
    """A three-way merge. Where `conf/` and an experiment have both changed a value, `conf/` is the later and wins."""
    if conf == base:
        return params
    if params == base or not all(isinstance(group, dict) for group in (base, conf, params)):
        return conf
    # The keys of one option mean nothing to another, so a change of option takes the whole group.
    if _option(conf) not in (_option(base), _option(params)):
        return conf
    if _option(params) != _option(base):
        return params
    merged = {key: _merge(*(group.get(key, _ABSENT) for group in (base, conf, params))) for key in conf | params}
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _option(group: Params) -> Any:
    return group.get("_target_") or group.get("name")


def _warn_of_committed_values(params: Params) -> None:
    committed = _committed(PARAMS)
    applied = _changes(_committed(BASE) or committed, committed)
    if lost := _lost(applied, params):
        log.warning(
            "DVC starts each experiment from conf/, so this one lacks the committed %s. "
            "To build on those values, add --no-hydra, or put them in conf/.",
            " ".join(lost),
        )


def _changes(before: Params, after: Params) -> Params:
    """The new values, under dotted keys."""
    old = flatten(before)
    return {key: value for key, value in flatten(after).items() if old.get(key, _ABSENT) != value}


def _lost(values: Params, params: Params) -> list[str]:
    return _describe(_changes(params, values))


def _describe(changes: Params) -> list[str]:
    """As overrides. A group's new option stands for all the keys that it brings."""
    options = {key.rpartition(".")[0]: value for key, value in changes.items() if key.endswith((".name", "._target_"))}
    others = {key: value for key, value in changes.items() if key.partition(".")[0] not in options}
    return [f"{key}={value}" for key, value in (options | others).items()]


def _committed(path: Path) -> Params:
    shown = subprocess.run(["git", "show", f"HEAD:./{path}"], capture_output=True, check=False)
    return unresolved(OmegaConf.create(shown.stdout.decode()))


def _read(path: Path) -> Params:
    return unresolved(OmegaConf.load(path))


def _write(path: Path, values: Params) -> None:
    """In the form that DVC gives it, so that the same values have the same hash."""
    path.write_bytes(OmegaConf.to_yaml(values).encode())
