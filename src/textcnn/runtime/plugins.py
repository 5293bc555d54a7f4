"""The user's own code, named by `_target_` as in Hydra. Prediction builds it too, and has no Hydra."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .errors import UserError, listing, require

TARGET = "_target_"

Plugin = dict[str, Any]  # `_target_`, and the arguments for it


def locate(path: str) -> Any:
    """The class or function at an import path."""
    # Unlike `python`, an installed command does not search the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        hint = "Its module must be installed, on PYTHONPATH or in the working folder."
        raise UserError(f"Cannot import {path}: {error}. {hint}") from error


def instantiate(plugin: Plugin, *args: Any, **kwargs: Any) -> Any:
    """Call the target with these arguments and with its own, which may be plug-ins too."""
    target = _with_arguments(plugin)
    if plugin.get("_partial_"):
        return target
    try:
        inspect.signature(target).bind(*args, **kwargs)
    except TypeError as error:
        raise UserError(f"Cannot call {plugin[TARGET]}: {error}.") from error
    except ValueError:  # Some built-in classes have no signature to check.
        pass
    return target(*args, **kwargs)


def as_function(plugin: Plugin) -> Callable[..., Any]:
    """A function of a text: an instance of a class, what a factory returns, or a function with its arguments bound."""
    target = _with_arguments(plugin)
    if not inspect.isclass(target.func) and _takes_text(target):
        return target
    function = instantiate(plugin)
    require(callable(function), f"{plugin[TARGET]} must give something that can be called with a text.")
    return function


def _takes_text(function: partial) -> bool:
    """A factory needs no more than the arguments that it has."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        return True
    return any(each.default is each.empty and each.kind is not each.VAR_KEYWORD for each in parameters)


def _with_arguments(plugin: Plugin) -> partial:
    arguments = {key: _build(value) for key, value in plugin.items() if key not in (TARGET, "_partial_", "_args_")}
    return partial(locate(plugin[TARGET]), *_build(plugin.get("_args_", [])), **arguments)


def _build(value: Any) -> Any:
    if isinstance(value, list):
        return [_build(item) for item in value]
    if not isinstance(value, dict):
        return value
    if TARGET in value:
        return instantiate(value)
    return {key: _build(item) for key, item in value.items()}


def named_code(values: Any) -> list[str]:
    """The import paths that a config or a model's description names."""
    return list(dict.fromkeys(_import_paths(values)))


def _import_paths(values: Any) -> Iterator[str]:
    if isinstance(values, list | tuple):
        for value in values:
            yield from _import_paths(value)
    elif isinstance(values, dict):
        for key, value in values.items():
            if key == TARGET or (key == "pooling" and "." in str(value)):
                yield str(value)
            else:
                yield from _import_paths(value)


def check_trust(values: Any, source: str, trust_code: bool) -> None:
    """Refuse a file that would import code, unless the user allows it."""
    paths = named_code(values)
    require(
        trust_code or not paths,
        f"{source} would import and run {listing(paths)}. "
        "If you trust where it came from, pass trust_code=True, or --trust-code on the command line.",
    )
