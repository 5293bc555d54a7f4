"""What the schema says of a dotted key."""

from collections.abc import Container, Iterable
from dataclasses import Field, fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

from textcnn.config.schema import Settings
from textcnn.runtime.settings import Affects, Holds


def affects(key: str) -> Affects:
    """A key that does not say, such as a plug-in's argument, affects what its group does."""
    if said := [field.metadata["affects"] for field in _fields_along(key) if field.metadata["affects"]]:
        return said[-1]
    return "command" if key.startswith("hydra") else "model"


def holds(key: str) -> Holds | None:
    if field := field_of(key):
        return field.metadata["holds"]
    return "path" if key.endswith("path") and not key.startswith("hydra") else None  # A plug-in's argument.


def field_of(key: str) -> Field[Any] | None:
    along = _fields_along(key)
    return along[-1] if len(along) == len(key.split(".")) else None


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def unused_keys(overrides: Iterable[str], skipped: Container[Affects]) -> list[str]:
    """The overrides' keys that affect only the command line, or the steps that the caller skips."""
    already_so = ("tracking=none", "tfidf_baseline=false", "output=null")
    keys = [key_of(override) for override in overrides if override not in already_so]
    return [key for key in keys if affects(key) == "command" or affects(key) in skipped]


def _fields_along(key: str) -> list[Field[Any]]:
    """The group's field and then the key's, as far as the schema knows them."""
    along: list[Field[Any]] = []
    annotation: Any = Settings
    for name in key.split("."):
        if name not in _documented_fields(annotation):
            break
        field, annotation = _documented_fields(annotation)[name]
        along.append(field)
    return along


@cache
def _documented_fields(annotation: Any) -> dict[str, tuple[Field[Any], Any]]:
    """Each with its own annotation. Of a union, those of all its dataclasses."""
    found: dict[str, tuple[Field[Any], Any]] = {}
    for kind in filter(is_dataclass, (annotation, *get_args(annotation))):
        annotations = get_type_hints(kind)
        found |= {field.name: (field, annotations[field.name]) for field in fields(kind) if field.metadata}
    return found
